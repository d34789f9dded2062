"""The dashboard, the API and the net downloads."""
