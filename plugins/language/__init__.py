"""Counts of words, n-grams and the categories of lexica."""
