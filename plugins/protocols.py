"""The private interfaces between built-in plugins.

The `finetune` head needs an encoder that is `Splittable`. The `influence` analysis needs a fitted model that is
`Differentiable` or `LeavesOneOut`. None of these is public, so any of them may change.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from torch import Tensor, nn

from harness import Model, Training, Units


class Batch(NamedTuple):
    """The input of the trainable top blocks, for several texts.

    Attributes:
        states: The frozen layers' output, `[text, token, width]`, padded on the right with zeros.
        lengths: The number of tokens in each text, without the padding.
    """

    states: Tensor
    lengths: Tensor


class SplitModel(Protocol):
    """A transformer that is divided into frozen bottom layers and trainable top blocks."""

    def states(self, texts: Sequence[str]) -> Iterator[tuple[int, np.ndarray, bool]]:
        """Run the frozen layers, and yield a triple for each text, in any order.

        The triple holds the text's index, its states `[token, width]`, and whether the text was cut short because
        it did not fit in the model's window.
        """

    def top(self) -> nn.Module:
        """Return a new copy of the top blocks, which maps `(states, lengths)` to the classification token's state."""


class Splittable(Protocol):
    """An encoder whose card provides "token-states", so that its top blocks can be fine-tuned."""

    def _split(self, blocks: int) -> SplitModel:
        """Divide the model so that its last `blocks` blocks are trainable."""


class Examples(Protocol):
    """A list of texts whose frozen layers' output is ready to be given to a classifier."""

    def __len__(self) -> int: ...

    def batch(self, rows: np.ndarray) -> Batch:
        """Return the texts at these positions as one batch."""


class Retrainable(Protocol):
    """A fitted model that can be fitted again without some of its training units."""

    def without(self, training: Training, dropped: np.ndarray) -> Model:
        """Train again with the same seed and choices, as if the units that the mask `dropped` marks were absent."""


@runtime_checkable
class Differentiable(Retrainable, Protocol):
    """A fitted classifier whose gradients can be used to estimate each training unit's influence."""

    @property
    def classifier(self) -> nn.Module:
        """The network in evaluation mode. It maps `(states, lengths)` to logits.

        Only the parameters that were trained require gradients.
        """

    def examples(self, units: Units) -> Examples:
        """Return the classifier's input for these units."""


@runtime_checkable
class LeavesOneOut(Retrainable, Protocol):
    """A fitted regression that can compute each training unit's influence without being fitted again."""

    def leave_one_out(self, training: Training) -> tuple[Callable[[Units], np.ndarray], np.ndarray]:
        """Return how predictions change when each training unit in turn is left out.

        The function gives the changes in the predictions for any units, as `[unit, training unit]`, so that a caller
        can ask for a few units at a time. The array has the change in the prediction for the unit that is left out.
        """
