"""The studies. Each repeats a published paper's experiments as a series of runs, and knows methods only by name."""
