"""The run directory: the only channel between a run and those who watch it."""
