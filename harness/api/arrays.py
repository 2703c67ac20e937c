"""Checks the arrays that plugins return, and says what is wrong with them."""

from typing import Any

import numpy as np

from ..base.errors import WrongResult


def checked_numbers(given: Any, shape: tuple[int | str, ...], source: str, dtype: type = np.float64) -> np.ndarray:
    """Convert what a plugin returned to an array of finite numbers of the right shape.

    Args:
        given: What the plugin returned.
        shape: The size of each axis. A word in place of a number, such as "width", allows any size.
        source: The method that returned it, for messages, such as "The head mine's predict()".
        dtype: The type to convert the numbers to.

    Raises:
        WrongResult: It is not such an array.
    """
    if given is None:
        raise WrongResult(f"{source} returned None, not an array.")
    try:
        with np.errstate(over="ignore"):
            array: np.ndarray = np.asarray(given, dtype)
    except (TypeError, ValueError, RuntimeError):
        raise WrongResult(f"{source} returned a {type(given).__name__} that is not an array of numbers.") from None
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(found != wanted for found, wanted in sizes if not isinstance(wanted, str)):
        raise WrongResult(f"{source} gave the shape {list(array.shape)}, not [{', '.join(map(str, shape))}].")
    if np.isnan(array).any():
        raise WrongResult(f"{source} gave NaN.")
    if np.isinf(array).any():
        raise WrongResult(f"{source} gave infinity, or a number too large for {array.dtype}.")
    return array


def are_probabilities(rows: np.ndarray) -> bool:
    """Tell whether each row is non-negative and sums to 1. The tolerances allow for a softmax in half precision."""
    return bool((rows >= -1e-6).all() and np.allclose(rows.sum(axis=1), 1, atol=0.02))
