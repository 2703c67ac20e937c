"""The analysis behind `bench words`, which finds the terms that correlate with an outcome.

A term is an n-gram of one to three words, or a category of a lexicon. A term's q-value is its p-value after the
Benjamini-Hochberg correction for all the terms that were tested.

With several outcomes, each one's q-values are also multiplied by the number of outcomes. One correction over all their
terms would not do: an outcome with many true findings would raise the threshold for an outcome that has none.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import false_discovery_control

from harness import Description, Figure, Findings, Series, Table, Units, UserError

from ...language.lexica import Lexicon, read_lexica
from ..options import WordsOptions
from .correlations import Correlations, shuffles_for
from .terms import FEWEST_PEOPLE, Sample, Terms, terms_of_each

# This is both the significance level and the false discovery rate.
LEVEL = 0.05
SHOWN_AT_EACH_END = 15
# The name of a table's file has room for at least this many characters of a class's name.
LETTERS_KEPT = 40
COLUMNS = {"term": "", "r": "+.3f", "low": "+.3f", "high": "+.3f", "p": "#.2g", "q": "#.2g", "people": ","}
CAVEAT = (
    "This describes the corpus. A word that goes with an outcome need not cause it, and phrases that overlap may "
    "be one finding."
)


class Words(Description[WordsOptions]):
    """Correlate each term's relative frequency with the outcome, over people, and correct for the many tests."""

    def describe(
        self, units: Units, y: np.ndarray, classes: tuple[str, ...], controls: Sequence[str], seed: int
    ) -> Findings:
        """Return every term's correlation, and show the strongest. Each class is tested against all the others."""
        return self.describe_each({"the outcome": (units, y, classes)}, controls, seed)["the outcome"]

    def describe_each(
        self, outcomes: Mapping[str, tuple[Units, np.ndarray, tuple[str, ...]]], controls: Sequence[str], seed: int
    ) -> Mapping[str, Findings]:
        """Count the terms once, and correlate them with each outcome."""
        lexica = read_lexica(self.options.lexica, self.context)
        samples = [self._sample_of(units) for units, _, _ in outcomes.values()]
        *others, last = outcomes
        names = f"{', '.join(others)} and {last}" if others else last
        question = f"Which words go with {names}" + (", beyond the controls?" if controls else "?")
        by_name = {}
        counted = zip(outcomes.items(), samples, terms_of_each(samples, lexica, self.context), strict=True)
        for (name, (_, y, classes)), sample, terms in counted:
            findings = self._correlate(name, sample, terms, y, classes, controls, seed, len(outcomes))
            by_name[name] = replace(findings, question=question)
        by_name[last] += Findings(answer=CAVEAT, tables=[_lexica_table(lexica)] if lexica else [])
        return by_name

    def _sample_of(self, units: Units) -> Sample:
        authors = pd.factorize(units.authors, sort=True)[0]
        # Without the rounding, a product such as 0.07 * 100 would be a little over 7, and so become 8.
        min_people = math.ceil(round(self.options.min_share * (int(authors.max()) + 1), 9))
        return Sample(units, authors, max(min_people, FEWEST_PEOPLE))

    def _correlate(
        self,
        outcome_name: str,
        sample: Sample,
        terms: Terms,
        y: np.ndarray,
        classes: tuple[str, ...],
        controls: Sequence[str],
        seed: int,
        outcome_count: int,
    ) -> Findings:
        """Test every term against one of `outcome_count` outcomes."""
        units, authors, min_people = sample
        people = int(authors.max()) + 1
        for_outcome = f"For {outcome_name}: " if outcome_count > 1 else ""
        covariates = {name: units.covariate(name) for name in controls}
        correlations = Correlations(
            terms.uses,
            _means_by_author(pd.get_dummies(pd.DataFrame(covariates)), authors) if controls else np.zeros((people, 0)),
        )
        if correlations.freedom < 3:
            raise UserError(f"{for_outcome}{people} people are too few for a correlation with these controls.")

        outcomes = _means_by_author(np.eye(len(classes))[y] if classes else y, authors).T
        # For a binary outcome, test one class. The other has the opposite sign.
        tested = outcomes[1:] if len(classes) == 2 else outcomes
        tests = len(terms.table) * len(tested) * outcome_count
        shuffles = shuffles_for(tests)
        if tests / (shuffles + 1) > LEVEL:
            self.context.warn(
                f"{for_outcome}Among {tests:,} tests, no p from {shuffles:,} shuffles is small enough for one term "
                "alone to survive the correction. Raise words.min_share to test fewer terms."
            )
        frames = [terms.table.assign(**self._test_terms(correlations, outcome, shuffles, seed)) for outcome in tested]
        table = _joined_table(frames, classes)
        if table.empty:
            raise UserError(
                f"{for_outcome}No term is used by {min_people} people, and differently. Lower words.min_share, or add "
                "people."
            )
        table["q"] = np.minimum(false_discovery_control(table["p"]) * outcome_count, 1)

        shown = table[table["class"] == classes[1]] if len(classes) == 2 else table
        findings = Findings(
            answer=_answer(shown, people, outcome_name),
            notes=[
                f"{for_outcome}Every 1-3-gram that at least {min_people:,} people use is in words.csv, beside the "
                f"report. Each p comes from up to {shuffles:,} shuffles of the outcome, so none can be under "
                f"1 in {shuffles + 1:,}.",
                "A person's use of an n-gram is its share of all their n-grams of that length.",
                *([f"Each q is multiplied by {outcome_count}, the number of outcomes."] if outcome_count > 1 else []),
            ],
            per_unit={"words": table[[*COLUMNS, "kind", *(["class"] if classes else [])]]},
        )
        for (name, is_category), rows in shown.groupby(["class", shown["kind"] == "category"], sort=True):
            kind = "categories" if is_category else "words"
            table_name = f"top_{kind}_{_name_for_files(str(name), classes)}" if classes else f"top_{kind}"
            target = f"being in the class {name} of {outcome_name}" if classes else outcome_name
            findings += _strongest(rows, table_name, target, kind, partial=bool(controls))
        return findings

    def _test_terms(self, correlations: Correlations, y: np.ndarray, shuffles: int, seed: int) -> dict[str, Any]:
        """Return each term's correlation with `y`, its confidence interval and its p-value, as columns by name."""
        residuals = correlations.residuals(y)
        if residuals is None:
            raise UserError(
                "The outcome does not differ between people, beyond the controls, so no word can go with it."
            )
        r, p = correlations.r(residuals), correlations.p(residuals, shuffles, seed, self.context)
        margin = ndtri(1 - LEVEL / 2) / np.sqrt(correlations.freedom - 2)
        with np.errstate(divide="ignore"):
            low, high = np.tanh(np.arctanh(r) - margin), np.tanh(np.arctanh(r) + margin)
        # A perfect correlation has no interval, since Fisher's would have no width.
        perfect = np.isclose(abs(r), 1, rtol=0, atol=1e-9)
        low, high = np.where(perfect, np.nan, [low, high])
        # Fisher's interval is too narrow for rare terms, so it is stretched to 0 wherever p is not significant.
        return {
            "r": r,
            "low": np.where(p >= LEVEL, np.minimum(low, 0), low),
            "high": np.where(p >= LEVEL, np.maximum(high, 0), high),
            "p": p,
        }


