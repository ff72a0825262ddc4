"""Readers of the formats in which research corpora are published."""
