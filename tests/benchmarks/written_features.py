"""A plugin file for simulations: a message spells out its features, and an analysis gives the folds' linear models."""

import numpy as np
import pandas as pd

import harness


class Written(harness.Encoder):
    def shape(self):
        return 1, 24

    def encode(self, units):
        return np.array([[message.split()] for (message,) in units], float)


class Coefficients(harness.Analysis):
    def analyse(self, run):
        """A row for each fold: the intercept, then the slopes of the raw features."""
        slopes = [fit.model.slopes / fit.model.scaling.scale for fit in run.fits]
        rows = [
            [fit.model.intercept - fold_slopes @ fit.model.scaling.mean, *fold_slopes]
            for fit, fold_slopes in zip(run.fits, slopes, strict=True)
        ]
        return harness.Findings(per_unit={"coefficients": pd.DataFrame(rows)})


@harness.hookimpl
def register_encoders():
    yield harness.Plugin("written", "", Written)


@harness.hookimpl
def register_analyses():
    yield harness.Plugin("coefficients", "", Coefficients)
