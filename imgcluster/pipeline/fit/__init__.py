"""From a histogram to a model."""
