"""Checks that a faster way of running a model gives the same states as the plain way."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

# In float32, no token's state in any layer may be off by more than this share of its vector's norm.
FLOAT32_TOLERANCE = 1e-4
# In the model's own number type, all the states together may be off by this many rounding errors.
ROUNDING_ERRORS = 4

ComputeStates = Callable[[], Tensor]
"""A function that runs a model on a fixed input, and returns its states with their width as the last axis."""


class Probe:
    """The states that the plain way gives, in the model's own number type and in float32.

    Rounding alone moves a deep model's bfloat16 states by about a percent, which can hide a real error of 10% in one
    of its parts. In float32, rounding is too small to hide one.
    """

    def __init__(self, plain: ComputeStates, dtype: torch.dtype) -> None:
        self._rounded, self._precise = plain().float(), _in_float32(plain)
        self._tolerance = max(ROUNDING_ERRORS * torch.finfo(dtype).eps, FLOAT32_TOLERANCE)

    def agrees_with(self, faster: ComputeStates) -> bool:
        """Say whether the faster way runs, and gives the same states in both number types."""
        try:
            rounded_error = (faster().float() - self._rounded).norm()
            token_errors = (_in_float32(faster) - self._precise).norm(dim=-1)
            return bool(
                rounded_error <= self._tolerance * self._rounded.norm()
                and (token_errors <= FLOAT32_TOLERANCE * self._precise.norm(dim=-1)).all()
            )
        except (RuntimeError, TypeError, ValueError, AttributeError):
            return False


def _in_float32(compute: ComputeStates) -> Tensor:
    """Run a model as if its weights were float32."""
    with _Float32Operations():
        return compute()


class _Float32Operations(TorchFunctionMode):
    """Converts each operation's bfloat16 arguments as it is called, so that the model needs no float32 copy."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return func(*_widened(args), **{name: _widened(value) for name, value in (kwargs or {}).items()})


def _widened(value: Any) -> Any:
    """Return `value` with float32 in place of any bfloat16 tensor, also within lists and tuples."""
    if type(value) in (list, tuple):
        return type(value)(map(_widened, value))
    return value.float() if isinstance(value, Tensor) and value.dtype == torch.bfloat16 else value
