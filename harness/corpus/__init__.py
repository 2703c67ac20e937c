"""Reads a task card and its files, decides which units can be analysed, and splits them into folds.

A unit is whatever gets one prediction: a person, or one of their posts.
"""
