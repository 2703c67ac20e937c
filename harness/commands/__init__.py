"""One function for each command. Python callers use these functions, and `bench` parses its flags and calls them."""
