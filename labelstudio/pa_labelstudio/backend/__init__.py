"""The ML backend: the routes that Label Studio calls."""
