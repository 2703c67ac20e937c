"""The `influence` analysis, which measures how much each training example helps or harms each test example.

An example's influence is the change in a test example's loss as that example gains weight in training. So a negative
influence is helpful, and a positive one is harmful. Its self-influence is the same change in its own loss.
"""
