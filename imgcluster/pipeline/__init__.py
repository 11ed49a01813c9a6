"""The one path of an image: load, describe, fit, assign, write. `path` puts them in order."""
