"""What a loader returns."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass

import pandas as pd


@dataclass(frozen=True)
class Corpus:
    units: pd.DataFrame
    """A row a unit: `id` (text) and `outcome` (floats, or text for classes; missing is allowed).

    Optionally `author`, `source`, `split` and `fold`, all text.
    """
    messages: Callable[[], Iterable[tuple[str, str]]]
    """Streams `(unit id, text)` in any order. It can be called again."""
    _: KW_ONLY
    covariates: pd.DataFrame | None = None
    """Row for row with `units`."""
    credit: str = ""
    licence: str = ""
    cronbach_alpha: float | None = None
