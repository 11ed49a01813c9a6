"""One row an option, and from those rows the checks, the defaults and the default names."""
