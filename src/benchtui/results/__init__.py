"""The one judge: folds a run's records into figures, checks and a verdict."""
