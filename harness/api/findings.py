"""What analyses and studies return. All but `per_unit` goes into the record, so it holds no text or id."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..base.display import Displayed
from ..base.stored import Stored

if TYPE_CHECKING:
    import pandas as pd


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


Number = Annotated[float | None, BeforeValidator(_plain)]
Cell = Annotated[str | int | float | None, BeforeValidator(_plain)]


class Metric(Stored):
    """A figure with its 95% interval. Whatever is undefined is None."""

    label: str
    value: Number
    low: Number = None
    high: Number = None
    baseline: Number = None
    """The same figure for always predicting the training mean, or the commonest class."""
    method: str = ""
    better: Literal["higher", "lower"] | None = None
    meaning: str = ""
    """A sentence or two that reports show beside it: what it measures, and which values are good."""
    by_split: list[Number] = Field(default_factory=list)
    """With `--splits`, the harness puts each split's value here. The first is `value`."""


class Table(Stored, Displayed):
    name: str
    title: str
    columns: dict[str, str]
    """Each heading, and the format of its floats, such as `.3f`."""
    rows: list[list[Cell]]
    note: str = ""

    @model_validator(mode="after")
    def _rows_fill_the_columns(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"every row of {self.name} needs {len(self.columns)} cells")
        return self

    def to_frame(self) -> pd.DataFrame:
        """Unrounded."""
        import pandas as pd

        return pd.DataFrame(self.rows, columns=list(self.columns))


class Series(Stored):
    """Lines show `low` and `high` as a band, points as error bars. A curve has no marks, and a cloud is many dots."""

    label: str
    x: list[Cell]
    y: list[Number]
    low: list[Number] | None = None
    high: list[Number] | None = None
    style: Literal["line", "points", "bars", "reference", "curve", "cloud"] = "line"


class Figure(Stored, Displayed):
    """A figure as data, so that it can be drawn again from the record."""

    name: str
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    note: str = ""
    sideways: bool = False
    """For points of many named categories: x runs down the page."""


class Trial(Stored):
    """A set of layers that a strategy tried, and its cross-validated loss."""

    step: int
    layers: list[int]
    loss: float
    standard_error: Number = None
    p: Number = None
    """Of a paired test against the step's best, uncorrected."""
    corrected_p: Number = None
    """The same, allowing for the training units that the inner folds share."""


class Difference(Stored):
    """A run against the reference of a comparison."""

    score: Number = None
    """The run's own."""
    value: Number = None
    """That score less the reference's, with its 95% interval."""
    low: Number = None
    high: Number = None
    statistic: Number = None
    p: Number
    holm_p: Number
    """Corrected for all the runs of the comparison."""
    plain_p: Number = None
    """Without the correction for shared training sets."""
    detectable: Number = None
    """The smallest true difference that the test would find 80% of the time."""
    by_split: list[Number] = Field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Findings(Displayed):
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    notes: Sequence[str] = ()
    per_unit: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Frames with an `id` column. Each goes to a file of its own, never into the record."""
    differences: Mapping[str, Difference] = field(default_factory=dict)
    """Of a comparison, by each run's label. Where several tests are added together, the first one's stand."""
    search: Sequence[Trial] = ()
    """The layer search that these findings describe."""
    question: str = ""
    answer: str = ""
    """In plain words. A report opens with these."""

    def __add__(self, other: Findings) -> Findings:
        return Findings(
            metrics={**self.metrics, **other.metrics},
            tables=[*self.tables, *other.tables],
            figures=[*self.figures, *other.figures],
            notes=[*self.notes, *other.notes],
            per_unit={**self.per_unit, **other.per_unit},
            differences={**other.differences, **self.differences},
            search=other.search or self.search,
            question=self.question or other.question,
            answer=f"{self.answer} {other.answer}".strip(),
        )
