"""Every file that a run reads or writes, with their clashes resolved before any work."""
