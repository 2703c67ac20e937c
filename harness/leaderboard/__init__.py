"""Leaderboards whose scores are recomputed, and whose ranks say when they are noise."""
