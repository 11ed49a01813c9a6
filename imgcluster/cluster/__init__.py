"""Clustering of weighted points. Nothing here knows about images."""
