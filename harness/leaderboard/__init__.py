"""Leaderboards: the published entries, the checks on them, and the ranked tables and site that are built from them."""
