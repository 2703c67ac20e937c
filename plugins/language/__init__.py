"""Counts the words, n-grams and lexicon categories in texts, for the heads and analyses that need no encoder."""
