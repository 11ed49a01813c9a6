"""The rows, by topic. Their order is that of their words in default names."""
