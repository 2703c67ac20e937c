"""For each kind of error, the class and source of the training examples that weigh most on it."""

from collections import defaultdict
from typing import Any

import numpy as np

from harness import Run, Table

from .scores import Scores
from .wording import MEANING

STRONGEST = 10


def error_table(run: Run, scores: list[Scores]) -> Table:
    strongest: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for fit, own in zip(run.fits, scores, strict=True):
        observed, predicted = run.y[fit.fold.test], fit.predictions.argmax(axis=1)
        for row in np.flatnonzero(observed != predicted):
            ranked = fit.fold.train[np.argsort(own.pairs[row])]
            strongest[observed[row], predicted[row]].append([ranked[:STRONGEST], ranked[-STRONGEST:]])
    sources = run.units.sources
    groups = {f"class {name}": run.y == code for code, name in enumerate(run.classes)}
    if sources is not None:
        groups |= {f"from {name}": sources == name for name in np.unique(sources)}
    rows = []
    for (true, taken), errors in sorted(strongest.items()):
        for effect, examples in zip(("helpful", "harmful"), zip(*errors, strict=True), strict=True):
            shares = [member[np.concatenate(examples)].mean() for member in groups.values()]
            rows.append([run.classes[true], run.classes[taken], len(errors), effect, *shares])
    trained = np.concatenate([fit.fold.train for fit in run.fits])
    return Table(
        name="error_influences",
        title="What weighs on each kind of error",
        columns={"true": "", "predicted": "", "errors": "", "most": ""} | dict.fromkeys(groups, ".0%"),
        rows=[*rows, ["all training", "", None, "", *(member[trained].mean() for member in groups.values())]],
        note=f"{MEANING} These are shares among each misclassified test example's {STRONGEST} most helpful and most "
        "harmful examples. Without any pattern, they would match the last row.",
    )
