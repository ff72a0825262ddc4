"""What to suggest to annotators, and how well it has worked. Independent of any service."""
