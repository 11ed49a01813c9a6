"""What became of each input, and what that adds up to."""
