"""What the linear heads share: the matrix of features, its scaling, and the fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from harness import Model, Units

# A sparse column that more than one unit in this many fills is quicker to multiply as a dense one.
DENSE_FROM = 30


def design_matrix(units: Units, layers: Sequence[int]) -> np.ndarray:
    """Return the features of those layers side by side, as `[unit, feature]` in float64."""
    return units.features(layers).reshape(len(units), -1).astype(np.float64)


def sparse_kernel(x: sparse.csr_matrix) -> np.ndarray:
    """Return x x' as a dense matrix. Common columns are made dense, in pieces that are no larger than the kernel."""
    x, units = x.tocsc(), x.shape[0]
    common = x.getnnz(axis=0) * DENSE_FROM > units
    rare, kernel = x[:, ~common].tocsr(), np.zeros((units, units))
    for columns in np.array_split(np.flatnonzero(common), common.sum() // units + 1):
        dense = x[:, columns].toarray()
        kernel += dense @ dense.T
    kernel += (rare @ rare.T).toarray()
    return kernel


@dataclass(frozen=True)
class Scaling:
    """Subtracts `mean` from each column of a matrix, and divides the column by `scale`."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, standardise: bool = True) -> Self:
        """Learn to centre the columns of `x` and, with `standardise`, to give those that vary a variance of 1."""
        scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1) if standardise else np.ones(x.shape[1])
        return cls(x.mean(axis=0), scale)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a scaled copy of `x`. It is divided in place, so that a large matrix is copied only once."""
        scaled: np.ndarray = x - self.mean
        scaled /= self.scale
        return scaled


@dataclass(frozen=True)
class LinearModel(Model):
    """A linear model of an encoder's scaled `layers`, which was fitted with the penalty `alpha`.

    With slopes `[feature]` it predicts scores. With slopes `[feature, class]` it predicts probabilities.
    """

    layers: tuple[int, ...]
    scaling: Scaling
    alpha: float
    slopes: np.ndarray
    intercept: float | np.ndarray

    def scaled_features(self, units: Units) -> np.ndarray:
        """Return the matrix `[unit, feature]` that the slopes apply to."""
        return self.scaling(design_matrix(units, self.layers))

    def predict(self, units: Units) -> np.ndarray:
        scores = self.scaled_features(units) @ self.slopes + self.intercept
        return np.asarray(scores if scores.ndim == 1 else softmax(scores, axis=1))

    def summary(self) -> Mapping[str, Any]:
        return {"alpha": self.alpha}

    def save(self) -> Mapping[str, Any]:
        """Return the fields by name, with `mean` and `scale` in place of `scaling`."""
        return vars(self.scaling) | {name: value for name, value in vars(self).items() if name != "scaling"}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        """Rebuild a model from what `save` returned."""
        scaling = Scaling(saved["mean"], saved["scale"])
        return cls(tuple(saved["layers"]), scaling, saved["alpha"], saved["slopes"], saved["intercept"])
