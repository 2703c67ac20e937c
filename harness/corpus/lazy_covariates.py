"""Reads each covariate of a corpus when it is first asked for, so that a column which nobody uses never matters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..api.corpora import Corpus, CorpusCard
from ..base.errors import UserError
from ..base.names import column_key
from .tables import values
from .tables.cells import as_text
from .tables.table_corpus import CovariateSource, TableCorpus

# Unless the corpus has a covariate of this name, it is the number of words that each unit wrote.
WORDS = "words"


def is_named_words(name: str) -> bool:
    """Tell whether a covariate's name is `WORDS`, in any spelling."""
    return column_key(name) == WORDS


class LazyCovariates:
    """The covariates of all the units that were read, in the corpus's order. It is indexed as a DataFrame is.

    Attributes:
        source: Where the cells come from.
        columns: The names of the covariates.
        counts_words: Whether `WORDS` is the length of each unit's text, and no column of the corpus.
        asked: The covariates that have been asked for so far, by name.
    """

    def __init__(self, corpus: Corpus, card: CorpusCard, words: np.ndarray, count_words: bool | None = None) -> None:
        """Read nothing yet. `words` has each unit's number of words, and `count_words` overrides `counts_words`."""
        self.source = corpus.covariate_source if isinstance(corpus, TableCorpus) else _loaded_source(corpus)
        self._card, self._words = card, words
        names = self.source.names
        self.counts_words = not any(map(is_named_words, names)) if count_words is None else count_words
        self.columns = [*(name for name in names if not is_named_words(name)), WORDS] if self.counts_words else names
        self.asked: dict[str, pd.Series] = {}

    def __getitem__(self, names: list[str]) -> pd.DataFrame:
        """Return these of the `columns`, each as floats if all its cells are numbers, or else as categories."""
        if self.counts_words and WORDS in names:
            self.asked[WORDS] = pd.Series(self._words, dtype=float)
        if unread := [name for name in dict.fromkeys(names) if name not in self.asked]:
            for name, cells in zip(unread, self.source.read(unread), strict=True):
                self.asked[name] = values.with_codes_missing(pd.Series(self._typed(cells)), name, self._card.missing)
        return pd.DataFrame({name: self.asked[name] for name in names}, pd.RangeIndex(len(self._words)), copy=False)

    def is_word_count(self, name: str) -> bool:
        """Tell whether a covariate's name stands for the length of each unit's text."""
        return self.counts_words and is_named_words(name)

    def _typed(self, cells: pd.Series) -> np.ndarray:
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float, na_value=np.nan)
        return values.covariate([as_text(cell) for cell in cells.to_numpy(object, na_value="")], self._card.decimal)


def _loaded_source(corpus: Corpus) -> CovariateSource:
    """Wrap the covariates that a task's loader returned."""
    frame = pd.DataFrame() if corpus.covariates is None else corpus.covariates.rename(columns=str)

    def read(names: Sequence[str]) -> list[pd.Series]:
        for name in names:
            if list(frame.columns).count(name) > 1:
                raise UserError(f"The corpus has several covariates called {name!r}. Rename all but one.")
        return [frame[name] for name in names]

    return CovariateSource(list(dict.fromkeys(frame.columns)), read, frame.assign(_unit=corpus.units["id"].to_numpy()))
