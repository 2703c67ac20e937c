"""Trains the top blocks and a classifier, and keeps the epoch with the best validation macro-F1."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from harness import Context, Head, Model, Training, Units, UserError

from ...classes import balanced_weights, confusion, macro_f1
from ...protocols import SplitModel, Splittable
from ..options import FinetuneOptions
from .states import StoredExamples, TokenStates

DROPOUT = 0.1
INITIAL_SPREAD = 0.02


class Classifier(nn.Module):
    """RoBERTa's kind of head on the top blocks."""

    def __init__(self, top: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.top, self.dropout = top, nn.Dropout(DROPOUT)
        self.dense, self.output = nn.Linear(width, width), nn.Linear(width, classes)
        self.one_row_per_text = getattr(top, "one_row_per_text", False)
        for layer in (self.dense, self.output):
            nn.init.normal_(layer.weight, std=INITIAL_SPREAD)
            nn.init.zeros_(layer.bias)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        hidden = self.dense(self.dropout(self.top(states, lengths))).tanh()
        return torch.as_tensor(self.output(self.dropout(hidden)))


@dataclass(frozen=True)
class Trainer:
    """Shared by every fold and refit of the run, as are the frozen layers' states."""

    options: FinetuneOptions
    context: Context
    split: SplitModel
    states: TokenStates
    width: int

    def epochs(self, training: Training, weights: NDArray[Any]) -> Iterator[Classifier]:
        """The classifier after each epoch. A zero weight leaves batches and dropout just as they were."""
        options, device, examples = self.options, self.context.device, self.states.of(training.units)
        top = self.split.top()
        torch.manual_seed(training.seed)
        order = np.random.default_rng(training.seed)
        classifier = Classifier(top, self.width, len(training.classes)).to(device)
        trained = list(_trained(classifier).values())
        optimiser = torch.optim.Adam(trained, options.learning_rate, weight_decay=options.weight_decay, fused=True)
        labels = torch.tensor(training.y, device=device)
        scales = torch.tensor(weights, dtype=torch.float32, device=device)
        while True:
            classifier.train()
            for rows in _batches(order.permutation(len(examples)), options.batch_size):
                losses = cross_entropy(classifier(*examples.batch(rows)), labels[rows], reduction="none")
                loss = (losses * scales[rows]).mean()
                if not loss.isfinite():
                    raise UserError("Fine-tuning diverged. Lower finetune.learning_rate.")
                loss.backward()
                optimiser.step()
                optimiser.zero_grad()
            self.context.advance()
            yield classifier.eval()

    def probabilities(self, classifier: Classifier, examples: StoredExamples) -> NDArray[Any]:
        by_length = np.argsort([place.length for place in examples.places], kind="stable")
        with torch.no_grad():
            logits = [classifier(*examples.batch(rows)) for rows in _batches(by_length, self.options.batch_size)]
        return torch.cat(logits).cpu().double().softmax(1).numpy()[np.argsort(by_length)]


def _batches(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@dataclass
class Finetuned(Model):
    trainer: Trainer
    classifier: Classifier
    epoch: int
    history: list[float]
    cut_texts: dict[str, int]

    def examples(self, units: Units) -> StoredExamples:
        return self.trainer.states.of(units)

    def predict(self, units: Units) -> NDArray[Any]:
        examples = self.examples(units)
        self.cut_texts["test"] = examples.cut
        return self.trainer.probabilities(self.classifier, examples)

    def summary(self) -> Mapping[str, Any]:
        return {"epoch": self.epoch, "cut_texts": sum(self.cut_texts.values()), "validation_macro_f1": self.history}

    def save(self) -> Mapping[str, Any]:
        trained = {name: weight.detach().cpu().numpy() for name, weight in _trained(self.classifier).items()}
        return {"classes": self.classifier.output.out_features, **trained}

    def profile(self, units: Units) -> NDArray[Any]:
        return self.examples(units).means()

    def without(self, training: Training, dropped: NDArray[Any]) -> "Finetuned":
        epochs = self.trainer.epochs(training, balanced_weights(training.y) * ~dropped)
        with self.trainer.context.progress("Retraining", self.epoch):
            return replace(self, classifier=next(islice(epochs, self.epoch - 1, None)))


def _trained(classifier: Classifier) -> dict[str, nn.Parameter]:
    return {name: weight for name, weight in classifier.named_parameters() if weight.requires_grad}


class Restored(Model):
    """The saved weights go onto the encoder's own top blocks, when the first units bring that encoder."""

    def __init__(self, trainer_for: Callable[[Units], Trainer], saved: Mapping[str, Any]) -> None:
        self._trainer_for, self._saved = trainer_for, saved
        self._classifier: Classifier | None = None

    def predict(self, units: Units) -> NDArray[Any]:
        trainer = self._trainer_for(units)
        if self._classifier is None:
            classifier = Classifier(trainer.split.top(), trainer.width, self._saved["classes"])
            if _trained(classifier).keys() != self._saved.keys() - {"classes"}:
                raise UserError("The saved weights do not fit this encoder's top blocks. Has transformers changed?")
            classifier.load_state_dict({name: torch.tensor(self._saved[name]) for name in _trained(classifier)}, False)
            self._classifier = classifier.to(trainer.context.device).eval()
        return trainer.probabilities(self._classifier, trainer.states.of(units))

    def profile(self, units: Units) -> NDArray[Any]:
        return self._trainer_for(units).states.of(units).means()


class Finetune(Head[FinetuneOptions]):
    _trainer: Trainer | None = None

    def fit(self, training: Training) -> Model:
        assert training.validation is not None
        assert training.validation_y is not None
        trainer = self._trainer_for(training.units)
        cut_texts = {"train": trainer.states.of(training.units).cut}
        validation = trainer.states.of(training.validation)
        cut_texts["validation"] = validation.cut
        history: list[float] = []
        with self.context.progress("Fine-tuning", self.options.epochs):
            for classifier in islice(trainer.epochs(training, balanced_weights(training.y)), self.options.epochs):
                predicted = trainer.probabilities(classifier, validation).argmax(axis=1)
                score = float(macro_f1(confusion(training.validation_y, predicted, len(training.classes))))
                if score > max(history, default=-1):
                    best, epoch = copy.deepcopy(classifier), len(history) + 1
                history.append(score)
        return Finetuned(trainer, best, epoch, history, cut_texts)

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return Restored(self._trainer_for, saved)

    def _trainer_for(self, units: Units) -> Trainer:
        self._trainer = self._trainer or self._new_trainer(units)
        return self._trainer

    def _new_trainer(self, units: Units) -> Trainer:
        encoder = cast(Splittable, units.encoder)
        split, (_, width) = encoder._split(self.options.blocks), encoder.shape()
        split.top()  # refuses a model that cannot be cut, before the long pass
        states = TokenStates(split, width, self.options.memory_mb * 10**6, self.context)
        return Trainer(self.options, self.context, split, states, width)
