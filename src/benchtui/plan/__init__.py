"""What will run and where: pure functions from suite, cluster and inventory."""
