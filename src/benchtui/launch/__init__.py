"""From a user's options to a running supervisor; the TUI and the commands share it."""
