"""The `influence` analysis: every pair, a summary of each training example, and what follows from them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Fit, Run, Table, UserError

from ...classes import balanced_weights
from ...protocols import Differentiable, LeavesOneOut
from ..options import InfluenceOptions
from .errors import error_table
from .gauss_newton import gauss_newton
from .lissa import Lissa
from .retraining import retraining_check
from .scores import Problem, Scores
from .sources import source_findings
from .wording import MEANING

# FastIF's "damping" is multiplied by its scale before it meets the Hessian.
FASTIF = {"solver": "lissa", "damping": 5e-3 * 1e4, "lissa_scale": 1e4}
TOP_SHARE = 0.25
PAIRS_AT_ONCE = 1_000_000
UNITS = {
    True: "the change in a test example's cross-entropy (nats) per unit of weight added to a training example, "
    "where the whole training set weighs 1",
    False: "a test person's squared error with a training person, less that without them",
}


class Influence(Analysis[InfluenceOptions]):
    def analyse(self, run: Run) -> Findings:
        scores = []
        with self.context.progress("Influence", len(run.fits)):
            for fit in run.fits:
                scores.append(self.scores(run, fit))
                self.context.advance()
        examples = summarise(run, scores)
        suspects = examples.sort_values("self_influence", kind="stable").drop(columns=["helpful", "harmful"])
        suspects.insert(0, "rank", np.arange(1, len(suspects) + 1))
        per_unit = {"influence": examples, "likely_mislabelled": suspects}
        for number, (fit, own) in enumerate(zip(run.fits, scores, strict=True)):
            pairs = pd.DataFrame(
                own.pairs.T, columns=[f"test {name}" for name in run.units.ids[fit.fold.test]], copy=False
            )
            pairs.insert(0, "id", fit.training.units.ids)
            name = f"influence_pairs_fold{number}" if len(scores) > 1 else "influence_pairs"
            per_unit[name] = pairs
        notes = [
            f"Influence ({scores[0].method}) is {UNITS[bool(run.classes)]}. Negative is helpful, positive harmful.",
            "per_unit/likely_mislabelled.csv ranks the training examples by their influence on their own loss.",
        ]
        findings = Findings(tables=[_overview(examples)], notes=notes, per_unit=per_unit)
        if run.classes:
            findings += Findings(tables=[error_table(run, scores)])
            if "source" in examples and examples["source"].nunique() > 1:
                findings += source_findings(examples, run.classes)
        if self.options.retrain:
            findings += retraining_check(run, scores[0], self.scores, self.options.retrain_seeds)
        return findings

    def scores(self, run: Run, fit: Fit) -> Scores:
        model, test, test_y = fit.model, run.units.take(fit.fold.test), run.y[fit.fold.test]
        if isinstance(model, LeavesOneOut):
            moved, own_moved = model.leave_one_out(fit.training, test)
            errors, own = (fit.predictions - test_y)[:, None], fit.model.predict(fit.training.units) - fit.training.y
            method = "exact leave-one-out, with alpha and scaling fixed"
            # The errors' squares less the moved errors', in place: there may be tens of millions.
            moved += errors
            pairs = np.subtract(errors**2, np.square(moved, out=moved), out=moved)
            return Scores(pairs, own**2 - (own + own_moved) ** 2, method)
        if not isinstance(model, Differentiable):
            raise UserError("This head's card says that it provides `influence`, but its model does not.")
        chosen = self.options.model_dump(exclude_unset=True)
        options = InfluenceOptions(**(FASTIF | chosen)) if self.options.preset else self.options
        problem = Problem(
            classifier=model.classifier,
            train=model.examples(fit.training.units),
            train_y=fit.training.y,
            weights=balanced_weights(fit.training.y),
            test=model.examples(test),
            test_y=test_y,
            damping=options.damping,
        )
        scores = gauss_newton(problem, options.solver, options.cg_iterations, self.context)
        if options.solver != "lissa":
            return scores
        if (reach := options.lissa_depth * options.damping / options.lissa_scale) < 3:
            self.context.warn(
                f"LiSSA stops short: depth x damping / scale is {reach:.2g}, and it needs about 3 to converge. "
                f"It acts as a damping of about {options.lissa_scale / options.lissa_depth:.3g}."
            )
        method = f"LiSSA; true Hessian, damping {options.damping:g}; self-influence by Gauss-Newton"
        return replace(scores, pairs=Lissa(problem, options, fit.training.seed, self.context).pairs(), method=method)


def summarise(run: Run, scores: list[Scores]) -> pd.DataFrame:
    """A row for each training example, averaged over the folds that it trains in."""
    frames = []
    for fit, own in zip(run.fits, scores, strict=True):
        test, sums = len(own.pairs), np.zeros((5, len(own.own)))
        for pairs in np.array_split(own.pairs, min(-(-own.pairs.size // PAIRS_AT_ONCE), test)):
            sizes = abs(pairs)
            on_top = sizes >= np.quantile(sizes, 1 - TOP_SHARE, axis=1, keepdims=True)
            sums += [
                part.sum(axis=0) for part in (np.maximum(-pairs, 0), pairs < 0, np.maximum(pairs, 0), pairs > 0, on_top)
            ]
        columns = {
            "mean_influence": own.pairs.mean(axis=0),
            "helpful": sums[0] / np.maximum(sums[1], 1),
            "harmful": sums[2] / np.maximum(sums[3], 1),
            "self_influence": own.own,
            "top_share": sums[4] / test,
        }
        frames.append(pd.DataFrame(columns, index=fit.fold.train))
    figures = pd.concat(frames).groupby(level=0).mean()
    units = run.units.take(figures.index.to_numpy())
    who: dict[str, Any] = {"id": units.ids, "author": units.authors}
    if units.sources is not None:
        who["source"] = units.sources
    if run.classes:
        who["class"] = np.array(run.classes, object)[run.y[figures.index]]
    verdicts = {
        "effect": np.where(figures["mean_influence"] < 0, "helpful", "harmful"),
        "globally_influential": figures.pop("top_share").to_numpy() >= 0.5,
    }
    return pd.concat([pd.DataFrame(who | verdicts), figures.reset_index(drop=True)], axis=1)


def _overview(examples: pd.DataFrame) -> Table:
    return Table(
        name="influence",
        title="Training examples by their mean influence on the test set",
        columns={"effect": "", "examples": "", "mean influence": "+.4g", "globally influential": ""},
        rows=[
            [str(effect), len(own), own["mean_influence"].mean(), own["globally_influential"].sum()]
            for effect, own in reversed(list(examples.groupby("effect")))
        ],
        note=f"{MEANING} Negative is helpful. Globally influential: absolute influence in the top {TOP_SHARE:.0%} "
        "for at least half the test set.",
    )
