"""Whether one source's labels are more influential than another's, once class is allowed for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness import Figure, Findings, Inference, Series, Table

from .wording import MEANING

PERMUTATIONS = 1999
MEASURES = {"helpful": "helpful influence", "harmful": "harmful influence", "own": "self-influence"}
SUSPECT_SHARE = 0.1
LEVEL = 0.05


def adjusted_difference(examples: pd.DataFrame, measure: str, source: str) -> tuple[float, float]:
    """`source` less the rest, within class, and the p of permuting sources within class, author by author.

    Rarer classes weigh more in the loss, so a source with more of them looks influential for that alone.
    """
    clusters = examples.groupby(["class", "author", "source"])[measure].agg(["sum", "size"]).reset_index()
    random = np.random.default_rng(0)
    numerator, denominator = np.zeros((2, 1 + PERMUTATIONS))
    for _, own in clusters.groupby("class"):
        sums, sizes = own["sum"].to_numpy(), own["size"].to_numpy()
        members = np.tile((own["source"] == source).to_numpy(), (1 + PERMUTATIONS, 1))
        members[1:] = random.permuted(members[1:], axis=1)
        share = members @ sizes / sizes.sum()
        numerator += members @ sums - share * sums.sum()
        denominator += sizes.sum() * share * (1 - share)
    if not denominator[0]:
        return np.nan, np.nan
    differences = numerator / denominator
    return differences[0], float((abs(differences) >= abs(differences[0]) * (1 - 1e-12)).mean())


def source_findings(examples: pd.DataFrame, classes: Sequence[str]) -> Findings:
    examples = examples.assign(own=-examples["self_influence"])
    return _tests(examples) + Findings(
        tables=[_global(examples, classes), _suspects(examples)], figures=[_figure(examples, classes)]
    )


def _tests(examples: pd.DataFrame) -> Findings:
    largest, *others = map(str, examples["source"].value_counts().index)
    rows: list[list[Any]] = []
    for source in others:
        pair = examples[examples["source"].isin([source, largest])]
        for measure, label in MEASURES.items():
            ours, theirs = pair.groupby("source")[measure].mean()[[source, largest]]
            rows.append([label, source, ours, theirs, ours - theirs, *adjusted_difference(pair, measure, source)])
    adjusted = Inference.holm([row[-1] for row in rows])
    clear = [
        f"{source}'s labels have {'more' if difference > 0 else 'less'} {label} than {largest}'s (Holm p = "
        f"{holm_p:.2g})"
        for (label, source, *_, difference, _), holm_p in zip(rows, adjusted, strict=True)
        if holm_p < LEVEL
    ]
    found = (
        ", and ".join(clear)
        or f"the influence of the labels from {' and '.join([*others, largest])} cannot be told apart"
    )
    table = Table(
        name="source_influence",
        title=f"Mean size of influence by source, against {largest}",
        columns={"measure": "", "source": "", "its mean": "#.4g", f"{largest} mean": "#.4g"}
        | {"raw difference": "+#.3g", "class-adjusted": "+#.3g", "p": "#.3g", "Holm p": "#.3g"},
        rows=[[*row, p] for row, p in zip(rows, adjusted, strict=True)],
        note=f"{MEANING} Its helpful influence is its mean over the test examples that it helps, and likewise "
        "harmful; self-influence is on its own loss. A difference of 0 means that the sources are alike. "
        f"p is of the class-adjusted difference, from {PERMUTATIONS:,} permutations of sources within class, by "
        "author. Holm's correction is over this table.",
    )
    return Findings(tables=[table], answer=f"Once class is allowed for, {found}.")


def _global(examples: pd.DataFrame, classes: Sequence[str]) -> Table:
    rows = []
    for name in classes:
        for source, own in examples[examples["class"] == name].groupby("source"):
            effects = own["effect"][own["globally_influential"]]
            rows.append([name, source, len(own), (effects == "helpful").sum(), (effects == "harmful").sum()])
    return Table(
        name="global_influence",
        title="Globally influential examples by class and source",
        columns=dict.fromkeys(("class", "source", "examples", "globally helpful", "globally harmful"), ""),
        rows=rows,
        note="Examples whose influence is among the strongest quarter for at least half the test set. Helpful ones "
        "lower its loss, so more of them is better, and harmful ones raise it.",
    )


def _suspects(examples: pd.DataFrame) -> Table:
    suspected = examples["own"].rank(pct=True, method="first") > 1 - SUSPECT_SHARE
    return Table(
        name="suspects",
        title=f"Likely mislabelled: the {SUSPECT_SHARE:.0%} with the greatest self-influence, by source",
        columns={"source": "", "examples": "", "suspected": "", "share": ".1%"},
        rows=[[str(source), len(own), own.sum(), own.mean()] for source, own in suspected.groupby(examples["source"])],
        note="An example that the model fits only by having seen it may be mislabelled. Lower is better, and "
        f"sources that are equally careful would each have about {SUSPECT_SHARE:.0%}.",
    )


def _figure(examples: pd.DataFrame, classes: Sequence[str]) -> Figure:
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
                y=own.groupby("class")[effect].mean().reindex(list(classes)).tolist(),
                style="bars",
            )
            for effect in ("helpful", "harmful")
            for source, own in examples.groupby("source")
        ],
    )
