"""What the linear heads share: scaling, and the choice of a penalty from a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from harness import Context, Units


def design(units: Units, layers: Sequence[int]) -> NDArray[Any]:
    """The layers side by side, in float64."""
    return units.features(layers).reshape(len(units), -1).astype(np.float64)


@dataclass(frozen=True)
class Scaling:
    mean: NDArray[Any]
    scale: NDArray[Any]

    @classmethod
    def of(cls, x: NDArray[Any], standardise: bool = True) -> Self:
        scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1) if standardise else np.ones(x.shape[1])
        return cls(x.mean(axis=0), scale)

    def __call__(self, x: NDArray[Any]) -> NDArray[Any]:
        scaled: NDArray[Any] = x - self.mean
        scaled /= self.scale
        return scaled


def at_best_alpha(losses: NDArray[Any]) -> NDArray[Any]:
    """`[set, alpha, unit]` -> `[set, unit]`, each set at its own best alpha."""
    return np.asarray(losses[np.arange(len(losses)), losses.mean(axis=2).argmin(axis=1)])


def best_alpha(losses: NDArray[Any], alphas: Sequence[float], head: str, context: Context) -> float:
    """`losses` is `[alpha, unit]`."""
    alpha = alphas[int(losses.mean(axis=1).argmin())]
    if len(alphas) > 1 and alpha in (min(alphas), max(alphas)):
        context.warn(f"Alpha is {alpha:g}, at the edge of its grid. Try a wider --set {head}.alphas=A,B,...")
    return alpha
