"""The files that users bring: each kind to rows of text, and those to a corpus."""
