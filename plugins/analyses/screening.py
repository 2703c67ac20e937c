"""The model as a screening test. Its threshold is the user's, and is never fitted."""

from typing import Any

from numpy.typing import NDArray

from harness import Analysis, Findings, Inference, Metric, Run, Series, Table, UserError

from .meanings import explained
from .options import ScreeningOptions
from .roc import roc

EVEN_CHANCE = 0.5


class Screening(Analysis[ScreeningOptions]):
    def check_outcome(self, y: NDArray[Any], classes: tuple[str, ...]) -> None:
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
        frame, cutoff, threshold = run.predictions, self.options.cutoff, self.options.threshold
        if run.other_scale and threshold is None:
            raise UserError(
                "The predictions are on another scale than the cut-off. Pass --set screening.threshold too."
            )
        if cutoff is None:
            cases, scores, case = (
                frame["observed"] == run.classes[1],
                frame[f"p_{run.classes[1]}"],
                f"in the class {run.classes[1]}",
            )
        else:
            cases, scores, case = (
                frame["observed"] >= cutoff,
                frame["predicted"],
                f"an observed score of {cutoff:g} or more",
            )
        if threshold is None:
            threshold = EVEN_CHANCE if cutoff is None else cutoff
        is_case, flagged = cases.to_numpy(), scores.to_numpy() >= threshold
        metrics = _shares(Inference.of(frame), is_case, flagged)
        # The people are the same whichever models were trained.
        plain = Inference.of(frame, corrected=False)
        metrics["prevalence"] = Metric(
            label="prevalence", **plain.share(is_case)._asdict(), method=plain.method("Wilson's interval")
        )
        table = Table(
            name="screening",
            title=f"Screening at a threshold of {threshold:g}",
            columns={"": "", "flagged": ",", "not flagged": ","},
            rows=[
                [name, (own & flagged).sum(), (own & ~flagged).sum()]
                for name, own in (("cases", is_case), ("non-cases", ~is_case))
            ],
            note=f"A case is {case}, and a prediction of {threshold:g} or more is flagged. Ideally all cases are, "
            "and no others."
            + (
                ""
                if run.classes
                else " Predictions shrink towards the mean, so an extreme cut-off flags few. Set screening.threshold "
                "from other people's data."
            ),
        )
        findings = Findings(metrics=explained(metrics), tables=[table])
        sensitivity, specificity = metrics["sensitivity"].value, metrics["specificity"].value
        if sensitivity is None or specificity is None:
            return findings
        findings += Findings(
            answer=f"As a screen, it flags {sensitivity:.0%} of the cases and {1 - specificity:.0%} of the others."
        )
        # A run of two classes has its curve already.
        mark = Series(label=f"threshold {threshold:g}", x=[1 - specificity], y=[sensitivity], style="points")
        return findings if run.classes else roc(frame, is_case, scores.to_numpy(), case, [mark]) + findings


def _shares(inference: Inference, cases: NDArray[Any], flagged: NDArray[Any]) -> dict[str, Metric]:
    among = {"sensitivity": cases, "specificity": ~cases, "PPV": flagged, "NPV": ~flagged}
    return {
        label.lower(): Metric(
            label=label,
            **(inference.take(rows).share((cases == flagged)[rows])._asdict() if rows.any() else {"value": None}),
            method=inference.method("Wilson's interval"),
            better="higher",
        )
        for label, rows in among.items()
    }
