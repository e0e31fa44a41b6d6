"""Single torch.nn layers, swept over their arguments and inputs."""
