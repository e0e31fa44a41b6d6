"""A plan as a bash script, a Slurm job or Kubernetes manifests."""
