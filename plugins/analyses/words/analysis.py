"""The analysis behind `bench words`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri
from scipy.stats import false_discovery_control

from harness import Description, Figure, Findings, Series, Table, Units, UserError

from ...language.lexica import read_lexicon
from ..options import WordsOptions
from .correlations import Correlations, shuffles_for
from .terms import FEWEST_PEOPLE, terms_of

LEVEL = 0.05
SHOWN_AT_EACH_END = 15
COLUMNS = {"term": "", "r": "+.3f", "low": "+.3f", "high": "+.3f", "p": "#.2g", "q": "#.2g", "people": ","}
CAVEAT = (
    "This describes the corpus. It does not explain a model, and a word that goes with an outcome need not cause it."
)


class Words(Description[WordsOptions]):
    def describe(
        self, units: Units, y: NDArray[Any], classes: tuple[str, ...], controls: Sequence[str], seed: int
    ) -> Findings:
        lexica, owners = [read_lexicon(path) for path in self.options.lexica], pd.factorize(units.authors, sort=True)[0]
        people = int(owners.max()) + 1
        least = max(math.ceil(round(self.options.min_share * people, 9)), FEWEST_PEOPLE)
        terms = terms_of(units, owners, lexica, least, self.context)

        def by_person(frame: pd.DataFrame) -> NDArray[Any]:
            return frame.astype(float).groupby(owners).mean().to_numpy()

        given = {name: units.covariate(name) for name in controls}
        covariates = by_person(pd.get_dummies(pd.DataFrame(given))) if controls else np.zeros((people, 0))
        correlations = Correlations(terms.uses, covariates)
        if correlations.freedom < 3:
            raise UserError(f"{people} people are too few for a correlation with these controls.")
        outcomes = by_person(pd.DataFrame(np.eye(len(classes))[y] if classes else y))
        # Of two classes, one's tests are the other's.
        tested = outcomes.T[1:] if len(classes) == 2 else outcomes.T
        shuffles = shuffles_for(len(terms.table) * len(tested))
        frames = [terms.table.assign(**self._tests(correlations, own, shuffles, seed)) for own in tested]
        if len(classes) == 2:
            frames.insert(0, frames[0].assign(r=-frames[0]["r"], low=-frames[0]["high"], high=-frames[0]["low"]))
        table = pd.concat([own.assign(**{"class": name}) for name, own in zip(classes or [""], frames, strict=True)])
        table = table.dropna(subset="r").sort_values("r", ascending=False, kind="stable", ignore_index=True)
        if table.empty:
            raise UserError(
                f"No term is used by {least} people, and differently. Lower words.min_share, or add people."
            )
        table["q"] = false_discovery_control(table["p"])

        findings = Findings(per_unit={"words": table[[*COLUMNS, "kind", *(["class"] if classes else [])]]})
        shown = table[table["class"] == classes[1]] if len(classes) == 2 else table
        for (name, is_category), own in shown.groupby(["class", shown["kind"] == "category"], sort=True):
            findings += _both_ends(own, str(name), "categories" if is_category else "words", partial=bool(controls))
        return findings + Findings(
            question="Which words go with the outcome" + (", beyond the controls?" if controls else "?"),
            answer=f"{_answer(shown, people)} {CAVEAT}",
            notes=[
                f"Every 1-3-gram that at least {least:,} people use is in words.csv. A person's use of one is its "
                "share of all their n-grams of that length.",
                f"Each p comes from up to {shuffles:,} shuffles of the outcome, so none can be under "
                f"{1 / (shuffles + 1):.1g}.",
            ],
        )

    def _tests(self, correlations: Correlations, y: NDArray[Any], shuffles: int, seed: int) -> dict[str, Any]:
        residuals = correlations.residuals(y)
        if residuals is None:
            raise UserError(
                "The outcome does not differ between people, beyond the controls, so no word can go with it."
            )
        r, p = correlations.r(residuals), correlations.p(residuals, shuffles, seed, self.context)
        margin = ndtri(1 - LEVEL / 2) / np.sqrt(correlations.freedom - 2)
        with np.errstate(divide="ignore"):
            low, high = np.tanh(np.arctanh(r) - margin), np.tanh(np.arctanh(r) + margin)
        # Fisher's interval is too sure of rare terms, so it reaches 0 wherever the shuffles cannot rule that out.
        doubtful = p >= LEVEL
        return {
            "r": r,
            "low": np.where(doubtful, np.minimum(low, 0), low),
            "high": np.where(doubtful, np.maximum(high, 0), high),
            "p": p,
        }


def _answer(table: pd.DataFrame, people: int) -> str:
    found = table[table["q"] < LEVEL]
    start = f"Of {table['term'].nunique():,} terms in {people:,} people's texts,"
    if found.empty:
        return f"{start} none goes with the outcome more than chance would give."
    sentences = [f"{start} {found['term'].nunique():,} go with it, at a false discovery rate of {LEVEL:.0%}."]
    for name, own in found.groupby("class"):
        ends = {"more": own[own["r"] > 0].head(3), "less": own[own["r"] < 0][::-1].head(3)}
        uses = [f"{how} of {', '.join(f'“{term}”' for term in top['term'])}" for how, top in ends.items() if len(top)]
        sentences.append(
            f"People {f'in the class {name!s}' if name else 'who score higher'} use {', and '.join(uses)}."
        )
    return " ".join(sentences)


def _both_ends(table: pd.DataFrame, name: str, kind: str, *, partial: bool) -> Findings:
    ends = pd.concat([table[table["r"] >= 0].head(SHOWN_AT_EACH_END), table[table["r"] < 0].tail(SHOWN_AT_EACH_END)])
    target = f"being in the class {name}" if name else "the outcome"
    title, label = f"The {kind} that go most with {target}, and against it", f"{'partial ' if partial else ''}r"
    rows = Table(
        name="_".join(filter(None, ["top", kind, name])),
        title=title,
        columns=COLUMNS,
        rows=ends[list(COLUMNS)].to_numpy().tolist(),
        note=f"r is the {'partial ' if partial else ''}correlation of a term's relative frequency with {target}; 0 is "
        "none, and neither direction is better. Low and high bound its 95% interval. q is p corrected for all the "
        f"terms that were tried (Benjamini-Hochberg): trust those under {LEVEL}. People is how many use the term.",
    )
    groups = {
        "goes with it": (ends["q"] < LEVEL) & (ends["r"] > 0),
        "goes against it": (ends["q"] < LEVEL) & (ends["r"] < 0),
        "may be chance": ends["q"] >= LEVEL,
    }
    # Every series has every term, so that they keep their order, and their colours.
    series = [
        Series(
            label=group,
            x=ends["term"].tolist(),
            **{
                part: ends[column].where(own).tolist()
                for part, column in (("y", "r"), ("low", "low"), ("high", "high"))
            },
            style="points",
        )
        for group, own in groups.items()
    ]
    figure = Figure(
        name=rows.name,
        title=title,
        x_label="",
        y_label=f"{label}, with its 95% interval",
        series=series,
        sideways=True,
        note="The further from 0, the stronger. These were picked for being extreme, so their r is a little "
        "overstated.",
    )
    return Findings(tables=[rows], figures=[figure])
