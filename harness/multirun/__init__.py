"""Several runs together: comparisons, outcomes, studies and suites."""
