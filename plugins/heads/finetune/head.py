"""Trains an encoder's top blocks and a classifier, and keeps the epoch with the best macro-F1 on the validation set."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from harness import Context, Head, Model, Training, Units, UserError

from ...classes import balanced_weights, confusion, macro_f1
from ...classifier_input import Examples, in_batches
from ...memory import refusing_a_full_device
from ...protocols import Splittable
from ..options import FinetuneOptions
from .states import TokenStates

DROPOUT = 0.1
INITIAL_WEIGHT_SD = 0.02
# All else that a saved model holds is a weight.
SAVED_SETTINGS = ("classes", "every_window")
within_memory = refusing_a_full_device("fine-tuning", "Lower finetune.batch_size, or pass --device cpu.")


class Classifier(nn.Module):
    """An encoder's top blocks, followed by RoBERTa's kind of classification head: a dense layer, tanh and logits."""

    def __init__(self, top: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.top, self.dropout = top, nn.Dropout(DROPOUT)
        self.dense, self.output = nn.Linear(width, width), nn.Linear(width, classes)
        # The influence analysis has a faster method for a network whose layers all see just one row for each text.
        self.one_row_per_text = getattr(top, "one_row_per_text", False)
        for layer in (self.dense, self.output):
            nn.init.normal_(layer.weight, std=INITIAL_WEIGHT_SD)
            nn.init.zeros_(layer.bias)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the frozen layers' padded states, and the windows' lengths, to logits `[window, class]`."""
        hidden = self.dense(self.dropout(self.top(states, lengths))).tanh()
        return cast(Tensor, self.output(self.dropout(hidden)))

    def trained_weights(self) -> dict[str, nn.Parameter]:
        """Return the weights that training changes, by name."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


@dataclass(frozen=True)
class Trainer:
    """Trains and applies classifiers. All the folds and refits of a run share one, and so share its cache of states."""

    options: FinetuneOptions
    context: Context
    cache: TokenStates

    def new_classifier(self, classes: int) -> Classifier:
        """Return a classifier on the device, with the encoder's pretrained top blocks and a random head."""
        return Classifier(self.cache.split.top(), self.cache.width, classes).to(self.context.device)

    def train(self, training: Training, unit_weights: np.ndarray, epochs: int) -> Iterator[Classifier]:
        """Train a new classifier, and yield it after each epoch. Every item is the same object, further trained.

        Each unit's loss is multiplied by its weight. A weight of zero removes a unit's effect, while the batches and
        the dropout stay exactly as they would have been.
        """
        options, device = self.options, self.context.device
        examples = self.cache.examples(training.units)
        torch.manual_seed(training.seed)
        random = np.random.default_rng(training.seed)
        classifier = self.new_classifier(len(training.classes))
        optimiser = torch.optim.Adam(
            classifier.trained_weights().values(), options.learning_rate, weight_decay=options.weight_decay, fused=True
        )
        labels = torch.tensor(training.y, device=device)
        loss_weights = torch.tensor(unit_weights, dtype=torch.float32, device=device)
        for _ in range(epochs):
            classifier.train()
            for rows in in_batches(random.permutation(len(examples)), options.batch_size):
                logits = examples.logits(classifier, rows, options.batch_size)
                losses = cross_entropy(logits, labels[rows], reduction="none")
                loss = (losses * loss_weights[rows]).mean()
                if not loss.isfinite():
                    raise UserError("Fine-tuning diverged. Lower finetune.learning_rate.")
                loss.backward()
                optimiser.step()
                optimiser.zero_grad()
            self.context.advance()
            yield classifier.eval()

    def probabilities(self, classifier: Classifier, examples: Examples) -> np.ndarray:
        """Return the predicted probabilities, `[unit, class]`."""
        return examples.all_logits(classifier, self.options.batch_size).double().softmax(1).numpy()


@dataclass
class Finetuned(Model):
    """The model that fine-tuning gives.

    Attributes:
        trainer: The trainer that made it, which also applies it and can train it again.
        classifier: The classifier as it was after the best epoch.
        epoch: The number of the best epoch, counted from 1.
        validation_scores: The macro-F1 on the validation set after each epoch.
        cut_texts: The number of posts that were cut short, in each of "train", "validation" and "test".
    """

    trainer: Trainer
    classifier: Classifier
    epoch: int
    validation_scores: list[float]
    cut_texts: dict[str, int]

    def examples(self, units: Units) -> Examples:
        """Return the classifier's input for these units."""
        return self.trainer.cache.examples(units)

    @within_memory
    def predict(self, units: Units) -> np.ndarray:
        """Return probabilities `[unit, class]`, and note for the summary how many of these texts were cut short."""
        examples = self.examples(units)
        self.cut_texts["test"] = examples.cut_count
        return self.trainer.probabilities(self.classifier, examples)

    def summary(self) -> Mapping[str, Any]:
        """Return the facts about this fit that the run's record keeps."""
        return {
            "epoch": self.epoch,
            "cut_texts": sum(self.cut_texts.values()),
            "validation_macro_f1": self.validation_scores,
        }

    def save(self) -> Mapping[str, Any]:
        """Return the number of classes, how texts are read, and the trained weights. The encoder has the others."""
        trained = {name: weight.detach().cpu().numpy() for name, weight in self.classifier.trained_weights().items()}
        return {
            "classes": self.classifier.output.out_features,
            "every_window": self.trainer.cache.every_window,
            **trained,
        }

    def profile(self, units: Units) -> np.ndarray:
        """Return each unit's mean frozen state. A saved model uses these to notice texts unlike its training texts."""
        return self.trainer.cache.means(units)

    @within_memory
    def without(self, training: Training, dropped: np.ndarray) -> "Finetuned":
        """Train again for the same number of epochs, with no weight on the units that the mask `dropped` marks."""
        with self.trainer.context.progress("Retraining", self.epoch):
            *_, classifier = self.trainer.train(training, balanced_weights(training.y) * ~dropped, self.epoch)
        return replace(self, classifier=classifier)


