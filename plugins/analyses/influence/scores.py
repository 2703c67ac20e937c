"""What the solvers take and give."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from torch import nn

from ...protocols import Examples


@dataclass(frozen=True, kw_only=True)
class Problem:
    classifier: nn.Module
    train: Examples
    train_y: NDArray[Any]
    weights: NDArray[Any]
    """Of the training loss. The test loss has none."""
    test: Examples
    test_y: NDArray[Any]
    damping: float


@dataclass(frozen=True)
class Scores:
    pairs: NDArray[Any]
    """`[test, training]`. Negative means helpful."""
    own: NDArray[Any]
    """Each training example's influence on its own loss."""
    method: str
