"""Encodes texts into feature vectors, in this process or on a cluster, and stores them so that it is done once."""
