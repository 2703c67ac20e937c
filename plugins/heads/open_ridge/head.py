"""Ridge on blocks of open-vocabulary features. Inner folds choose alpha and each block's weight."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from harness import Head, Model, Training, UserError

from ...classes import logit_map
from ...language.lexica import Lexicon, read_lexicon
from ...language.ngrams import Vocabulary
from ..linear import Scaling, best_alpha
from ..options import OpenRidgeOptions
from .features import Array, Reader, Weighting, content_words
from .model import OpenRidgeModel
from .solvers import KernelSolver, Problem, SparseSolver, solver_for
from .topics import topics_given_words

MOST_NGRAMS = 200_000
PEOPLE_PER_TOPIC = 8
MOST_TOPICS = 2000
# A block's share of the variance, beside the n-grams' 1. Untuned, noisy blocks would drown them.
BLOCK_WEIGHTS = (0.01, 0.1, 1.0)
SHAREABLE_FROM = 5


class OpenRidge(Head[OpenRidgeOptions]):
    @cached_property
    def _lexica(self) -> list[Lexicon]:
        return [read_lexicon(path) for path in self.options.lexica]

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._lexica, self.context)

    def fit(self, training: Training) -> Model:
        read = self._reader(training.units)
        weighting, counts = self._counted(read.words, training.units.authors)
        content = content_words(weighting.vocabulary, counts)
        topics = (
            min(len(training.y) // PEOPLE_PER_TOPIC, MOST_TOPICS)
            if self.options.topics is None
            else self.options.topics
        )
        dense = {}
        if topics > 1 and len(content):
            given_word = topics_given_words(counts[:, content], topics, training.seed, self.context)
            # A person's use of a topic: the sum over words of p(topic | word) x relative frequency.
            dense["topics"] = counts[:, content] @ given_word / weighting.words_written(counts)
        if self._lexica:
            dense["lexica"] = read.lexica
        scalings = {name: _to_unit_length(block) for name, block in dense.items()}
        targets = np.eye(len(training.classes))[training.y] if training.classes else training.y[:, None]
        blocks = {name: scalings[name](block) for name, block in dense.items()}
        problem = Problem(weighting.tf_idf(counts), blocks, targets, training.folds, self.options.alphas)
        solver = solver_for(problem, self.context)
        weights, held_out = _best_weights(solver, problem)
        alpha = best_alpha(_errors(held_out, targets), self.options.alphas, "open-ridge", self.context)
        solution = solver.fit(weights, alpha)

        slopes = {name: own / scalings[name].scale[:, None] for name, own in solution.blocks.items()}
        intercept = solution.intercept - sum(scalings[name].mean @ own for name, own in slopes.items())
        if "topics" in slopes:
            by_word = np.zeros_like(solution.ngrams)
            by_word[content] = given_word @ slopes["topics"]
            slopes["topics"] = by_word
        slopes["ngrams"] = solution.ngrams
        if training.classes:
            scale, shift = _to_logits(held_out[self.options.alphas.index(alpha)], training.y)
            slopes, intercept = {name: own @ scale for name, own in slopes.items()}, intercept @ scale + shift
        features = counts.shape[1] + sum(dense[name].shape[1] for name in weights)
        choices = {"alpha": alpha, "features": features, "block_weights": {"ngrams": 1.0, **weights}}
        return self._model(weighting, slopes, intercept, choices)

    def check_saving(self) -> None:
        if self.options.min_people < SHAREABLE_FROM:
            raise UserError(
                "A saved Open-Ridge holds its vocabulary, which is people's own words. To keep only those that many "
                f"use, pass --set open-ridge.min_people={SHAREABLE_FROM} or more."
            )

    def restore(self, saved: Mapping[str, Any]) -> Model:
        slopes = {name.removeprefix("slopes/"): own for name, own in saved.items() if name.startswith("slopes/")}
        return self._model(Weighting(Vocabulary.of(saved["terms"]), saved["idf"]), slopes, saved["intercept"], {})

    def _counted(self, words: list[Array], authors: Array) -> tuple[Weighting, Any]:
        tokeniser, people = self._reader.tokeniser, self.options.min_people
        vocabulary = Vocabulary.learn(words, authors, tokeniser, self.context, min_people=people, most=MOST_NGRAMS)
        if not vocabulary:
            raise UserError(f"No word is used by {people} of the training people. Lower open-ridge.min_people.")
        counts = vocabulary.count(words, tokeniser, self.context)
        return Weighting.of(vocabulary, counts), counts

    def _model(
        self, weighting: Weighting, slopes: dict[str, Array], intercept: Array, choices: Mapping[str, Any]
    ) -> Model:
        return OpenRidgeModel(
            weighting=weighting,
            slopes=slopes,
            intercept=intercept,
            choices=choices,
            lexica=self._lexica,
            context=self.context,
        )


def _to_unit_length(block: Array) -> Scaling:
    """Standardised, with a mean squared length of 1, as the n-grams have."""
    scaling = Scaling.of(block)
    return Scaling(scaling.mean, scaling.scale * np.sqrt(block.shape[1]))


def _errors(held_out: Array, targets: Array) -> Array:
    """`[alpha, unit]`."""
    return np.asarray(((held_out - targets) ** 2).sum(axis=-1))


def _best_weights(solver: KernelSolver | SparseSolver, problem: Problem) -> tuple[dict[str, float], Array]:
    """Block by block, each of which may be left out. Gives the winner's held-out predictions too."""
    tried: list[tuple[dict[str, float], Array]] = []
    weights: dict[str, float] = {}
    for name in problem.blocks or [""]:
        trials = [weights | {name: weight} for weight in BLOCK_WEIGHTS if name]
        trials = trials if tried else [{}, *trials]
        tried += zip(trials, solver.held_out(trials), strict=True)
        weights, held_out = min(tried, key=lambda trial: _errors(trial[1], problem.targets).mean(axis=1).min())
    return weights, held_out


def _to_logits(held_out: Array, y: Array) -> tuple[Array, Array]:
    """A class-weighted logistic regression on the held-out scores turns ridge's into probabilities."""
    scaling = Scaling.of(held_out)
    slopes, intercept = logit_map(LogisticRegression(class_weight="balanced", max_iter=1000).fit(scaling(held_out), y))
    return slopes / scaling.scale[:, None], intercept - scaling.mean / scaling.scale @ slopes
