"""Pure functions from figures to styled lines. Nothing here knows of widgets."""
