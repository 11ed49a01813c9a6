"""The work on each input, and the processes that do it."""
