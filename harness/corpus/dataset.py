"""A corpus after its checks: who is analysed, who is not and why, and the folds."""

import hashlib
import pkgutil
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.context import Context
from ..api.corpora import Corpus, CorpusCard, Kind
from ..api.runs import Fold
from ..api.units import Units, Vectors, find_covariates
from ..base.blame import blamed
from ..base.errors import UserError, WrongResult, first_line, listing
from .flow import describe_flow
from .folds import Splitter
from .tables import loader as table_loader
from .tables import values
from .tables.cells import as_text, shown
from .texts import TextSpool

MAX_CLASSES = 100


@dataclass(frozen=True, kw_only=True)
class Dataset:
    card: CorpusCard
    corpus: Corpus
    table: pd.DataFrame
    """The analysed units, sorted by id: `id`, `author`, `spool_row`, and perhaps `source`."""
    covariates: pd.DataFrame
    y: NDArray[Any]
    classes: tuple[str, ...]
    ordered: bool
    texts: TextSpool
    flow: dict[str, int]
    folds: list[Fold]
    everyone: Fold
    further_splits: list[list[Fold]]

    @property
    def kind(self) -> Kind:
        return "classification" if self.classes else "regression"

    @property
    def spool_rows(self) -> NDArray[Any]:
        return self.table["spool_row"].to_numpy()

    @property
    def keys(self) -> list[bytes]:
        return [self.texts.keys[row] for row in self.spool_rows]

    @property
    def tested(self) -> NDArray[Any]:
        """The rows that have a prediction, in order."""
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    def splits(self) -> list["Dataset"]:
        """This one, and the same units under each further split."""
        return [self, *(replace(self, folds=folds, further_splits=[]) for folds in self.further_splits)]

    def units(self, features: Vectors | None = None) -> Units:
        return Units(self.table, self.covariates, self.texts, features)

    def corpus_hash(self) -> str:
        labels = "\n".join(self.classes).encode() + self.y.astype("<f8").tobytes()
        return hashlib.sha256(b"".join(self.keys) + labels).hexdigest()

    def split_hash(self) -> str:
        """Of who is tested in which fold: how a head divides its training people is its own affair."""
        tested = [fold.test.tolist() for fold in self.folds]
        return hashlib.sha256(repr(tested).encode()).hexdigest()


def load_dataset(
    card: CorpusCard, controls: tuple[str, ...], with_validation: bool, context: Context, splits: int = 1
) -> Dataset:
    corpus = _load(card)
    for warning in corpus.warnings:
        context.warn(warning)
    table = corpus.units.reset_index(drop=True)
    if not table["id"].is_unique:
        raise WrongResult(f"The loader {card.loader} gave the same id to several units.")
    covariates = _typed(corpus.covariates, card, len(table))
    texts = TextSpool(table["id"].tolist(), corpus.messages())
    table = table.assign(author=table.get("author", table["id"]), spool_row=np.arange(len(table)))
    if "source" in table:
        table["source"] = table["source"].fillna("").map(str.casefold).replace("", "unknown")

    reasons = {
        "without_text": texts.messages == 0,
        "without_outcome": table["outcome"].isna().to_numpy(),
        "under_minimum": texts.words < card.min_words,
    }
    if controls:
        reasons["without_controls"] = covariates[find_covariates(covariates, controls)].isna().any(axis=1).to_numpy()
    if card.only_source:
        reasons["other_source"] = (table.get("source", table["id"]) != card.only_source.casefold()).to_numpy()
    flow, kept = {"read": len(table) + len(texts.unknown_ids)}, np.ones(len(table), bool)
    for reason, lost in reasons.items():
        flow[reason] = int((kept & lost).sum())
        kept &= ~lost
    flow["without_outcome"] += len(texts.unknown_ids)
    flow["analysed"] = int(kept.sum())

    table = table[kept].sort_values("id")
    try:
        y, classes, ordered = _labels(
            table["outcome"], card, card.classes or _present(corpus.classes, table["outcome"])
        )
        splitter = Splitter(table, y, classes, card)
        folds = splitter.folds(with_validation=with_validation)
        further = [splitter.reseeded(number).folds(with_validation=with_validation) for number in range(1, splits)]
    except UserError as error:
        if kept.all() and not texts.unknown_ids:
            raise
        raise UserError(f"{error}\n{describe_flow(flow, card.unit, card.min_words)}.") from None
    dataset = Dataset(
        card=card,
        corpus=corpus,
        table=table.drop(columns=["outcome", "split", "fold"], errors="ignore").reset_index(drop=True),
        covariates=covariates.loc[table.index].reset_index(drop=True),
        y=y,
        classes=classes,
        ordered=ordered,
        texts=texts,
        flow=flow,
        folds=folds,
        everyone=splitter.everyone(),
        further_splits=further,
    )
    for split in dataset.splits():
        _check_parts(split)
    _warn(dataset, controls, context)
    return dataset


