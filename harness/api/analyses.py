"""The base classes of plugins that report findings: analyses, comparisons, descriptions and studies."""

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
    """The base class of plugins that compute metrics, tables or figures from one run's held-out predictions."""

    def check(self, units: Units) -> None:
        """Refuse a corpus that cannot be analysed. This is called before any model loads, and is optional.

        Args:
            units: All the people or posts of the run.

        Raises:
            UserError: The units lack something that the analysis needs, such as a covariate.
        """

    def check_outcome(self, y: NDArray[Any], classes: tuple[str, ...]) -> None:
        """Refuse an outcome that cannot be analysed. This is called before any model loads, and is optional.

        Args:
            y: Each unit's score, or its index into `classes`.
            classes: The names of the classes, or an empty tuple for scores.

        Raises:
            UserError: The analysis does not suit this outcome.
        """

    @abstractmethod
    def analyse(self, run: Run) -> Findings:
        """Analyse a run whose predictions have been made.

        Args:
            run: The predictions, the true labels and the fitted models.

        Returns:
            What is to be added to the run's record and report.
        """


class Comparison(Component[OptionsT], ABC):
    """The base class of plugins that test runs against a reference run. The card must list "comparison" in `needs`."""

    @abstractmethod
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        """Compare several runs' stored predictions.

        Args:
            predictions: Each run's DataFrame of predictions, by the run's label. All have the same units in the same
                order. The first run is the reference.

        Returns:
            Findings whose `differences` hold a `Difference` for each run but the first.
        """


class Description(Component[OptionsT], ABC):
    """The base class of plugins that describe a corpus without fitting a model, for `bench words`.

    The card must list "description" in `needs`.
    """

    @abstractmethod
    def describe(
        self, units: Units, y: NDArray[Any], classes: tuple[str, ...], controls: Sequence[str], seed: int
    ) -> Findings:
        """Describe how a corpus's language relates to its outcome.

        Args:
            units: All the people or posts. The corpus is not split.
            y: Each unit's score, or its index into `classes`.
            classes: The names of the classes, or an empty tuple for scores.
            controls: The names of the covariates to control for.
            seed: The seed for all that is random.

        Returns:
            The findings. Each frame of their `per_unit` becomes a CSV file of its name.
        """


class Study(Component[OptionsT], ABC):
    """The base class of plugins that answer one question with several runs, for `bench study`.

    Attributes:
        default_task: The task to use when the user names no corpus. A subclass may set it.
    """

    default_task: str | None = None

    @abstractmethod
    def conduct(self, run: Callable[..., Any], compare: Callable[..., Findings], encoders: Sequence[str]) -> Findings:
        """Make the study's runs, and report what they show.

        Args:
            run: `run(**arguments)` is `harness.run` on the user's corpus. It returns a `Result`, and reuses finished
                runs. It must be called at least once.
            compare: `compare({label: result})` is `harness.compare`.
            encoders: The encoders that the user named. There may be none.

        Returns:
            The findings. Their question, answer, tables, figures and notes are kept.
        """
