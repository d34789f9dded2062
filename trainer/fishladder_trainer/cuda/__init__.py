"""Training on an NVIDIA GPU. Needs the `cuda` extra."""
