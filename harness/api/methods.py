"""The contracts of layer strategies and heads, and the values that pass between them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .component import Component, OptionsT
from .findings import Trial

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .units import Units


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
    authors: NDArray[Any] | None = None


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

    def save(self) -> Mapping[str, Any]:
        """For a head that provides `saving`: arrays of numbers and JSON values, by name, fit to be shared."""
        raise NotImplementedError(f"{type(self).__name__} has no save()")

    def profile(self, units: Units) -> NDArray[Any] | None:
        """Numbers `[unit, feature]` by which a saved model tells unlike texts. By default, the pooled layers."""
        return None


class Head(Component[OptionsT], ABC):
    @abstractmethod
    def fit(self, training: Training) -> Model: ...

    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
        """For a head that provides `scorer`: see `Scorer.losses`. Calls may share their work."""
        raise NotImplementedError(f"{type(self).__name__} provides no scorer")

    def check_saving(self) -> None:
        """Raise `UserError` if a model with these options must not be saved. Called before any work."""

    def restore(self, saved: Mapping[str, Any]) -> Model:
        """For a head that provides `saving`: the model again, from what its `save` gave."""
        raise NotImplementedError(f"{type(self).__name__} has no restore()")
