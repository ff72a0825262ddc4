"""The Label Studio that `arcloop up` runs."""
