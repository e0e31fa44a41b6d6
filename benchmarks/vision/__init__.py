"""Image classification with torchvision's models."""
