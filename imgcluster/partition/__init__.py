"""Connected segments: superpixels, and the regions merged from them."""
