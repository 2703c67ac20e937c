"""Influence: how a test example's loss moves as a training example gains weight. Negative means helpful."""
