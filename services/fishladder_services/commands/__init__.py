"""The commands. Each imports its heavy parts inside, so that the others start quickly."""
