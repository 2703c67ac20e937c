"""A corpus as it is read: everyone in it, and why some are left out."""

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.context import Context
from ..api.corpora import Corpus, CorpusCard
from ..api.units import Units, Vectors, find_covariates
from ..base.errors import UserError, WrongResult, first_line
from ..base.plugin_errors import plugin_errors
from .flow import describe_flow
from .tables import loader as table_loader
from .tables import values
from .tables.cells import as_text
from .texts import TextSpool


@dataclass(frozen=True, kw_only=True)
class Reading:
    card: CorpusCard
    corpus: Corpus
    table: pd.DataFrame
    """Every unit, in the corpus's own order."""
    covariates: pd.DataFrame
    texts: TextSpool
    lost: dict[str, NDArray[Any]]
    """Each reason to leave a unit out, and whom it applies to."""

    def without(self, reason: str, lost: NDArray[Any]) -> Self:
        return replace(self, lost=self.lost | {reason: lost})

    @cached_property
    def reasons(self) -> NDArray[Any]:
        """Each unit's first, or an empty text."""
        return np.select(list(self.lost.values()), list(self.lost), "")

    @property
    def flow(self) -> dict[str, int]:
        # Writers who are not in the table of outcomes.
        strangers = len(self.texts.unknown_ids)
        counts = {reason: int((self.reasons == reason).sum()) for reason in self.lost}
        if strangers:
            counts["without_outcome"] = counts.get("without_outcome", 0) + strangers
        return {"read": len(self.table) + strangers, **counts, "analysed": int((self.reasons == "").sum())}

    @cached_property
    def analysed(self) -> pd.DataFrame:
        return self.table.iloc[np.flatnonzero(self.reasons == "")].sort_values("id")

    def units(self, features: Vectors | None = None) -> Units:
        return Units(self.table, self.covariates, self.texts, features)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """A refusal may come of who was left out."""
        try:
            yield
        except UserError as error:
            if self.flow["read"] == self.flow["analysed"]:
                raise
            raise UserError(f"{error}\n{describe_flow(self.flow, self.card.unit, self.card.min_words)}.") from None


class SharedCorpus:
    """Reads a user's tables once, for any number of their outcomes."""

    def __init__(self, outcomes: Sequence[str]) -> None:
        self._outcomes = outcomes
        self._corpora: list[Corpus] = []
        self._texts: TextSpool | None = None

    def read(self, card: CorpusCard) -> tuple[Corpus, TextSpool]:
        if card.loader:
            corpus = _from_loader(card.loader, card)
            return corpus, TextSpool(corpus.units["id"].tolist(), corpus.messages())
        self._corpora = self._corpora or table_loader.load(card, self._outcomes)
        corpus = self._corpora[self._outcomes.index(card.outcome) if self._outcomes else 0]
        self._texts = self._texts or TextSpool(corpus.units["id"].tolist(), corpus.messages())
        return corpus, self._texts


def read_corpus(
    card: CorpusCard,
    controls: tuple[str, ...],
    context: Context,
    *,
    scored: bool = True,
    source: SharedCorpus | None = None,
) -> Reading:
    """Unless it is `scored`, nobody needs an outcome."""
    with context.progress("Reading the corpus", 1):
        corpus, texts = (source or SharedCorpus([card.outcome] if scored else [])).read(card)
    for warning in corpus.warnings:
        context.warn(warning)
    table = corpus.units.reset_index(drop=True)
    covariates = _typed(corpus.covariates, card, len(table))
    if texts.blank_messages:
        context.warn(f"Blank messages were left out: {texts.blank_messages:,}. A mark such as NA is a blank.")
    table = table.assign(author=table.get("author", table["id"]), spool_row=np.arange(len(table)))
    if "source" in table:
        table["source"] = table["source"].fillna("").map(str.casefold).replace("", "unknown")

    lost = {"without_text": texts.messages == 0}
    if scored:
        lost["without_outcome"] = table["outcome"].isna().to_numpy()
    lost["under_minimum"] = texts.words < card.min_words
    if controls:
        lost["without_controls"] = covariates[find_covariates(covariates, controls)].isna().any(axis=1).to_numpy()
    if card.only_source:
        lost["other_source"] = (table.get("source", table["id"]) != card.only_source.casefold()).to_numpy()
    return Reading(card=card, corpus=corpus, table=table, covariates=covariates, texts=texts, lost=lost)


def warn_of_codes(
    outcomes: Mapping[str, NDArray[Any]], units: Units, controls: tuple[str, ...], card: CorpusCard, context: Context
) -> None:
    for name, own in {**outcomes, **{name: units.covariate(name).to_numpy() for name in controls}}.items():
        if own.dtype == float and card.loader is None and (codes := values.likely_codes(own)):
            shown = [f"{code:.10g}" for code in codes]
            context.warn(
                f"{name} is {' or '.join(shown)} for {np.isin(own, codes).sum():,} units, far outside its other "
                f"values. If that means no answer, pass --missing {' --missing '.join(shown)}"
            )


def _from_loader(name: str, card: CorpusCard) -> Corpus:
    try:
        loader = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"The card's loader {name} cannot be imported: {first_line(error)}.") from error
    with plugin_errors(f"The loader {name}"):
        corpus = loader(card)
    if not isinstance(corpus, Corpus):
        raise WrongResult(f"The loader {name} returned {type(corpus).__name__}, not a Corpus.")
    if absent := {"id", "outcome"} - set(corpus.units):
        raise WrongResult(f"The loader {name} gave units without the column {absent.pop()!r}.")
    if not corpus.units["id"].is_unique:
        raise WrongResult(f"The loader {name} gave the same id to several units.")
    return corpus


def _typed(covariates: pd.DataFrame | None, card: CorpusCard, rows: int) -> pd.DataFrame:
    if covariates is None:
        return pd.DataFrame(index=range(rows))
    typed = {}
    for name, column in covariates.items():
        if pd.api.types.is_numeric_dtype(column):
            typed[name] = column.to_numpy(float, na_value=np.nan)
        else:
            cells = [as_text(cell) for cell in column.to_numpy(object, na_value="")]
            typed[name] = values.covariate(cells, card.decimal)
    return pd.DataFrame(typed, index=range(rows))
