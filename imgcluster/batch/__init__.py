"""Jobs over files and folders, on local processes or a Dask cluster.

`job` holds what was asked for, and `runner` takes it through three steps:

1. `plan` lists every file that is read or written, and resolves their clashes.
2. `run` makes each input's results, as temporary files beside their places.
3. `record` notes each outcome, then moves its files into place, and adds the outcomes up.

Only the last step replaces anything, so work that is lost or repeated does no harm.
"""
