"""The status report, rendered as a page or as text."""
