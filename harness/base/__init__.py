"""Basics that all other packages use: errors, private files, secrets, versioned JSON files and names."""
