"""Breaks a classifier's influence scores down by the training examples' class, and by who gave their labels.

In this file, `examples` is a frame with a row for each training example. Its columns are `author` (who wrote it),
`class`, `source` (who gave the label), the sizes of its `helpful` and `harmful` influence on the test examples, its
`self_influence`, its `effect` (whether it helps or harms on average) and whether it is `globally_influential`.
Influence is a change in loss, so a negative one is helpful.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness import Figure, Findings, Inference, Run, Series, Table

from .scores import MEANING
from .summaries import STRONGEST, FoldSummary

PERMUTATIONS = 1999
# The columns of `examples` in which sources are compared, and their labels.
MEASURES = {"helpful": "helpful influence", "harmful": "harmful influence", "self_influence_size": "self-influence"}
SUSPECT_SHARE = 0.1
SIGNIFICANCE_LEVEL = 0.05


def error_table(run: Run, by_fold: list[FoldSummary]) -> Table:
    """For each kind of misclassification, show the classes and sources of the examples that influence it most."""
    # For each (observed, predicted) pair of classes, this lists each error's most helpful and most harmful examples.
    strongest: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for fit, summary in zip(run.fits, by_fold, strict=True):
        observed, predicted = run.y[fit.fold.test], fit.predicted_classes
        for row, examples in summary.strongest_by_error.items():
            strongest[observed[row], predicted[row]].append(examples)
    masks = {f"class {name}": run.y == number for number, name in enumerate(run.classes)}
    if (sources := run.units.sources) is not None:
        masks |= {f"from {name}": sources == name for name in np.unique(sources)}
    rows = []
    for (true_class, predicted_class), errors in sorted(strongest.items()):
        most_helpful, most_harmful = zip(*errors, strict=True)
        for effect, example_rows in (("helpful", most_helpful), ("harmful", most_harmful)):
            shares = [mask[np.concatenate(example_rows)].mean() for mask in masks.values()]
            rows.append([run.classes[true_class], run.classes[predicted_class], len(errors), effect, *shares])
    training_rows = np.concatenate([fit.fold.train for fit in run.fits])
    return Table(
        name="error_influences",
        title="What weighs on each kind of error",
        columns={"true": "", "predicted": "", "errors": "", "most": ""} | dict.fromkeys(masks, ".0%"),
        rows=[*rows, ["all training", "", None, "", *(mask[training_rows].mean() for mask in masks.values())]],
        note=f"{MEANING} These are shares among each misclassified test example's {STRONGEST} most helpful and most "
        "harmful examples. Without any pattern, they would match the last row.",
    )


def source_findings(examples: pd.DataFrame, classes: Sequence[str]) -> Findings:
    """Report whether one source's labels are more influential than another's, once class is allowed for."""
    # Self-influence is negative, because more weight lowers an example's own loss.
    examples = examples.assign(self_influence_size=-examples["self_influence"])
    return _source_tests(examples) + Findings(
        tables=[_global_influence_table(examples, classes), _suspects_table(examples)],
        figures=[_source_figure(examples, classes)],
    )


def adjusted_difference(examples: pd.DataFrame, measure: str, source: str) -> tuple[float, float]:
    """Return by how much the column `measure` is higher for `source` than for the rest within a class, and its p-value.

    Rarer classes weigh more in the loss, so a source with more of them would look influential for that reason alone.
    The difference is the source's coefficient in a regression of the measure on source and class. The p-value comes
    from permuting the sources within each class, where an author's examples of one source move together.
    Both are NaN if no class has examples from `source` and from another.
    """
    clusters = examples.groupby(["class", "author", "source"])[measure].agg(["sum", "size"]).reset_index()
    random = np.random.default_rng(0)
    # The coefficient is the covariance of source and measure within classes, over the variance of source within them.
    # The first entry is for the real sources, and each later one for a permutation.
    covariance, variance = np.zeros((2, 1 + PERMUTATIONS))
    for _, in_class in clusters.groupby("class"):
        sums, sizes = in_class["sum"].to_numpy(), in_class["size"].to_numpy()
        from_source = np.tile((in_class["source"] == source).to_numpy(), (1 + PERMUTATIONS, 1))
        from_source[1:] = random.permuted(from_source[1:], axis=1)
        share = from_source @ sizes / sizes.sum()
        covariance += from_source @ sums - share * sums.sum()
        variance += sizes.sum() * share * (1 - share)
    if not variance[0]:
        return np.nan, np.nan
    differences = covariance / variance
    # The tolerance keeps rounding from breaking a tie with the real difference.
    return differences[0], float((abs(differences) >= abs(differences[0]) * (1 - 1e-12)).mean())


def _source_tests(examples: pd.DataFrame) -> Findings:
    """Test each source against the one with the most examples, in each of `MEASURES`."""
    largest, *others = map(str, examples["source"].value_counts().index)
    rows: list[list[Any]] = []
    for source in others:
        pair = examples[examples["source"].isin([source, largest])]
        for measure, label in MEASURES.items():
            mean, reference = pair.groupby("source")[measure].mean()[[source, largest]]
            rows.append([label, source, mean, reference, mean - reference, *adjusted_difference(pair, measure, source)])
    holm_p_values = Inference.holm([p for *_, p in rows])
    significant = [
        f"{source}'s labels have {'more' if adjusted > 0 else 'less'} {label} than {largest}'s (Holm p = {holm_p:.2g})"
        for (label, source, *_, adjusted, _), holm_p in zip(rows, holm_p_values, strict=True)
        if holm_p < SIGNIFICANCE_LEVEL
    ]
    conclusion = (
        ", and ".join(significant)
        or f"the labels from {' and '.join([*others, largest])} do not differ significantly in their influence"
    )
    table = Table(
        name="source_influence",
        title=f"Mean size of influence by source, against {largest}",
        columns={"measure": "", "source": "", "its mean": "#.4g", f"{largest} mean": "#.4g"}
        | {"raw difference": "+#.3g", "class-adjusted": "+#.3g", "p": "#.3g", "Holm p": "#.3g"},
        rows=[[*row, holm_p] for row, holm_p in zip(rows, holm_p_values, strict=True)],
        note=f"{MEANING} Its helpful influence is its mean over the test examples that it helps, and likewise "
        "harmful; self-influence is on its own loss. A difference of 0 means that the sources are alike. "
        f"p is of the class-adjusted difference, from {PERMUTATIONS:,} permutations of sources within class, by "
        "author. Holm's correction is over this table.",
    )
    return Findings(tables=[table], answer=f"Once class is allowed for, {conclusion}.")


def _global_influence_table(examples: pd.DataFrame, classes: Sequence[str]) -> Table:
    """Count the examples that strongly influence much of the test set, by class and source."""
    rows = []
    for name in classes:
        for source, group in examples[examples["class"] == name].groupby("source"):
            effects = group["effect"][group["globally_influential"]]
            rows.append([name, source, len(group), (effects == "helpful").sum(), (effects == "harmful").sum()])
    return Table(
        name="global_influence",
        title="Globally influential examples by class and source",
        columns=dict.fromkeys(("class", "source", "examples", "globally helpful", "globally harmful"), ""),
        rows=rows,
        note="Examples whose influence is among the strongest quarter for at least half the test set. Helpful ones "
        "lower its loss, so more of them is better, and harmful ones raise it.",
    )


def _suspects_table(examples: pd.DataFrame) -> Table:
    """Count each source's examples among those with the greatest self-influence, which may be mislabelled."""
    suspected = examples["self_influence_size"].rank(pct=True, method="first") > 1 - SUSPECT_SHARE
    return Table(
        name="suspects",
        title=f"Likely mislabelled: the {SUSPECT_SHARE:.0%} with the greatest self-influence, by source",
        columns={"source": "", "examples": "", "suspected": "", "share": ".1%"},
        rows=[
            [str(source), len(flags), flags.sum(), flags.mean()]
            for source, flags in suspected.groupby(examples["source"])
        ],
        note="An example that the model fits only by having seen it may be mislabelled. Lower is better, and "
        f"sources that are equally careful would each have about {SUSPECT_SHARE:.0%}.",
    )


def _source_figure(examples: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Plot each source's mean helpful and harmful influence as bars, by class."""
    return Figure(
        name="source_influence",
        title="Influence by class and source",
        x_label="class of the training example",
        y_label="mean size of influence",
        note="Helpful influence lowers the held-out loss, and harmful influence raises it. Taller is stronger. "
        "Compare sources within a class, since rare classes weigh more.",
        series=[
            Series(
                label=f"{source}, {effect}",
                x=list(classes),
                y=group.groupby("class")[effect].mean().reindex(list(classes)).tolist(),
                style="bars",
            )
            for effect in ("helpful", "harmful")
            for source, group in examples.groupby("source")
        ],
    )
