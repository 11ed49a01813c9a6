"""The `classes` mode: the phases of a specimen, under noise, blur and uneven lighting."""
