"""What the feature store relies on: a unit's vector depends on all of its own texts, and on nothing else."""

import json
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api.arrays import checked_numbers
from ..api.context import QuietContext
from ..features.backends import LocalEncoding, Recipe
from .processes import require_same_in_new_process
from .samples import AWKWARD, PEOPLE, VARIED
from .verdicts import Checks, gap, require, require_same


def _encoding(recipe: Recipe) -> LocalEncoding:
    # On the CPU, because half precision would blur the comparisons.
    return LocalEncoding(recipe, QuietContext("cpu"))


def _encode(encoding: LocalEncoding, units: list[list[str]]) -> NDArray[Any]:
    shape = (len(units), "layers", "width")
    return np.array(checked_numbers(encoding.encode_all(units), shape, encoding.title, np.float32))


def _fresh_features(recipe: Recipe) -> NDArray[Any]:
    return _encode(_encoding(recipe), PEOPLE)


def encoder_checks(recipe: Recipe) -> Checks:
    encoding, twin = _encoding(recipe), _encoding(recipe)
    fingerprint, encode = encoding.fingerprint(), partial(_encode, encoding)
    base, singles = cache(lambda: encode(PEOPLE)), cache(lambda: encode([[text] for text in VARIED]))

    def shaped(units: list[list[str]]) -> None:
        checked_numbers(encode(units), (len(units), *encoding.shape()), encoding.title)

    def deterministic() -> None:
        require_same(base(), encode(PEOPLE), "a second call differs")
        require_same(base(), _encode(twin, PEOPLE), "a second instance differs")
        require(json.dumps(fingerprint) == json.dumps(twin.fingerprint()), "a second instance's fingerprint differs")

    def reads_text() -> None:
        features = np.concatenate([base(), singles()])
        require(features.any(), "every vector is all zeros")
        require((features != features[0]).any(), "every text gives the same vector")

    def reads_every_message() -> None:
        pairs = np.array([(first, last) for first in range(len(VARIED)) for last in range(len(VARIED))])
        both = encode([[VARIED[first], VARIED[last]] for first, last in pairs])
        if gap(singles(), singles()[::-1]):
            require(gap(both, singles()[pairs[:, 0]]), "only a person's first message is read")
            require(gap(both, singles()[pairs[:, 1]]), "only a person's last message is read")

    return {
        "shape and finite values": partial(shaped, PEOPLE),
        "determinism": deterministic,
        "a new process": lambda: require_same_in_new_process(base(), partial(_fresh_features, recipe), "the vectors"),
        "batching": lambda: require_same(
            base(), np.concatenate([encode([unit]) for unit in PEOPLE]), "units encoded alone differ"
        ),
        "order": lambda: require_same(base(), encode(PEOPLE[::-1])[::-1], "units in another order differ"),
        "reads the text": reads_text,
        "reads every message": reads_every_message,
        **{title: partial(shaped, units) for title, units in AWKWARD.items()},
    }
