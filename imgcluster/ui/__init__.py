"""The local page of ``imgcluster ui``: a server that asks `batch` for every result."""
