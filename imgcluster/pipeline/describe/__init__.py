"""From pixels to a bounded histogram of them, for one image or very many."""
