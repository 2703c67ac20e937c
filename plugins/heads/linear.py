"""What the linear heads share: scaling, their model, and the choice of a penalty from a grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from harness import Context, Model, Units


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


@dataclass(frozen=True)
class Linear(Model):
    """With slopes `[feature]` it gives scores, and with `[feature, class]` probabilities."""

    layers: tuple[int, ...]
    scaling: Scaling
    alpha: float
    slopes: NDArray[Any]
    intercept: Any

    def predict(self, units: Units) -> NDArray[Any]:
        scores = self.scaling(design(units, self.layers)) @ self.slopes + self.intercept
        return np.asarray(scores if scores.ndim == 1 else softmax(scores, axis=1))

    def summary(self) -> Mapping[str, Any]:
        return {"alpha": self.alpha}

    def save(self) -> Mapping[str, Any]:
        return vars(self.scaling) | {name: own for name, own in vars(self).items() if name != "scaling"}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        scaling = Scaling(saved["mean"], saved["scale"])
        return cls(tuple(saved["layers"]), scaling, saved["alpha"], saved["slopes"], saved["intercept"])


def at_best_alpha(losses: NDArray[Any]) -> NDArray[Any]:
    """`[set, alpha, unit]` -> `[set, unit]`, each set at its own best alpha."""
    return np.asarray(losses[np.arange(len(losses)), losses.mean(axis=2).argmin(axis=1)])


def best_alpha(
    losses: NDArray[Any], alphas: Sequence[float], head: str, context: Context, fine: Sequence[float] = ()
) -> float:
    """`losses` is `[alpha, unit]`. `fine` is the head's grid of that name, if it has one."""
    alpha = alphas[int(losses.mean(axis=1).argmin())]
    if len(alphas) > 1 and alpha == max(alphas):
        meaning = "the top edge of its grid: the features show little or no signal for this outcome"
        # Where the fine grid adds a decade at most, predictions are already all but constant.
        helps = fine and max(fine) > 10 * alpha
        context.warn(
            f"Alpha is {alpha:g}, {meaning}." + (f" --set {head}.alphas=fine reaches higher." if helps else "")
        )
    elif len(alphas) > 1 and alpha == min(alphas):
        lower = "fine" if fine and min(fine) < alpha else "A,B,..."
        context.warn(
            f"Alpha is {alpha:g}, the bottom edge of its grid: less shrinkage may predict better. "
            f"Reach lower with --set {head}.alphas={lower}"
        )
    return alpha
