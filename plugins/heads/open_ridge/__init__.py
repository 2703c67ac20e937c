"""The Open-Ridge baseline: ridge regression on open-vocabulary features, in the manner of Schwartz et al. (2014)."""
