"""Whether classifiers' macro-F1 differs, over resamples of the same authors."""

from collections.abc import Mapping
from typing import Any

from harness import Comparison, Findings, Inference, Table

from ..classes import macro_f1
from .classification import coded, counts_of, resampled_counts
from .options import PairedOptions
from .paired import DETECTABLE, caveats, differences_of, inference_for


class PairedBootstrap(Comparison[PairedOptions]):
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        classes = sorted({name for frame in predictions.values() for name in (*frame["observed"], *frame["predicted"])})
        frames = {label: coded(frame, classes) for label, frame in predictions.items()}
        first, *others = frames
        reference, chosen = frames[first], inference_for(frames[first], self.options)
        scores = {label: float(macro_f1(counts_of(frame, len(classes)))) for label, frame in frames.items()}
        resampled = {label: macro_f1(resampled_counts(frame, len(classes), chosen)) for label, frame in frames.items()}

        def test(inference: Inference, label: str) -> Any:
            return inference.resampled_test(scores[label] - scores[first], resampled[label] - resampled[first])

        differences = differences_of({label: scores[label] for label in others}, test, reference, self.options)
        table = Table(
            name="paired_bootstrap",
            title=f"Against {first} (macro-F1 {scores[first]:.4f}), on the same {len(reference):,} units",
            columns={"run": "", "macro-F1": ".4f"}
            | dict.fromkeys(("difference", "95% low", "95% high"), "+.4f")
            | {"p": "#.3g", "Holm p": "#.3g", "detectable": ".4f"},
            rows=[
                [label, own.score, own.value, own.low, own.high, own.p, own.holm_p, own.detectable]
                for label, own in differences.items()
            ],
            note=f"Two-sided paired test ({chosen.bootstrap_method}). "
            f"A positive difference favours the row. {DETECTABLE}",
        )
        return Findings(differences=differences, tables=[table], notes=caveats(reference, self.options))
