"""Runs the loop: one supervised task for each project. It does I/O only, and loads no model."""
