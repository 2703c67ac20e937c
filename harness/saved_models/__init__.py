"""Saving a run's method as one model, and applying it to other people."""
