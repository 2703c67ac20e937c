"""What every table of influence needs said."""

MEANING = (
    "A training example's influence is how much it changes the loss on held-out examples: it is helpful if it lowers "
    "that loss, harmful if it raises it, and 0 is no effect."
)
