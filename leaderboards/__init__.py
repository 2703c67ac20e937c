"""The published entries. They are installed, so that a suite can show where a method stands from anywhere."""