def _means_by_author(values: Any, authors: np.ndarray) -> np.ndarray:
    """Average each column of `values` over each author's units, and return `[author, column]`."""
    return pd.DataFrame(values).astype(float).groupby(authors).mean().to_numpy()


def _joined_table(frames: list[pd.DataFrame], classes: tuple[str, ...]) -> pd.DataFrame:
    """Join the tested classes' frames into one, from the highest r down, without the terms that have no r.

    The new column `class` is empty for a score. For a binary outcome, the first class's rows mirror the second's.
    """
    if len(classes) == 2:
        frames = [frames[0].assign(r=-frames[0]["r"], low=-frames[0]["high"], high=-frames[0]["low"]), frames[0]]
    table = pd.concat([frame.assign(**{"class": name}) for name, frame in zip(classes or [""], frames, strict=True)])
    return table.dropna(subset="r").sort_values("r", ascending=False, kind="stable", ignore_index=True)


def _answer(table: pd.DataFrame, people: int, outcome_name: str) -> str:
    """Say how many terms are significant, and quote the three strongest in each direction."""
    significant = table[table["q"] < LEVEL]
    start = f"Of {table['term'].nunique():,} terms in {people:,} people's texts,"
    if significant.empty:
        return f"{start} none goes with {outcome_name} more than chance would give."
    sentences = [
        f"{start} {significant['term'].nunique():,} go with {outcome_name}, at a false discovery rate of {LEVEL:.0%}."
    ]
    for name, rows in significant.groupby("class"):
        ends = {"more": rows[rows["r"] > 0].head(3), "less": rows[rows["r"] < 0][::-1].head(3)}
        uses = [f"{how} of {', '.join(f'“{term}”' for term in top['term'])}" for how, top in ends.items() if len(top)]
        sentences.append(
            f"People {f'in the class {name!s}' if name else 'who score higher'} use {', and '.join(uses)}."
        )
    return " ".join(sentences)


