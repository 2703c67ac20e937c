"""Reads the files that users bring. Each kind of file becomes rows of text, and those rows become a corpus."""
