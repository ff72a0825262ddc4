"""Trains a tagger, in one process or data-parallel."""
