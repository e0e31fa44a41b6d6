"""Programs that run in a benchmark's own Python, where nothing of benchtui can be imported."""
