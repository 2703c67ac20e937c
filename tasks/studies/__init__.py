"""The two papers, as series of runs. They know methods by name only."""
