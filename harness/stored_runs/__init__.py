"""Work on a finished run that needs its corpus again: adding analyses, and quoting people's texts."""
