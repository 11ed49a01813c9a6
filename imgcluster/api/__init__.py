"""The public functions: the only place that puts the stages in order."""
