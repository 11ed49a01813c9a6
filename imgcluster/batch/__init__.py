"""Jobs over files and folders, on local processes or a Dask cluster."""
