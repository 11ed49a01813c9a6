"""From a picture and its model to labels, a strip at a time."""