def _load(card: CorpusCard) -> Corpus:
    if card.loader is None:
        return table_loader.load(card)
    try:
        loader = pkgutil.resolve_name(card.loader)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"The card's loader {card.loader} cannot be imported: {first_line(error)}.") from error
    with blamed(f"The loader {card.loader}"):
        corpus = loader(card)
    if not isinstance(corpus, Corpus):
        raise WrongResult(f"The loader {card.loader} returned {type(corpus).__name__}, not a Corpus.")
    if absent := {"id", "outcome"} - set(corpus.units):
        raise WrongResult(f"The loader {card.loader} gave units without the column {absent.pop()!r}.")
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


def _present(classes: tuple[str, ...], outcome: pd.Series) -> tuple[str, ...]:
    found = set(outcome) if classes else set()
    return tuple(name for name in classes if name in found)


def _labels(
    outcome: pd.Series, card: CorpusCard, declared: tuple[str, ...]
) -> tuple[NDArray[Any], tuple[str, ...], bool]:
    if outcome.empty:
        raise UserError("Nobody is left to analyse. Check that the ids match, and the word minimum.")
    if outcome.nunique() == 1:
        raise UserError(
            f"The outcome {card.outcome!r} is {shown(outcome.iloc[0])} for everyone: there is nothing to predict."
        )
    if pd.api.types.is_numeric_dtype(outcome) and card.kind != "classification":
        return outcome.to_numpy(float), (), False
    outcome = outcome.map(as_text)
    found = sorted(set(outcome))
    if len(found) > MAX_CLASSES:
        raise UserError(
            f"The outcome {card.outcome!r} has {len(found)} classes, and the limit is {MAX_CLASSES}. "
            "Is it the right column, and does the head fit it?"
        )
    numeric = all(name.lstrip("-").replace(".", "", 1).isdecimal() for name in found)
    classes = declared or tuple(sorted(found, key=float) if numeric else found)
    codes = {name.casefold(): code for code, name in enumerate(classes)}
    if len(codes) < len(classes):
        raise UserError(f"Some classes differ only in case: {listing(map(shown, classes))}. Spell each one way.")
    if strangers := [name for name in found if name.casefold() not in codes]:
        raise UserError(f"The class {shown(strangers[0])} is not one of the task's: {listing(classes)}.")
    ordered = (numeric or bool(declared)) if card.ordered is None else card.ordered
    return outcome.map(str.casefold).map(codes).to_numpy(int), classes, ordered


def _check_parts(dataset: Dataset) -> None:
    for fold in dataset.folds:
        if np.ptp(dataset.y[fold.train]) == 0 and not dataset.classes:
            raise UserError("The outcome is the same for all the training people: there is nothing to learn.")
        # Under cross-validation, tests are pooled, so one fold's may lack a class.
        parts = {"training": fold.train, "validation": fold.validation}
        for part, rows in (parts | {"test": fold.test} if len(dataset.folds) == 1 else parts).items():
            for code, name in enumerate(dataset.classes):
                if len(rows) and code not in dataset.y[rows]:
                    raise UserError(
                        f"The class {shown(name)} is missing from the {part} set; it has {(dataset.y == code).sum()} "
                        "units in all. Merge it with another, or change the split."
                    )


def _warn(dataset: Dataset, controls: tuple[str, ...], context: Context) -> None:
    scores = {name: dataset.units().covariate(name).to_numpy() for name in controls}
    for name, own in ({dataset.card.outcome: dataset.y} | scores).items():
        if own.dtype == float and dataset.card.loader is None and (codes := values.likely_codes(own)):
            shown_codes = [f"{code:.10g}" for code in codes]
            context.warn(
                f"{name} is {' or '.join(shown_codes)} for {np.isin(own, codes).sum():,} units, far outside its other "
                f"values. If that means no answer, pass --missing {' --missing '.join(shown_codes)}"
            )
    if dataset.texts.blank_messages:
        context.warn(f"Blank messages were left out: {dataset.texts.blank_messages:,}. A mark such as NA is a blank.")
    if "source" in dataset.table and dataset.table["source"].nunique() == 1 and not dataset.card.only_source:
        context.warn("All labels have a single source, so sources cannot be compared.")
    rows = dataset.spool_rows
    shared = sum(len(dataset.texts.sharing_text(rows[fold.test], rows[fold.train])) for fold in dataset.folds)
    if shared:
        context.warn(f"Identical texts are on both sides of the split, for {shared:,} of the test units.")
