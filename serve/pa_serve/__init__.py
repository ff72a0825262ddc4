"""The Ray Serve deployment and its HTTP API."""
