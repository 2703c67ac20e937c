"""A corpus that has been read: its labels, and then its folds."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.context import Context
from ..api.corpora import Corpus, CorpusCard, Kind
from ..api.runs import Fold
from ..api.units import Units, Vectors
from ..base.errors import UserError, list_names
from .folds import PARTS, Splitter
from .reading import Reading, SharedCorpus, read_corpus, warn_of_codes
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
    baseline: float | None = None
    """Where nobody trains: a saved model's training mean, or its commonest class."""
    other_scale: bool = False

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
    card: CorpusCard,
    controls: tuple[str, ...],
    with_validation: bool,
    context: Context,
    splits: int = 1,
    source: SharedCorpus | None = None,
) -> Dataset:
    reading = read_corpus(card, controls, context, source=source)
    dataset, table = dataset_from_reading(reading, controls, context), reading.analysed
    _refuse_unlabelled_tests(reading)
    with reading.explained():
        splitter = Splitter(table, dataset.y, dataset.classes, card)
        folds = splitter.folds(with_validation=with_validation)
        further = [splitter.reseeded(number).folds(with_validation=with_validation) for number in range(1, splits)]
    dataset = replace(
        dataset, folds=folds, everyone=splitter.everyone(with_validation=with_validation), further_splits=further
    )
    for split in dataset.splits():
        _check_parts(split)
    rows = dataset.spool_rows
    if shared := sum(len(dataset.texts.sharing_text(rows[fold.test], rows[fold.train])) for fold in folds):
        context.warn(f"Identical texts are on both sides of the split, for {shared:,} of the test units.")
    return dataset


def dataset_from_reading(reading: Reading, controls: tuple[str, ...], context: Context) -> Dataset:
    """Before any split: everyone is tested, and nobody trains."""
    card, corpus, table = reading.card, reading.corpus, reading.analysed
    with reading.explained():
        y, classes, ordered = _labels(
            table["outcome"], card, card.classes or _present(corpus.classes, table["outcome"])
        )
    nobody = np.zeros(0, int)
    tested = Fold(train=nobody, validation=nobody, test=np.arange(len(y)), inner=nobody)
    dataset = Dataset(
        card=card,
        corpus=corpus,
        table=table.drop(columns=["outcome", "split", "fold"], errors="ignore").reset_index(drop=True),
        covariates=reading.covariates.loc[table.index].reset_index(drop=True),
        y=y,
        classes=classes,
        ordered=ordered,
        texts=reading.texts,
        flow=reading.flow,
        folds=[tested],
        everyone=replace(tested, train=tested.test, test=nobody, inner=np.zeros(len(y), int)),
        further_splits=[],
    )
    warn_of_codes({card.outcome: y}, dataset.units(), controls, card, context)
    if "source" in table and table["source"].nunique() == 1 and not card.only_source:
        context.warn("All labels have a single source, so sources cannot be compared.")
    return dataset


def _refuse_unlabelled_tests(reading: Reading) -> None:
    table = reading.table
    if "split" in table:
        tested = table["split"].fillna("").map(str).str.casefold().map(PARTS) == "test"
        if tested.any() and table["outcome"][tested].isna().all():
            raise UserError(
                f"None of the {tested.sum():,} test rows has a {reading.card.outcome}, so nothing can be tested. "
                "To score them, run without --split-column and with --save-model DIR, then use `bench predict DIR`."
            )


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
        raise UserError(f"Some classes differ only in case: {list_names(map(shown, classes))}. Spell each one way.")
    if strangers := [name for name in found if name.casefold() not in codes]:
        raise UserError(f"The class {shown(strangers[0])} is not one of the task's: {list_names(classes)}.")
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
