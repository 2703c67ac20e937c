"""The classes that plugins extend, and the values that pass between them."""

from __future__ import annotations

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .context import Context
from .findings import Findings, Trial
from .options import Options

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .fitting import Run
    from .results import Result
    from .units import Units

OptionsT = TypeVar("OptionsT", bound=Options)


class Component(Generic[OptionsT]):
    """Building a plugin must be cheap: load models when they are first used."""

    def __init__(self, options: OptionsT, context: Context) -> None:
        self.options = options
        self.context = context


class Encoder(Component[OptionsT], ABC):
    @abstractmethod
    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        """Each unit's messages -> `[unit, layer, width]`, where layer 0 is the input embedding."""

    def fingerprint(self) -> Mapping[str, Any]:
        """All that decides the numbers, as JSON. Stored features are reused while it stays the same."""
        source = Path(inspect.getfile(type(self))).read_bytes()
        return {"options": self.options.model_dump(mode="json"), "source": hashlib.sha256(source).hexdigest()}

    def shape(self) -> tuple[int, int]:
        """`(layers, width)`, layer 0 included. Override it if you can tell without loading the model."""
        _, layers, width = self.encode([["shape"]]).shape
        return layers, width

    def describe(self) -> Mapping[str, Any]:
        """Facts for the record. Leaderboards show `revision` and `parameters`."""
        return {}

    def count_tokens(self, messages: Sequence[str]) -> int:
        return sum(len(message.split()) for message in messages)


@dataclass(frozen=True, kw_only=True)
class Training:
    """All that a head may learn from. Test units and their labels are never here."""

    units: Units
    y: NDArray[Any]
    """Scores, or indices into `classes`."""
    folds: NDArray[Any]
    """Each unit's inner fold, counted from 0."""
    classes: tuple[str, ...] = ()
    layers: tuple[int, ...] = ()
    validation: Units | None = None
    validation_y: NDArray[Any] | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Scorer:
    losses: Callable[[Sequence[Sequence[int]]], NDArray[Any]]
    """Sets of layers -> cross-validated losses `[set, training unit]`."""
    folds: NDArray[Any]


@dataclass(frozen=True)
class Selection:
    layers: tuple[int, ...]
    trace: Sequence[Trial] = ()


class Strategy(Component[OptionsT], ABC):
    @abstractmethod
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        """Choose among layers 0 to `depth`. Only a strategy that needs `scorer` may call it."""


class Model(ABC):
    @abstractmethod
    def predict(self, units: Units) -> NDArray[Any]:
        """Scores `[unit]`, or probabilities `[unit, class]`."""

    def summary(self) -> Mapping[str, Any]:
        """What training settled on, as JSON, for the record."""
        return {}


class Head(Component[OptionsT], ABC):
    @abstractmethod
    def fit(self, training: Training) -> Model: ...

    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
        """For a head that provides `scorer`: see `Scorer.losses`. Calls may share their work."""
        raise NotImplementedError(f"{type(self).__name__} provides no scorer")


class Analysis(Component[OptionsT], ABC):
    def check(self, units: Units) -> None:
        """Raise `UserError` if these units cannot be analysed. Called before any model loads."""

    @abstractmethod
    def analyse(self, run: Run) -> Findings: ...


class Comparison(Component[OptionsT], ABC):
    """An analysis of several runs' stored predictions. Its card needs `comparison`."""

    @abstractmethod
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        """Each run's label -> its predictions frame, row for row the same units. The first is the reference.

        The first table has a row for each other run, with at least the columns `p` and `Holm p`.
        """


class Study(Component[OptionsT], ABC):
    default_task: str | None = None

    @abstractmethod
    def conduct(
        self, run: Callable[..., Result], compare: Callable[..., Findings], encoders: Sequence[str]
    ) -> Findings:
        """`run(**arguments)` is `harness.run` on the user's corpus, and reuses finished runs.

        `compare({label: result})` is `bench compare`. `encoders` are the user's, and may be none.
        """