def _lexica_table(lexica: Sequence[Lexicon]) -> Table:
    """Make a table of how many terms each lexicon has, and how many of them occur in the texts that it has scored."""
    return Table(
        name="lexica",
        title="The terms of the lexica",
        columns={"lexicon": "", "categories": ",", "terms read": ",", "terms in corpus": ","},
        rows=[
            [number, len(lexicon.categories), lexicon.terms, lexicon.terms_found]
            for number, lexicon in enumerate(lexica, 1)
        ],
        note="Lexica are numbered in the order in which they were given. Terms that differ only in case count as one. "
        f"A category is tested if at least {FEWEST_PEOPLE} people use it.",
    )


def _name_for_files(class_name: str, classes: tuple[str, ...]) -> str:
    """Name a class so that its files differ from every other class's.

    A file's name keeps only the first few Latin letters and digits, and may ignore case. If those do not tell all the
    classes apart, each class's name starts with its number.
    """
    kept = {re.sub("[^A-Za-z0-9]", "", name[:LETTERS_KEPT]).lower() for name in classes} - {""}
    return class_name if len(kept) == len(classes) else f"{classes.index(class_name) + 1}_{class_name}"


def _strongest(terms: pd.DataFrame, name: str, target: str, kind: str, *, partial: bool) -> Findings:
    """Return a table and a figure of the most positive and the most negative of `terms`, which are sorted by r.

    Both are called `name`. `target` is the outcome or its class, in words. `kind` is "words" or "categories". `partial`
    says whether there were controls.
    """
    ends = pd.concat([terms[terms["r"] >= 0].head(SHOWN_AT_EACH_END), terms[terms["r"] < 0].tail(SHOWN_AT_EACH_END)])
    table = Table(
        name=name,
        title=f"The {kind} that go most with {target}, and against it",
        columns=COLUMNS,
        rows=ends[list(COLUMNS)].to_numpy().tolist(),
        note=f"r is the {'partial ' if partial else ''}correlation of a term's relative frequency with {target}; 0 is "
        f"none. At most {SHOWN_AT_EACH_END} terms are shown in each direction. Low and high bound r's 95% interval. q "
        f"is p corrected for all the terms that were tried (Benjamini-Hochberg): trust those under {LEVEL}. People is "
        "how many use the term.",
    )
    groups = {
        "goes with it": (ends["q"] < LEVEL) & (ends["r"] > 0),
        "goes against it": (ends["q"] < LEVEL) & (ends["r"] < 0),
        "may be chance": ends["q"] >= LEVEL,
    }
    # Each series lists every term, with gaps for the other groups' terms. The terms then keep their order in the plot,
    # and each group keeps its colour even if it is empty.
    series = [
        Series(
            label=label,
            x=ends["term"].tolist(),
            y=ends["r"].where(in_group).tolist(),
            low=ends["low"].where(in_group).tolist(),
            high=ends["high"].where(in_group).tolist(),
            style="points",
        )
        for label, in_group in groups.items()
    ]
    figure = Figure(
        name=table.name,
        title=table.title,
        x_label="",
        y_label=f"{'partial ' if partial else ''}r, with its 95% interval",
        series=series,
        sideways=True,
        note="The further from 0, the stronger. These were picked for being extreme, so their r is a little "
        "overstated.",
    )
    return Findings(tables=[table], figures=[figure])
