"""From strokes, or from clusters of deep features, to a `TaughtModel`."""
