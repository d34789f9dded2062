"""The engine proper. It checks no bounds: callers validate what they pass in."""
