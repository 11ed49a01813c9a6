"""From results to the contents of their files."""
