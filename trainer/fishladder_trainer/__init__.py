"""Shards in, a quantised net out."""
