"""A baseline head that reads no text, and predicts the same for everyone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import Head, Model, Options, Training, Units


@dataclass(frozen=True)
class ConstantModel(Model):
    """Predicts `value` for every unit. It is one score, or a probability for each class."""

    value: np.ndarray

    def predict(self, units: Units) -> np.ndarray:
        return np.repeat(self.value[None], len(units), axis=0)

    def save(self) -> Mapping[str, Any]:
        return {"value": self.value}


class Mean(Head[Options]):
    """Learns the mean of the training scores, or each class's share of the training units."""

    def fit(self, training: Training) -> Model:
        targets = np.eye(len(training.classes))[training.y] if training.classes else training.y
        return ConstantModel(np.asarray(targets.mean(axis=0)))

    def promises_reduction(self) -> bool:
        return True

    def reduce(self, training: Training, model: Model) -> Model:
        """Return the model as it is, since a mean holds nothing more to leave out."""
        return model

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return ConstantModel(saved["value"])
