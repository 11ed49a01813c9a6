"""TIFF, BigTIFF, GeoTIFF, ImageJ, OME and slide files.

`integrity` refuses a cut-off file, `pages` decides what each page is, `samples` decides what each
sample is, and `raster` reads the stored values. `decoder` puts them in that order. `calibration`
reads the pixels' size and place, and `stacks` joins the planes of a volume or time series.
"""
