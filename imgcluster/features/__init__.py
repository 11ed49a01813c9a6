"""From pixels to the points that are clustered."""
