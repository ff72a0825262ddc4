"""The Label Studio ML backend, and the loop that retrains on corrections."""
