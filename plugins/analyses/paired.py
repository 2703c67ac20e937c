"""What the paired tests share: with and without the correction, and Holm's over the runs."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from harness import Difference, Inference

from .options import PairedOptions

DETECTABLE = (
    "Detectable is the smallest true difference that the test had 80% power to find, before Holm's correction, "
    "which is over this table."
)


def inference_for(reference: pd.DataFrame, options: PairedOptions) -> Inference:
    return Inference.of(reference, corrected=None if options.corrected else False)


def differences_of(
    scores: Mapping[str, float], test: Callable[[Inference, str], Any], reference: pd.DataFrame, options: PairedOptions
) -> dict[str, Difference]:
    """`scores` are those of the runs after the first, and `test` tests one of them."""
    chosen, plain = inference_for(reference, options), Inference.of(reference, corrected=False)
    tests = {label: test(chosen, label) for label in scores}
    return {
        label: Difference(
            score=scores[label],
            **own.difference._asdict(),
            statistic=own.statistic,
            p=own.p,
            holm_p=holm_p,
            plain_p=test(plain, label).p,
            detectable=own.detectable,
        )
        for (label, own), holm_p in zip(tests.items(), Inference.holm([own.p for own in tests.values()]), strict=True)
    }


def caveats(reference: pd.DataFrame, options: PairedOptions) -> list[str]:
    if options.corrected or reference["fold"].nunique() == 1:
        return []
    return ["This test ignores the training people that folds share, so it finds too many differences."]
