"""Analyses of a run, and comparisons of runs."""

from collections.abc import Iterator

from harness import Plugin, hookimpl

from .meanings import MEANINGS
from .options import InfluenceOptions, PairedOptions, PairedTOptions, ScreeningOptions, SubgroupOptions, WordsOptions


@hookimpl
def register_analyses() -> Iterator[Plugin]:
    yield Plugin(
        "regression-metrics",
        "Mean squared error and Pearson's r: by fold, pooled, and between and within people",
        f"{__name__}.regression:RegressionMetrics",
        needs=["regression"],
        provides=["leaderboard-metrics"],
        glossary=MEANINGS,
        default=True,
    )
    yield Plugin(
        "disattenuated-r",
        "r corrected for the reliability that the corpus declares",
        f"{__name__}.regression:DisattenuatedR",
        needs=["regression"],
        provides=["leaderboard-metrics"],
        glossary=MEANINGS,
        default=True,
    )
    yield Plugin(
        "classification-metrics",
        "Precision, recall and F1, confusion by source, under-rating, and for two classes AUC",
        f"{__name__}.classification:ClassificationMetrics",
        needs=["classification"],
        provides=["leaderboard-metrics"],
        glossary=MEANINGS,
        default=True,
    )
    yield Plugin(
        "controls",
        "With --controls: controls alone, language alone, both, and the gain",
        f"{__name__}.controls:ControlsGain",
        needs=["controls"],
        default=True,
    )
    yield Plugin(
        "layer-choices",
        "After a search: how often each layer is chosen across the outer folds",
        f"{__name__}.layers:LayerChoices",
        needs=["search"],
        default=True,
    )
    yield Plugin(
        "layer-search",
        "A search's error by layer, and the best candidates of each step",
        f"{__name__}.layers:LayerSearch",
        needs=["search"],
    )
    yield Plugin(
        "subgroups",
        "Error by subgroup",
        f"{__name__}.subgroups:Subgroups",
        options=SubgroupOptions,
        needs=["same-scale"],
    )
    yield Plugin(
        "calibration",
        "Observed against predicted: slope, intercept and a plot",
        f"{__name__}.calibration:Calibration",
        needs=["same-scale"],
        provides=["external-validation"],
    )
    yield Plugin(
        "screening",
        "AUC, sensitivity, specificity, PPV and NPV, for scores at or above a cut-off, or two classes",
        f"{__name__}.screening:Screening",
        options=ScreeningOptions,
    )
    yield Plugin(
        "learning-curve",
        "Error by the number of training people",
        f"{__name__}.learning_curve:LearningCurve",
        needs=["regression", "training"],
    )
    yield Plugin(
        "source-summary",
        "Units and their lengths by class, source and part of the split",
        f"{__name__}.source_summary:SourceSummary",
        needs=["classification", "sources", "training"],
    )
    yield Plugin(
        "influence",
        "How much each training example helps or harms each test example",
        f"{__name__}.influence.analysis:Influence",
        options=InfluenceOptions,
        needs=["influence"],
    )
    yield Plugin(
        "words",
        "For `bench words`: each 1-3-gram's, and each lexicon category's, correlation with the outcome",
        f"{__name__}.words.analysis:Words",
        options=WordsOptions,
        needs=["description"],
        default=True,
    )
    yield Plugin(
        "paired-bootstrap",
        "For `bench compare`: a paired bootstrap of authors on macro-F1",
        f"{__name__}.paired_bootstrap:PairedBootstrap",
        options=PairedOptions,
        needs=["comparison", "classification"],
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
