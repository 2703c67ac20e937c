"""Whether classifiers' macro-F1 differs, over resamples of the same authors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness import Comparison, Difference, Findings, Options, Table

from ..statistics import RESAMPLES, holm, macro_f1
from .classification import coded, counts_of, resampled_counts


class PairedBootstrap(Comparison[Options]):
    def compare(self, predictions: Mapping[str, Any]) -> Findings:
        classes = sorted({name for frame in predictions.values() for name in (*frame["observed"], *frame["predicted"])})
        frames = {label: coded(frame, classes) for label, frame in predictions.items()}
        scores = {label: float(macro_f1(counts_of(frame, len(classes)))) for label, frame in frames.items()}
        # The resamples are seeded, so every run meets the same ones.
        resampled = {label: macro_f1(resampled_counts(frame, len(classes))) for label, frame in frames.items()}
        first, *others = frames
        found, p_values = {}, []
        for label in others:
            difference, spread = scores[label] - scores[first], resampled[label] - resampled[first]
            p_values.append((1 + (abs(spread - difference) >= abs(difference)).sum()) / (1 + RESAMPLES))
            low, high = np.percentile(spread, [2.5, 97.5])
            found[label] = {"score": scores[label], "value": difference, "low": low, "high": high, "p": p_values[-1]}
        differences = {
            label: Difference(**found[label], holm_p=p) for label, p in zip(others, holm(p_values), strict=True)
        }
        table = Table(
            name="paired_bootstrap",
            title=f"Against {first} (macro-F1 {scores[first]:.4f}), on the same {len(frames[first]):,} units",
            columns={"run": "", "macro-F1": ".4f"}
            | dict.fromkeys(("difference", "95% low", "95% high"), "+.4f")
            | dict.fromkeys(("p", "Holm p"), "#.3g"),
            rows=[
                [label, own.score, own.value, own.low, own.high, own.p, own.holm_p]
                for label, own in differences.items()
            ],
            note=f"Two-sided paired bootstrap of authors, {RESAMPLES:,} resamples. A positive difference favours the "
            "row. Holm's correction is over this table.",
        )
        return Findings(differences=differences, tables=[table])
