"""Whether runs' errors differ, on the same people. Units weigh as they do in the MSE, and authors are the clusters."""

from collections.abc import Mapping
from typing import Any

from harness import Comparison, Findings, Table

from .options import PairedTOptions
from .paired import DETECTABLE, caveats, differences_of, inference_for


class PairedT(Comparison[PairedTOptions]):
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        power, measure = (2, "MSE") if self.options.errors == "squared" else (1, "MAE")
        errors = {
            label: abs(own["predicted"] - own["observed"]).to_numpy() ** power for label, own in predictions.items()
        }
        first, *others = predictions
        reference, scores = predictions[first], {label: errors[label].mean() for label in others}
        differences = differences_of(
            scores, lambda inference, label: inference.test(errors[label] - errors[first]), reference, self.options
        )
        method = inference_for(reference, self.options).method("each person once")
        table = Table(
            name="paired_t",
            title=f"Against {first} ({measure} {errors[first].mean():.5g}), "
            f"on the same {reference['author'].nunique():,} people",
            columns={"run": "", measure: "#.5g"}
            | dict.fromkeys(("difference", "95% low", "95% high"), "+#.4g")
            | {"t": ".3f", "p": "#.3g", "Holm p": "#.3g", "detectable": "#.3g"},
            rows=[
                [label, own.score, own.value, own.low, own.high, own.statistic, own.p, own.holm_p, own.detectable]
                for label, own in differences.items()
            ],
            note=f"Two-sided paired t-test on {self.options.errors} errors ({method}). "
            f"A negative difference favours the row. {DETECTABLE}",
        )
        return Findings(differences=differences, tables=[table], notes=caveats(reference, self.options))
