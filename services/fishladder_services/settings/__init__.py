"""A run's settings: the model, the presets, and the schedule that changes them as it grows."""
