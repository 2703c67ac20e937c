"""The `screening` analysis, which judges the model as a screening test.

A unit is a case if its observed score reaches a cut-off, or if it is in the second of two classes. It is flagged if
its prediction reaches a threshold. The user sets that threshold, and it is never fitted to the data.
"""

import numpy as np

from harness import Analysis, Findings, Inference, Metric, Run, Series, Table, UserError

from .options import ScreeningOptions
from .roc import roc
from .wording import with_meanings


class Screening(Analysis[ScreeningOptions]):
    """Report sensitivity, specificity, the predictive values and the prevalence, and for scores the ROC curve."""

    def check_outcome(self, y: np.ndarray, classes: tuple[str, ...]) -> None:
        """Refuse options that do not divide this outcome into cases and non-cases."""
        cutoff, threshold = self.options.cutoff, self.options.threshold
        if len(classes) > 2:
            raise UserError(f"Screening needs scores or two classes, and this outcome has {len(classes)}.")
        if classes and (cutoff is not None or not 0 <= (threshold or 0) <= 1):
            raise UserError(
                f"A case is the class {classes[1]!r}. Leave screening.cutoff out, and give any threshold from 0 to 1."
            )
        if not classes and (cutoff is None or not y.min() < cutoff <= y.max()):
            raise UserError(
                "Say which scores are cases, as in --set screening.cutoff=10. So that some are and some are not, "
                f"it must be over {y.min():g} and at most {y.max():g}."
            )

    def analyse(self, run: Run) -> Findings:
        """Flag the held-out units at the threshold, and compare the flags with the cases."""
        if run.other_scale and self.options.threshold is None:
            raise UserError(
                "The predictions are on another scale than the cut-off. Pass --set screening.threshold too."
            )
        frame, threshold = run.predictions, self.options.flagged_from
        is_case, scores, definition = _cases_and_scores(run, self.options.cutoff)
        flagged = scores >= threshold
        metrics = _screening_metrics(run, is_case, flagged)
        shrinkage = (
            " Predictions shrink towards the mean, so an extreme cut-off flags few. Set screening.threshold from "
            "other people's data."
        )
        table = Table(
            name="screening",
            title=f"Screening at a threshold of {threshold:g}",
            columns={"": "", "flagged": ",", "not flagged": ","},
            rows=[
                [name, (members & flagged).sum(), (members & ~flagged).sum()]
                for name, members in (("cases", is_case), ("non-cases", ~is_case))
            ],
            note=f"A case is {definition}, and a prediction of {threshold:g} or more is flagged. Ideally all cases "
            f"are, and no others.{'' if run.classes else shrinkage}",
        )
        findings = Findings(metrics=with_meanings(metrics), tables=[table])
        sensitivity, specificity = metrics["sensitivity"].value, metrics["specificity"].value
        if sensitivity is None or specificity is None:
            return findings
        findings += Findings(
            answer=f"As a screen, it flags {sensitivity:.0%} of the cases and {1 - specificity:.0%} of the others."
        )
        mark = Series(label=f"threshold {threshold:g}", x=[1 - specificity], y=[sensitivity], style="points")
        # For two classes, `classification-metrics` has already drawn the ROC curve.
        return findings if run.classes else roc(frame, is_case, scores, definition, mark) + findings


def _cases_and_scores(run: Run, cutoff: float | None) -> tuple[np.ndarray, np.ndarray, str]:
    """Return which held-out units are cases, the predictions that rank them, and the definition of a case in words."""
    observed = run.predictions["observed"].to_numpy()
    if cutoff is None:
        return (
            observed == run.classes[1],
            run.predictions[f"p_{run.classes[1]}"].to_numpy(),
            f"in the class {run.classes[1]}",
        )
    return observed >= cutoff, run.predictions["predicted"].to_numpy(), f"an observed score of {cutoff:g} or more"


def _screening_metrics(run: Run, is_case: np.ndarray, flagged: np.ndarray) -> dict[str, Metric]:
    """Return the prevalence, and four metrics that are each the share of correct decisions among some of the units."""
    inference = Inference.of(run.predictions)
    correct = is_case == flagged
    metrics = {
        label.lower(): Metric(
            label=label,
            **(inference.take(among).share(correct[among])._asdict() if among.any() else {"value": None}),
            method=inference.method("Wilson's interval"),
            better="higher",
        )
        for label, among in {"sensitivity": is_case, "specificity": ~is_case, "PPV": flagged, "NPV": ~flagged}.items()
    }
    # The prevalence does not depend on any model, so it needs no correction for shared training sets.
    uncorrected = Inference.of(run.predictions, corrected=False)
    return metrics | {
        "prevalence": Metric(
            label="prevalence", **uncorrected.share(is_case)._asdict(), method=uncorrected.method("Wilson's interval")
        )
    }
