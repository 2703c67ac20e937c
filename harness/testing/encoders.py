"""What the feature store relies on: a unit's vector depends on its own texts alone."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..context import Quiet
from ..options import Options
from ..registry import Entry
from .samples import AWKWARD, PEOPLE, require, require_same


def encoder_checks(entry: Entry, options: Options) -> dict[str, Callable[[], object]]:
    # On the CPU, because half precision would blur the comparisons.
    encoder, twin = (entry.build(options, Quiet("cpu")) for _ in range(2))
    fingerprint = encoder.fingerprint()

    def encode(units: list[list[str]]) -> NDArray[Any]:
        return np.array(encoder.encode(units))

    def shaped(units: list[list[str]]) -> NDArray[Any]:
        features = encode(units)
        require(features.ndim == 3, f"encode() gave the shape {features.shape}, not [unit, layer, width]")
        expected = (len(units), *encoder.shape())
        require(features.shape == expected, f"encode() gave the shape {features.shape}, not {expected}")
        return features

    def finite(units: list[list[str]]) -> None:
        require(np.isfinite(shaped(units)).all(), "encode() gave NaN or infinity")

    def deterministic() -> None:
        require_same(encode(PEOPLE), encode(PEOPLE), "a second call differs")
        require_same(encode(PEOPLE), twin.encode(PEOPLE), "a second instance differs")
        require(json.dumps(fingerprint) == json.dumps(twin.fingerprint()), "a second instance's fingerprint differs")

    return {
        "shape": partial(shaped, PEOPLE),
        "finite values": partial(finite, PEOPLE),
        "determinism": deterministic,
        "batching": lambda: require_same(
            encode(PEOPLE), np.concatenate([encode([unit]) for unit in PEOPLE]), "units encoded alone differ"
        ),
        "order": lambda: require_same(encode(PEOPLE), encode(PEOPLE[::-1])[::-1], "units in another order differ"),
        **{title: partial(finite, units) for title, units in AWKWARD.items()},
    }
