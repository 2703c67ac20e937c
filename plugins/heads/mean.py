"""The head that reads nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Head, Model, Options, Training, Units


@dataclass(frozen=True)
class Constant(Model):
    value: NDArray[Any]

    def predict(self, units: Units) -> NDArray[Any]:
        return np.repeat(self.value[None], len(units), axis=0)

    def save(self) -> Mapping[str, Any]:
        return {"value": self.value}


class Mean(Head[Options]):
    def fit(self, training: Training) -> Model:
        targets = np.eye(len(training.classes))[training.y] if training.classes else training.y
        return Constant(np.asarray(targets.mean(axis=0)))

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return Constant(saved["value"])
