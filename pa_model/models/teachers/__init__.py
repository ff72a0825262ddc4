"""Models that need no training: they are defined by a set of labels."""
