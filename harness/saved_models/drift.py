"""Whether new texts are unlike those that a model was trained on. Only means over all of those are kept."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from ..api.arrays import checked_numbers
from ..api.runs import Predictor
from ..api.units import Units

UNITS_AT_ONCE = 2048
# Of the median length, either way.
LONGER = 2
# The mean of the features' squared shifts, in training SDs, and how much of that chance gives one author.
SHIFT, CHANCE = 0.25, 6
# The share of the training units that count as far from their centre, and the share of new ones that is too many.
FAR, TOO_MANY = 0.05, 0.25


def in_chunks(units: Units) -> Iterator[Units]:
    return (
        units.take(np.arange(at, min(at + UNITS_AT_ONCE, len(units)))) for at in range(0, len(units), UNITS_AT_ONCE)
    )


def profile(predictor: Predictor, units: Units) -> NDArray[Any] | None:
    own = predictor.model.profile(units)
    if own is not None:
        return checked_numbers(own, (len(units), "feature"), "profile()")
    return units.features(predictor.layers).reshape(len(units), -1) if predictor.layers else None


def typical(predictor: Predictor, units: Units) -> dict[str, Any]:
    profiles = [own for chunk in in_chunks(units) if (own := profile(predictor, chunk)) is not None]
    if not profiles:
        return {}
    x = np.concatenate(profiles)
    # A feature that never varied cannot say how far off another value is.
    usual = {"mean": x.mean(axis=0, dtype=float), "weight": np.zeros(x.shape[1])}
    np.divide(1, x.std(axis=0, dtype=float), out=usual["weight"], where=np.ptp(x, axis=0) > 0)
    distances = np.concatenate([(_standardised(own, usual) ** 2).mean(axis=1) for own in profiles])
    return usual | {"far": float(np.quantile(distances, 1 - FAR))}


def _standardised(x: NDArray[Any], usual: Mapping[str, Any]) -> NDArray[Any]:
    return np.asarray((x - usual["mean"]) * usual["weight"])


class Drift:
    def __init__(self, usual: Mapping[str, Any], median_words: float) -> None:
        self._usual, self._median_words = usual, median_words
        self._total: Any = 0
        self._far = 0

    def add(self, predictor: Predictor, units: Units) -> None:
        if self._usual and (x := profile(predictor, units)) is not None:
            z = _standardised(x, self._usual)
            self._total += z.sum(axis=0)
            self._far += int(((z**2).mean(axis=1) > self._usual["far"]).sum())

    def warnings(self, units: Units) -> Iterator[str]:
        """Once all of `units` have been added."""
        words, people = float(np.median(units.words)), len(set(units.authors))
        if not 1 / LONGER <= words / self._median_words <= LONGER:
            yield (
                f"These texts are unlike the training ones in length: a median of {words:,.0f} words, against "
                f"{self._median_words:,.0f}. The model's scores and intervals may not hold."
            )
        shift, share = float(np.mean((self._total / len(units)) ** 2)), self._far / len(units)
        many = share > TOO_MANY and bdtrc(round(share * people) - 1, people, FAR) < 0.001
        if many or shift > SHIFT + CHANCE / people:
            yield (
                f"These texts are unlike the training ones in their features: the means lie {shift**0.5:.2f} SD away, "
                f"and {share:.0%} are further off than {1 - FAR:.0%} of the training texts were. "
                "The model's scores and intervals may not hold."
            )
