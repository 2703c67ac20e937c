"""Loaders: each takes a corpus card and returns a `harness.Corpus`."""
