"""Hashes of a plugin's code, so that its stored features and its finished runs are made again when the code changes."""
