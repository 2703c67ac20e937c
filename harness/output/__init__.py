"""Findings as people read them. Whatever came from a user stays text in every one of these."""
