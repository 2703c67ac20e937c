"""Loads the corpus of an open board as the release that made its entries read it.

Releases 0.1 and 0.2 refused less, and did not keep people with the same texts together. Their entries are still true
of the corpus as they read it, and `BoardScorer` compares what is loaded here with the board's hashes.
"""

from contextlib import suppress

from ..api.context import Context
from ..api.corpora import CorpusCard
from ..base.errors import InDoubt, UserError
from ..corpus.dataset import Dataset, load_dataset
from .entry import Board


def dataset_of_board(board: Board, card: CorpusCard, context: Context) -> Dataset:
    """Load and split a board's corpus as it is done today or, if that gives another split, as it was done before."""
    with suppress(UserError):
        dataset = load_dataset(card, controls=(), with_validation=False, context=context)
        if not dataset.copies or dataset.split_hash() == board.split_hash:
            return dataset
    return _load_as_it_is(card.model_copy(update={"copies": "separate"}), context)


def _load_as_it_is(card: CorpusCard, context: Context) -> Dataset:
    """Load a corpus. If it is refused as doubtful, set the card's fields that accept it, and load it again."""
    try:
        return load_dataset(card, controls=(), with_validation=False, context=context)
    except InDoubt as doubt:
        settled = card.model_copy(update=doubt.as_it_is)
        if all(getattr(card, field) == getattr(settled, field) for field in doubt.as_it_is):
            raise
        return _load_as_it_is(settled, context)
