"""Whether classifiers' macro-F1 differs, over resamples of the same authors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness import Comparison, Findings, Options, Table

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
        rows, p_values = [], []
        for label in others:
            difference, spread = scores[label] - scores[first], resampled[label] - resampled[first]
            p_values.append((1 + (abs(spread - difference) >= abs(difference)).sum()) / (1 + RESAMPLES))
            rows.append([label, scores[label], difference, *np.percentile(spread, [2.5, 97.5]), p_values[-1]])
        table = Table(
            name="paired_bootstrap",
            title=f"Against {first} (macro-F1 {scores[first]:.4f}), on the same {len(frames[first]):,} units",
            columns={"run": "", "macro-F1": ".4f"}
            | dict.fromkeys(("difference", "95% low", "95% high"), "+.4f")
            | dict.fromkeys(("p", "Holm p"), "#.3g"),
            rows=[[*row, adjusted] for row, adjusted in zip(rows, holm(p_values), strict=True)],
            note=f"Two-sided paired bootstrap of authors, {RESAMPLES:,} resamples. A positive difference favours the "
            "row. Holm's correction is over this table.",
        )
        return Findings(tables=[table])
