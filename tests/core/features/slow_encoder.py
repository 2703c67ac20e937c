"""A plugin file for the tests with real processes: a slow encoder that logs whom it encodes, and where.

Its head needs only NumPy, so that no process spends seconds on importing torch.
"""

import os
import time

import numpy as np

import harness
from harness.features import shards

shards.FIRST_SHARD_BYTES, shards.SHARD_SECONDS = 600, 0.1


class Slow(harness.Encoder):
    def shape(self):
        return 2, 500

    def encode(self, units):
        for _ in units:
            time.sleep(float(os.environ.get("SLOW_SECONDS", 0.02)))
            with open(os.environ["SLOW_LOG"], "a") as log:  # noqa: PTH123
                log.write(f"{os.getpid()}\n")
        return np.array([[np.bincount(list(" ".join(unit).encode()), minlength=500)] * 2 for unit in units])


class Nearest(harness.Head):
    def fit(self, training):
        return NearestModel(training)


class NearestModel(harness.Model):
    def __init__(self, training):
        self.training = training

    def predict(self, units):
        known, new = (part.features(self.training.layers)[:, 0] for part in (self.training.units, units))
        weights = 1 / (1 + np.square(new[:, None] - known).sum(axis=2, dtype=float))
        return weights @ self.training.y / weights.sum(axis=1)


@harness.hookimpl
def register_heads():
    yield harness.Plugin("nearest", "Averages people by their nearness", Nearest, needs=["encoder", "layers"])


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("slow", "Counts bytes, slowly", Slow)
