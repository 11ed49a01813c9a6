"""Classes that strokes teach: features of each pixel, lessons drawn from them, and labelling."""
