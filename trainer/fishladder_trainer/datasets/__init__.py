"""Training data in other tools' formats, and its statistics."""
