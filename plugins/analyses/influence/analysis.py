"""Computes the influence of each training example on each test example, and summarises it for each training example.

A negative influence lowers the test example's loss, so it is helpful. A positive one is harmful.
"""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Fit, Run, Table, UserError

from ...classes import balanced_weights
from ...protocols import Differentiable, LeavesOneOut
from ..options import InfluenceOptions
from .breakdowns import error_table, source_findings
from .gauss_newton import gauss_newton
from .lissa import Lissa
from .retraining import retraining_check
from .scores import MEANING, InfluenceProblem, InfluenceScores

# FastIF multiplies what it calls damping by its scale before adding it to the Hessian, so its 0.005 is really 50.
FASTIF = {"solver": "lissa", "damping": 5e-3 * 1e4, "lissa_scale": 1e4}
# A training example is globally influential if it is among this share of the strongest for half the test examples.
TOP_SHARE = 0.25
PAIRS_AT_ONCE = 1_000_000


class Influence(Analysis[InfluenceOptions]):
    """Find the training examples that help and harm the most, and those that are likely to be mislabelled."""

    def analyse(self, run: Run) -> Findings:
        """Score every fold. For a classifier, also break the scores down by class and by source of labels."""
        by_fold = []
        with self.context.progress("Influence", len(run.fits)):
            for fit in run.fits:
                by_fold.append(self.scores(run, fit))
                self.context.advance()
        examples = summarise_examples(run, by_fold)
        definition = (
            "the change in a test example's cross-entropy (nats) per unit of weight added to a training example, "
            "where the whole training set weighs 1"
            if run.classes
            else "a test person's squared error with a training person, less that without them"
        )
        findings = Findings(
            tables=[_overview_table(examples), *([error_table(run, by_fold)] if run.classes else [])],
            notes=[
                f"Influence ({by_fold[0].method}) is {definition}. Negative is helpful, positive harmful.",
                "per_unit/likely_mislabelled.csv ranks the training examples by their influence on their own loss.",
            ],
            per_unit=_per_unit_frames(run, by_fold, examples),
        )
        if run.classes and "source" in examples and examples["source"].nunique() > 1:
            findings += source_findings(examples, run.classes)
        if self.options.retrain:
            findings += retraining_check(run, by_fold[0], self.scores, self.options.retrain_seeds)
        return findings

    def scores(self, run: Run, fit: Fit) -> InfluenceScores:
        """Compute the influence in one fold: exactly for a regression, and from gradients for a classifier."""
        model = fit.model
        if isinstance(model, LeavesOneOut):
            return _leave_one_out_scores(run, fit, model)
        if not isinstance(model, Differentiable):
            raise UserError("This head's card says that it provides `influence`, but its model does not.")
        # An option that the user set overrides the preset's value.
        options = (
            InfluenceOptions(**(FASTIF | self.options.model_dump(exclude_unset=True)))
            if self.options.preset
            else self.options
        )
        problem = InfluenceProblem(
            classifier=model.classifier,
            train=model.examples(fit.training.units),
            train_y=fit.training.y,
            weights=balanced_weights(fit.training.y),
            test=model.examples(run.units.take(fit.fold.test)),
            test_y=run.y[fit.fold.test],
            damping=options.damping,
        )
        # LiSSA would need a whole run for each training example's self-influence, so that always comes from here.
        scores = gauss_newton(problem, options.solver, options.cg_iterations, self.context)
        if options.solver != "lissa":
            return scores
        method = f"LiSSA; true Hessian, damping {options.damping:g}; self-influence by Gauss-Newton"
        return replace(scores, pairs=Lissa(problem, options, fit.training.seed, self.context).pairs(), method=method)


def _leave_one_out_scores(run: Run, fit: Fit, model: LeavesOneOut) -> InfluenceScores:
    """Return each squared error with a training unit, less the same squared error without that unit."""
    shifts_of, training_shifts = model.leave_one_out(fit.training)
    test_shifts = shifts_of(run.units.take(fit.fold.test))
    test_errors = (fit.predictions - run.y[fit.fold.test])[:, None]
    training_errors = fit.model.predict(fit.training.units) - fit.training.y
    # There may be tens of millions of pairs, so each step overwrites the array of shifts.
    errors_without = np.add(test_shifts, test_errors, out=test_shifts)
    return InfluenceScores(
        pairs=np.subtract(test_errors**2, np.square(errors_without, out=test_shifts), out=test_shifts),
        self_influence=training_errors**2 - (training_errors + training_shifts) ** 2,
        method="exact leave-one-out, with alpha and scaling fixed",
    )


