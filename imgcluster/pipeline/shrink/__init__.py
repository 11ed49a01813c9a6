"""`shrink`: a file as small as it can be in its own format, without looking different.

`file` decides what may be tried, `lossless` and `lossy` try it, and each of the `ladders` is a way
to trade looks for bytes on a `subject`.
"""