class RestoredFinetuned(Model):
    """A fine-tuned model that is rebuilt from what `Finetuned.save` returned.

    The saved weights have to be loaded into the encoder's top blocks. The encoder comes with the units, so the
    classifier is built at the first prediction.
    """

    _classifier: Classifier | None = None

    def __init__(self, trainer_for: Callable[[Units], Trainer], saved: Mapping[str, Any]) -> None:
        self._trainer_for, self._saved = trainer_for, saved

    @refusing_a_full_device("this fine-tuned model")
    def predict(self, units: Units) -> np.ndarray:
        """Return probabilities `[unit, class]`."""
        trainer = self._trainer_for(units)
        if self._classifier is None:
            classifier = trainer.new_classifier(self._saved["classes"])
            weights = {name: torch.tensor(array) for name, array in self._saved.items() if name not in SAVED_SETTINGS}
            if weights.keys() != classifier.trained_weights().keys():
                raise UserError("The saved weights do not fit this encoder's top blocks. Has transformers changed?")
            classifier.load_state_dict(weights, strict=False)
            self._classifier = classifier.eval()
        examples = trainer.cache.examples(units)
        if examples.cut_count:
            trainer.context.warn(
                "Some texts are longer than the encoder's window, and this model reads only their start, as it did in "
                "training. A model that is now trained on people reads all their text."
            )
        return trainer.probabilities(self._classifier, examples)

    def profile(self, units: Units) -> np.ndarray:
        """Return each unit's mean frozen state, as `Finetuned.profile` does."""
        return self._trainer_for(units).cache.means(units)


class Finetune(Head[FinetuneOptions]):
    """The `finetune` head. It weights the classes so that each counts equally in the loss.

    It reads every window of a person's text, and only the first window of a post.
    """

    _trainer: Trainer | None = None

    @within_memory
    def fit(self, training: Training) -> Model:
        """Train for all the epochs, and return the model of the first epoch with the best validation macro-F1."""
        # The head's card asks for a validation set, so a run always gives it one.
        assert training.validation is not None
        assert training.validation_y is not None
        trainer = self._trainer_for(training.units, every_window=training.unit == "person")
        train, validation = trainer.cache.examples(training.units), trainer.cache.examples(training.validation)
        scores: list[float] = []
        with self.context.progress("Fine-tuning", self.options.epochs):
            for classifier in trainer.train(training, balanced_weights(training.y), self.options.epochs):
                predicted = trainer.probabilities(classifier, validation).argmax(axis=1)
                score = float(macro_f1(confusion(training.validation_y, predicted, len(training.classes))))
                if score > max(scores, default=-1):
                    best_classifier, best_epoch = copy.deepcopy(classifier), len(scores) + 1
                scores.append(score)
        cut_texts = {"train": train.cut_count, "validation": validation.cut_count}
        return Finetuned(trainer, best_classifier, best_epoch, scores, cut_texts)

    def restore(self, saved: Mapping[str, Any]) -> Model:
        """Rebuild a model from what `Finetuned.save` returned."""
        # A model from release 0.2 or earlier lacks this setting, and was trained on first windows only.
        return RestoredFinetuned(partial(self._trainer_for, every_window=saved.get("every_window", False)), saved)

    def _trainer_for(self, units: Units, *, every_window: bool) -> Trainer:
        """Return the head's trainer for this way of reading. The first call builds it from these units' encoder."""
        if self._trainer is None or self._trainer.cache.every_window != every_window:
            split = cast(Splittable, units.encoder)._split(self.options.blocks)
            # This refuses a model that cannot be divided, before any time is spent on running its frozen layers.
            split.top()
            width, memory_bytes = units.encoder.shape()[1], self.options.memory_mb * 10**6
            cache = TokenStates(split, width, memory_bytes, self.context, every_window=every_window)
            self._trainer = Trainer(self.options, self.context, cache)
        return self._trainer
