"""Who trains and who is tested. One author's units always stay together."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.corpora import MAX_FOLDS, CorpusCard
from ..api.runs import Fold
from ..base.errors import UserError, list_names
from .tables import values
from .tables.cells import shown

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
VALIDATION_ONE_IN = 5


def deal(authors: Sequence[str], hands: int, *, seed: int | None, classes: Sequence[Any] | None = None) -> NDArray[Any]:
    """Sort authors by class, then by a hash of `seed` and their id (by id if it is None), and deal them round."""
    table = pd.DataFrame({"author": authors, "class": 0 if classes is None else classes})
    people = table.groupby(["author", "class"]).size().sort_values(ascending=False, kind="stable").reset_index()
    people = people.drop_duplicates("author")
    people["order"] = [
        author if seed is None else hashlib.sha256(f"{seed}:{author}".encode()).hexdigest()
        for author in people["author"]
    ]
    seats = pd.Index(people.sort_values(["class", "order"])["author"])
    return np.asarray(seats.get_indexer(pd.Index(table["author"])) % hands)


class Splitter:
    def __init__(self, table: pd.DataFrame, y: NDArray[Any], classes: tuple[str, ...], card: CorpusCard) -> None:
        self._table, self._y, self._classes, self._card = table, y, classes, card
        self._authors = table["author"].to_numpy()
        self._all = np.arange(len(table))

    def folds(self, *, with_validation: bool) -> list[Fold]:
        return [self._fold(*parts, with_validation) for parts in self._outer()]

    def reseeded(self, offset: int) -> "Splitter":
        if "split" in self._table:
            raise UserError(
                "--splits deals people anew, and this corpus has a split of its own. Leave one of them out."
            )
        card = self._card.model_copy(update={"split_seed": self._card.split_seed + offset, "split_order": "hash"})
        return Splitter(self._table, self._y, self._classes, card)

    def everyone(self, *, with_validation: bool) -> Fold:
        nobody = self._all[:0]
        train, validation = self._carved(self._all) if with_validation else (self._all, nobody)
        return Fold(train=train, validation=validation, test=nobody, inner=self._deal(train, self._card.inner_folds))

    def _carved(self, train: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        held = self._deal(train, VALIDATION_ONE_IN) == 0
        return train[~held], train[held]

    def _deal(self, rows: NDArray[Any], hands: int, *, by_class: bool = True) -> NDArray[Any]:
        seed = self._card.split_seed if self._card.split_order == "hash" else None
        classes = self._y[rows].tolist() if self._classes and by_class else None
        return deal(self._authors[rows].tolist(), hands, seed=seed, classes=classes)

    def _outer(self) -> list[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
        people, size = len(set(self._authors)), self._card.test_size
        if "split" in self._table:
            cells = self._column("split", self._all)
            if not cells.str.fullmatch(r"-?\d+").all():
                return [self._named_parts(cells)]
            hands = self._numbered(cells, "split")
        elif size:
            if people < size + self._card.inner_folds:
                raise UserError(
                    f"{people} people are too few for a test split of {size}. Pass --set corpus.test_size=N."
                )
            tested = self._deal(self._all, people, by_class=False) < size
            return [(self._all[~tested], self._all[:0], self._all[tested])]
        else:
            if people < self._card.outer_folds:
                raise UserError(f"{people} people are too few for {self._card.outer_folds} folds. Add people.")
            hands = self._deal(self._all, self._card.outer_folds)
        return [(self._all[hands != k], self._all[:0], self._all[hands == k]) for k in range(hands.max() + 1)]

    def _column(self, role: str, rows: NDArray[Any]) -> pd.Series:
        cells = values.labels(self._table[role].iloc[rows].fillna("").map(str).map(str.casefold))
        if cells.isna().any():
            who = self._authors[rows][cells.isna().to_numpy()][0]
            raise UserError(f"{shown(who)} has no value in the {role} column. Fill it in.")
        if role == "split":
            cells = cells.map(lambda cell: PARTS.get(cell, cell))
        places = cells.groupby(self._authors[rows]).unique()
        for author, found in places[places.map(len) > 1].items():
            raise UserError(
                f"{shown(author)} is on both sides in the {role} column ({list_names(map(shown, found))}). "
                "Keep each person in one."
            )
        return cells

    def _named_parts(self, cells: pd.Series) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        found = set(cells)
        if not {"train", "test"} <= found <= {"train", "validation", "test"}:
            raise UserError(
                f"The split column holds {list_names(map(shown, sorted(found)))}. It must hold train and test "
                "(and perhaps validation), or else fold numbers."
            )
        train, validation, test = (self._all[(cells == part).to_numpy()] for part in ("train", "validation", "test"))
        return train, validation, test

    @staticmethod
    def _numbered(cells: pd.Series, role: str) -> NDArray[Any]:
        codes, names = pd.factorize(cells.str.zfill(12), sort=True)
        if not 2 <= len(names) <= MAX_FOLDS:
            raise UserError(f"The {role} column makes {len(names)} folds. It must make 2 to {MAX_FOLDS}.")
        return np.asarray(codes)

    def _fold(self, train: NDArray[Any], validation: NDArray[Any], test: NDArray[Any], carve: bool) -> Fold:
        if carve and not len(validation):
            train, validation = self._carved(train)
        if "fold" in self._table:
            inner = self._numbered(self._column("fold", train), "fold")
        elif (people := len(set(self._authors[train]))) < self._card.inner_folds:
            raise UserError(
                f"{people} training people are too few for {self._card.inner_folds} inner folds. "
                "Add people, or pass --set corpus.inner_folds=N."
            )
        else:
            inner = self._deal(train, self._card.inner_folds)
        return Fold(train=train, validation=validation, test=test, inner=inner)
