"""The annotation work that the loop saves: `python -m benchmarks.replay CORPUS`."""