def summarise_examples(run: Run, by_fold: list[InfluenceScores]) -> pd.DataFrame:
    """Return a row for each training example, with its influence averaged over the folds in which it is trained on."""
    frames = [_fold_summary(scores).set_axis(fit.fold.train) for fit, scores in zip(run.fits, by_fold, strict=True)]
    means = pd.concat(frames).groupby(level=0).mean()
    units = run.units.take(means.index.to_numpy())
    columns: dict[str, Any] = {"id": units.ids, "author": units.authors}
    if units.sources is not None:
        columns["source"] = units.sources
    if run.classes:
        columns["class"] = np.array(run.classes, object)[run.y[means.index]]
    columns |= {
        "effect": np.where(means["mean_influence"] < 0, "helpful", "harmful"),
        "globally_influential": means.pop("top_share").to_numpy() >= 0.5,
    }
    return pd.concat([pd.DataFrame(columns), means.reset_index(drop=True)], axis=1)


def _fold_summary(scores: InfluenceScores) -> pd.DataFrame:
    """Summarise each training example's influence over one fold's test examples.

    `helpful` is the mean size of its influence on the test examples that it helps, and `harmful` likewise. `top_share`
    is the share of the test examples for which its influence is among the strongest.
    """
    test_count, train_count = scores.pairs.shape
    totals = np.zeros((5, train_count))
    # A few test examples are taken at a time, so that the temporary arrays stay small.
    for pairs in np.array_split(scores.pairs, min(ceil(scores.pairs.size / PAIRS_AT_ONCE), test_count)):
        sizes = abs(pairs)
        on_top = sizes >= np.quantile(sizes, 1 - TOP_SHARE, axis=1, keepdims=True)
        totals += [
            part.sum(axis=0) for part in (np.maximum(-pairs, 0), pairs < 0, np.maximum(pairs, 0), pairs > 0, on_top)
        ]
    total_help, times_helpful, total_harm, times_harmful, times_on_top = totals
    return pd.DataFrame(
        {
            "mean_influence": scores.pairs.mean(axis=0),
            "helpful": total_help / np.maximum(times_helpful, 1),
            "harmful": total_harm / np.maximum(times_harmful, 1),
            "self_influence": scores.self_influence,
            "top_share": times_on_top / test_count,
        }
    )


def _per_unit_frames(run: Run, by_fold: list[InfluenceScores], examples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the frames to save, by name: the summary, the likely mislabelled examples, and each fold's pairs."""
    # Self-influence is negative, so sorting puts the strongest first.
    suspects = examples.sort_values("self_influence", kind="stable").drop(columns=["helpful", "harmful"])
    suspects.insert(0, "rank", np.arange(1, len(suspects) + 1))
    frames = {"influence": examples, "likely_mislabelled": suspects}
    for number, (fit, scores) in enumerate(zip(run.fits, by_fold, strict=True)):
        pairs = pd.DataFrame(
            scores.pairs.T, columns=[f"test {name}" for name in run.units.ids[fit.fold.test]], copy=False
        )
        pairs.insert(0, "id", fit.training.units.ids)
        frames[f"influence_pairs_fold{number}" if len(by_fold) > 1 else "influence_pairs"] = pairs
    return frames


def _overview_table(examples: pd.DataFrame) -> Table:
    """Count the training examples that are helpful on average, and then those that are harmful."""
    return Table(
        name="influence",
        title="Training examples by their mean influence on the test set",
        columns={"effect": "", "examples": "", "mean influence": "+.4g", "globally influential": ""},
        rows=[
            [str(effect), len(group), group["mean_influence"].mean(), group["globally_influential"].sum()]
            for effect, group in reversed(list(examples.groupby("effect")))
        ],
        note=f"{MEANING} Negative is helpful. Globally influential: absolute influence in the top {TOP_SHARE:.0%} "
        "for at least half the test set.",
    )
