"""Whether runs' errors differ, person by person."""

from collections.abc import Mapping
from typing import Any

from harness import Comparison, Difference, Findings, Table

from ..statistics import holm, paired_t
from .options import PairedTOptions


class PairedT(Comparison[PairedTOptions]):
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        power, measure = (2, "MSE") if self.options.errors == "squared" else (1, "MAE")
        # An author's posts are not independent, so each author counts once.
        errors = {
            label: ((frame["predicted"] - frame["observed"]).abs() ** power).groupby(frame["author"]).mean().to_numpy()
            for label, frame in predictions.items()
        }
        (first, reference), *others = errors.items()
        tests = [paired_t(error, reference) for _, error in others]
        differences = {
            label: Difference(
                score=error.mean(), **test.difference._asdict(), statistic=test.t, p=test.p, holm_p=holm_p
            )
            for (label, error), test, holm_p in zip(others, tests, holm([test.p for test in tests]), strict=True)
        }
        table = Table(
            name="paired_t",
            title=f"Against {first} ({measure} {reference.mean():.5g}), on the same {len(reference):,} people",
            columns={
                "run": "",
                measure: "#.5g",
                "difference": "+#.4g",
                "95% low": "+#.4g",
                "95% high": "+#.4g",
                "t": ".3f",
                "p": "#.3g",
                "Holm p": "#.3g",
            },
            rows=[
                [label, own.score, own.value, own.low, own.high, own.statistic, own.p, own.holm_p]
                for label, own in differences.items()
            ],
            note=f"Two-sided paired t-test on {self.options.errors} errors. A negative difference favours the row. "
            "Holm's correction is over this table.",
        )
        crossed = predictions[first]["fold"].nunique() > 1
        notes = ["Cross-validated predictions share training people, so the test is approximate."] if crossed else []
        return Findings(differences=differences, tables=[table], notes=notes)
