"""Measurements of accuracy, speed and annotation work saved."""
