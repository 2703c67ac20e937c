"""Analyses of a run, and comparisons of runs."""

from collections.abc import Iterator

from harness import Plugin, hookimpl

from .options import PairedTOptions


@hookimpl
def register_analyses() -> Iterator[Plugin]:
    yield Plugin(
        "regression-metrics",
        "Mean squared error and Pearson's r",
        f"{__name__}.regression:RegressionMetrics",
        needs=["regression"],
        default=True,
    )
    yield Plugin(
        "disattenuated-r",
        "r corrected for the reliability that the corpus declares",
        f"{__name__}.regression:DisattenuatedR",
        needs=["regression"],
        default=True,
    )
    yield Plugin(
        "paired-t",
        "For `bench compare`: a paired t-test on each person's error",
        f"{__name__}.paired_t:PairedT",
        options=PairedTOptions,
        needs=["comparison", "regression"],
        default=True,
    )
