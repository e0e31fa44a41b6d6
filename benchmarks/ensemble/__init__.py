"""Several classifiers trained from one loader."""
