"""Encoding results, and putting them on disk safely."""
