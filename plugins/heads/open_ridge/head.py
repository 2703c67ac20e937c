"""The Open-Ridge head: ridge regression on n-grams, with topics and lexica as further blocks of features."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from harness import Head, Model, Training, UserError

from ...classes import logit_coefficients
from ...language.lexica import read_lexicon
from ...language.ngrams import Vocabulary
from ..linear import Scaling, best_alpha
from ..options import OpenRidgeOptions
from .features import TermWeighting, WordReader, content_words
from .model import OpenRidgeModel
from .solvers import BlockProblem, KernelSolver, SparseSolver
from .topics import topics_given_words

MAX_NGRAMS = 200_000
# By default there is one topic for this many training units, up to MAX_TOPICS.
UNITS_PER_TOPIC = 8
MAX_TOPICS = 2000
# A block's weight is its variance relative to the n-grams'. It is tuned, since a noisy block would drown them out.
BLOCK_WEIGHTS = (0.01, 0.1, 1.0)
# Beyond this many units, the kernel and its eigenvectors would take gigabytes.
KERNEL_UP_TO = 6000
# A model may be saved only if each n-gram in its vocabulary has to be used by this many people.
MIN_PEOPLE_TO_SAVE = 5


class OpenRidge(Head[OpenRidgeOptions]):
    """Learns from counts of words, with no encoder. The inner folds choose the penalty and each block's weight."""

    @cached_property
    def _reader(self) -> WordReader:
        return WordReader([read_lexicon(path) for path in self.options.lexica], self.context)

    def fit(self, training: Training) -> Model:
        """Learn the features from the training units, and fit ridge to the scores or to the classes' indicators."""
        word_codes, lexicon_scores = self._reader.read(training.units)
        vocabulary = self._learn_vocabulary(word_codes, training.units.authors)
        counts = vocabulary.count(word_codes, self._reader.tokeniser, self.context)
        weighting = TermWeighting.of(vocabulary, counts)

        # Topics and lexica are dense blocks of features, which stand beside the sparse n-grams.
        blocks = {}
        topic_words = content_words(vocabulary, counts)
        default_topics = min(len(training.y) // UNITS_PER_TOPIC, MAX_TOPICS)
        topics = default_topics if self.options.topics is None else self.options.topics
        if topics > 1 and len(topic_words):
            topic_given_word = topics_given_words(counts[:, topic_words], topics, training.seed, self.context)
            # A unit's use of a topic is the sum, over words, of p(topic | word) times the word's relative frequency.
            blocks["topics"] = counts[:, topic_words] @ topic_given_word / weighting.words_written(counts)
        if self._reader.lexica:
            blocks["lexica"] = lexicon_scores
        scalings = {name: _block_scaling(block) for name, block in blocks.items()}
        blocks = {name: scalings[name](block) for name, block in blocks.items()}

        targets = np.eye(len(training.classes))[training.y] if training.classes else training.y[:, None]
        problem = BlockProblem(weighting.tf_idf(counts), blocks, targets, training.folds, self.options.alphas)
        solver = KernelSolver(problem) if len(targets) <= KERNEL_UP_TO else SparseSolver(problem, self.context)
        weights, held_out = _best_block_weights(solver, problem)
        alpha = best_alpha(_mean_errors(held_out, targets), self.options.alphas, "open-ridge", self.context)
        solution = solver.fit(weights, alpha)

        # The scalings, the topics and the step to logits are all linear, so they are folded into the slopes.
        slopes = {name: solution.blocks[name] / scalings[name].scale[:, None] for name in weights}
        intercept = solution.intercept - sum(scalings[name].mean @ slopes[name] for name in weights)
        if "topics" in slopes:
            word_slopes = np.zeros_like(solution.ngrams)
            word_slopes[topic_words] = topic_given_word @ slopes["topics"]
            slopes["topics"] = word_slopes
        slopes["ngrams"] = solution.ngrams
        if training.classes:
            to_logits, logit_intercept = _calibration(held_out[self.options.alphas.index(alpha)], training.y)
            slopes = {name: slopes[name] @ to_logits for name in slopes}
            intercept = intercept @ to_logits + logit_intercept
        features = len(vocabulary) + sum(blocks[name].shape[1] for name in weights)
        choices = {"alpha": alpha, "features": features, "block_weights": {"ngrams": 1.0, **weights}}
        return OpenRidgeModel(weighting, slopes, intercept, choices, self._reader.lexica, self.context)

    def check_saving(self) -> None:
        """Refuse to save a vocabulary that could hold phrases which only a few people wrote."""
        if self.options.min_people < MIN_PEOPLE_TO_SAVE:
            raise UserError(
                "A saved Open-Ridge holds its vocabulary, which is people's own words. To keep only those that many "
                f"use, pass --set open-ridge.min_people={MIN_PEOPLE_TO_SAVE} or more."
            )

    def restore(self, saved: Mapping[str, Any]) -> Model:
        """Rebuild a saved model. Its lexica are not saved with it, but are read from the files in the options."""
        weighting = TermWeighting(Vocabulary.of(saved["terms"]), saved["idf"])
        slopes = {name.removeprefix("slopes/"): saved[name] for name in saved if name.startswith("slopes/")}
        return OpenRidgeModel(weighting, slopes, saved["intercept"], {}, self._reader.lexica, self.context)

    def _learn_vocabulary(self, word_codes: list[np.ndarray], authors: np.ndarray) -> Vocabulary:
        """Find the most frequent n-grams that enough authors use. Raise `UserError` if there are none."""
        people = self.options.min_people
        vocabulary = Vocabulary.learn(
            word_codes, authors, self._reader.tokeniser, self.context, min_people=people, max_terms=MAX_NGRAMS
        )
        if not vocabulary:
            raise UserError(f"No word is used by {people} of the training people. Lower open-ridge.min_people.")
        return vocabulary


def _block_scaling(block: np.ndarray) -> Scaling:
    """Return the scaling that standardises a block and gives its rows a mean squared length of 1, like the n-grams'."""
    standard = Scaling.of(block)
    return Scaling(standard.mean, standard.scale * np.sqrt(block.shape[1]))


def _mean_errors(held_out: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each alpha's mean squared error, summed over the outputs, from predictions `[alpha, unit, output]`."""
    return np.asarray(((held_out - targets) ** 2).sum(axis=-1).mean(axis=1))


def _best_block_weights(
    solver: KernelSolver | SparseSolver, problem: BlockProblem
) -> tuple[dict[str, float], np.ndarray]:
    """Choose the dense blocks' weights, one block after another. A block that lowers no held-out error is left out.

    Return the weights of the blocks that are kept, and their held-out predictions `[alpha, unit, output]`.
    """
    if not problem.blocks:
        return {}, solver.held_out([{}])[0]
    tried: list[tuple[dict[str, float], np.ndarray]] = []
    weights: dict[str, float] = {}
    for name in problem.blocks:
        trials = [weights | {name: weight} for weight in BLOCK_WEIGHTS]
        # The n-grams alone are tried together with the first block, since trials in one call share their work.
        trials = trials if tried else [{}, *trials]
        tried += zip(trials, solver.held_out(trials), strict=True)
        weights, held_out = min(tried, key=lambda trial: _mean_errors(trial[1], problem.targets).min())
    return weights, held_out


def _calibration(held_out: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix and the intercepts that turn ridge's scores for the classes into logits.

    They are those of a class-weighted logistic regression of the classes `y` on the held-out scores `[unit, class]`.
    """
    scaling = Scaling.of(held_out)
    regression = LogisticRegression(class_weight="balanced", max_iter=1000).fit(scaling(held_out), y)
    slopes, intercept = logit_coefficients(regression)
    return slopes / scaling.scale[:, None], intercept - scaling.mean / scaling.scale @ slopes
