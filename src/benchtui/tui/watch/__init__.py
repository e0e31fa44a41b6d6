"""A run, live or finished: its overview, details and logs."""
