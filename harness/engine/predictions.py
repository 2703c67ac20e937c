"""A method's predictions as one frame, and the `Run` around it: alike for a live run, a stored one and an entry."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.runs import Fit, Run
from ..api.units import Units
from ..corpus.dataset import Dataset


def predictions_frame(dataset: Dataset, predictions: Sequence[NDArray[Any]]) -> pd.DataFrame:
    """`id`, `author`, perhaps `source`, `fold`, `observed`, `predicted`, `baseline`, and `p_<class>` for classes."""
    names, frames = np.array(dataset.classes, object), []
    for number, (fold, predicted) in enumerate(zip(dataset.folds, predictions, strict=True)):
        observed = dataset.y[fold.test]
        baseline = baseline_of(dataset.y[fold.train], dataset.classes) if len(fold.train) else dataset.baseline
        columns = {"observed": observed, "predicted": predicted, "baseline": baseline}
        if dataset.classes:
            columns = {
                "observed": names[observed],
                "predicted": names[predicted.argmax(axis=1)],
                "baseline": names[int(baseline or 0)],
                **{f"p_{name}": predicted[:, code] for code, name in enumerate(names)},
            }
        frames.append(dataset.table.iloc[fold.test].drop(columns="spool_row").assign(fold=number, **columns))
    return pd.concat(frames).sort_index()


def baseline_of(trained: NDArray[Any], classes: Sequence[str]) -> float:
    return float(np.bincount(trained).argmax() if classes else trained.mean())


class LazyFits(Sequence[Fit]):
    def __init__(self, count: int, fit: Callable[[int], Fit]) -> None:
        self._numbers, self._fit = range(count), cache(fit)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, at: int) -> Fit: ...
    @overload
    def __getitem__(self, at: slice) -> list[Fit]: ...
    def __getitem__(self, at: int | slice) -> Fit | list[Fit]:
        return list(map(self._fit, self._numbers[at])) if isinstance(at, slice) else self._fit(self._numbers[at])

    def __iter__(self) -> Iterator[Fit]:
        # The inherited one would take a plugin's IndexError for the end.
        return map(self._fit, self._numbers)


def run_of(
    dataset: Dataset, units: Units, predictions: pd.DataFrame, refit: Callable[..., Fit], fits: Sequence[Fit] = ()
) -> Run:
    """Without `fits`, each is made by `refit` when it is first asked for."""
    return Run(
        card=dataset.card,
        units=units,
        y=dataset.y,
        classes=dataset.classes,
        ordered=dataset.ordered,
        cronbach_alpha=dataset.corpus.cronbach_alpha,
        predictions=predictions,
        folds=dataset.folds,
        fits=fits or LazyFits(len(dataset.folds), lambda number: refit(dataset.folds[number])),
        everyone=dataset.everyone,
        refit=refit,
        other_scale=dataset.other_scale,
    )
