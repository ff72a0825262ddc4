"""When to retrain and whether to promote. Independent of Label Studio."""
