"""Hashes of a plugin's code, so that its stored features are made again when the code changes."""
