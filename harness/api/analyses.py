"""The contracts of what judges predictions: analyses, comparisons and studies."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .component import Component, OptionsT
from .findings import Findings

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .runs import Run
    from .units import Units


class Analysis(Component[OptionsT], ABC):
    def check(self, units: Units) -> None:
        """Raise `UserError` if these units cannot be analysed. Called before any model loads."""

    def check_outcome(self, y: NDArray[Any], classes: tuple[str, ...]) -> None:
        """Likewise, for their scores or their indices into `classes`."""

    @abstractmethod
    def analyse(self, run: Run) -> Findings: ...


class Comparison(Component[OptionsT], ABC):
    """An analysis of several runs' stored predictions. Its card needs `comparison`."""

    @abstractmethod
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        """Each run's label -> its predictions frame, row for row the same units. The first is the reference.

        The findings must hold a `Difference` for each other run.
        """


class Description(Component[OptionsT], ABC):
    """An analysis of a corpus itself, with no model, for `bench words`. Its card needs `description`."""

    @abstractmethod
    def describe(
        self, units: Units, y: NDArray[Any], classes: tuple[str, ...], controls: Sequence[str], seed: int
    ) -> Findings:
        """Each frame of the findings' `per_unit` becomes a CSV file of its name."""


class Study(Component[OptionsT], ABC):
    default_task: str | None = None

    @abstractmethod
    def conduct(self, run: Callable[..., Any], compare: Callable[..., Findings], encoders: Sequence[str]) -> Findings:
        """`run(**arguments)` is `harness.run` on the user's corpus: it gives a `Result`, and reuses finished runs.

        `compare({label: result})` is `harness.compare`. `encoders` are the user's, and may be none.
        """
