"""The Open-Ridge baseline: open-vocabulary features in the manner of Schwartz et al. 2014."""
