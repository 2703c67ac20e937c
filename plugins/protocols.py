"""What the fine-tuned head needs of an encoder, and what influence needs of a model. None of it is public."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import NDArray
from torch import Tensor, nn

from harness import Model, Training, Units


class Batch(NamedTuple):
    states: Tensor
    """The frozen layers' output, `[text, token, width]`, padded on the right with zeros."""
    lengths: Tensor


class SplitModel(Protocol):
    """An encoder cut into a frozen bottom and a trainable top."""

    def states(self, texts: Sequence[str]) -> Iterator[tuple[int, NDArray[Any], bool]]:
        """In any order: a text's index, its states `[token, width]`, and whether it was cut at the window."""

    def top(self) -> nn.Module:
        """A fresh copy of the top blocks: a `Batch`'s fields -> the classification token's state."""


class Splittable(Protocol):
    """What an encoder that provides `token-states` has."""

    def _split(self, blocks: int) -> SplitModel: ...

    def shape(self) -> tuple[int, int]: ...


class Examples(Protocol):
    def __len__(self) -> int: ...

    def batch(self, rows: NDArray[Any]) -> Batch: ...


class Retrainable(Protocol):
    def without(self, training: Training, dropped: NDArray[Any]) -> Model:
        """This model trained again, with the same seed and choices, as if those training units were absent."""


@runtime_checkable
class Differentiable(Retrainable, Protocol):
    """A classifier that provides `influence`."""

    @property
    def classifier(self) -> nn.Module:
        """A `Batch`'s fields -> logits, in evaluation mode. Only trained parameters require gradients."""

    def examples(self, units: Units) -> Examples: ...


@runtime_checkable
class LeavesOneOut(Retrainable, Protocol):
    """A regression that provides `influence`."""

    def leave_one_out(self, training: Training, units: Units) -> tuple[NDArray[Any], NDArray[Any]]:
        """How predictions move without each training unit: those for `units`, `[unit, training]`, and its own."""
