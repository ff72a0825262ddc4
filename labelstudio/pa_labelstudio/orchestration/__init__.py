"""Starts and stops the services of `arcloop serve` and `arcloop up`."""
