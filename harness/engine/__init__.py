"""The stages of a run, and the work that builds on finished ones."""
