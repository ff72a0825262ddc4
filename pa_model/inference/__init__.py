"""The stages of prediction, and the runtimes that execute them."""
