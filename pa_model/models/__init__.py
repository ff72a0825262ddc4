"""The model protocol, the manifest, the loader and the model types."""
