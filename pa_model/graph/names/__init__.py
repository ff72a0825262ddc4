"""Decides which names refer to the same entity."""
