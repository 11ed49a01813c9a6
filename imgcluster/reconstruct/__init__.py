"""From labelled colours back to whole images. Callers supply the labelling as a function."""
