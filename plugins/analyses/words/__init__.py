"""Differential language analysis: which words, phrases and categories go with an outcome."""
