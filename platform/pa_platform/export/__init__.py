"""What `arcloop export` does: copy a model to a directory, with a model card."""
