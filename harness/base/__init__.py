"""What every other package stands on: errors, private files, versioned JSON and names."""
