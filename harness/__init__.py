"""personbench: predict something about a person from their texts, and measure how well it went.

The names in `__all__` and `harness.testing` are the public surface. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .context import Context
from .contracts import Analysis, Comparison, Encoder, Head, Model, Scorer, Selection, Strategy, Study, Training
from .errors import UserError
from .findings import Figure, Findings, Metric, Series, Table, Trial
from .options import Options
from .plugin import Plugin, hookimpl

if TYPE_CHECKING:
    from .corpus.base import Corpus
    from .corpus.cards import CorpusCard
    from .corpus.downloads import download
    from .corpus.folds import Fold, deal
    from .corpus.tables import read_table
    from .fitting import Fit, Run
    from .results import Result
    from .runner import run
    from .units import Units

__all__ = [
    "Analysis",
    "Comparison",
    "Context",
    "Corpus",
    "CorpusCard",
    "Encoder",
    "Figure",
    "Findings",
    "Fit",
    "Fold",
    "Head",
    "Metric",
    "Model",
    "Options",
    "Plugin",
    "Result",
    "Run",
    "Scorer",
    "Selection",
    "Series",
    "Strategy",
    "Study",
    "Table",
    "Training",
    "Trial",
    "Units",
    "UserError",
    "deal",
    "download",
    "hookimpl",
    "read_table",
    "run",
]

# These bring pandas with them, which `bench list` cannot afford.
_LAZY = {
    "Corpus": "corpus.base",
    "CorpusCard": "corpus.cards",
    "Fit": "fitting",
    "Fold": "corpus.folds",
    "Result": "results",
    "Run": "fitting",
    "Units": "units",
    "deal": "corpus.folds",
    "download": "corpus.downloads",
    "read_table": "corpus.tables",
    "run": "runner",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'harness' has no attribute {name!r}")
        return getattr(import_module(f".{_LAZY[name]}", __name__), name)
