"""The same steps for plain arrays of points, which need no loading."""
