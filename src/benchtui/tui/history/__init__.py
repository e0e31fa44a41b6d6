"""Earlier runs, and two of them compared."""
