"""Label images to outlines: shared borders, SVG paths and polygons."""
