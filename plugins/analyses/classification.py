"""The `classification-metrics` analysis, which measures how good the predicted classes are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness import Analysis, Figure, Findings, Inference, Metric, Options, Run, Series, Table

from ..classes import class_scores, confusion
from .roc import roc
from .wording import answer_for_classes, with_meanings

# The name and the label of each score, in the order in which `class_scores` returns them.
SCORES = {"precision": "precision", "recall": "recall", "f1": "F1"}


class ClassificationMetrics(Analysis[Options]):
    """Report precision, recall, F1 and the confusion matrix, and what else the kind of outcome allows."""

    def analyse(self, run: Run) -> Findings:
        """Add the AUC for two classes. For ordered classes, add how often the highest is under-rated."""
        frame = with_class_numbers(run.predictions, run.classes)
        by_source = {str(name): rows for name, rows in frame.groupby("source")} if "source" in frame else {}
        findings = _precision_recall_f1(frame, run.classes, "", "Scores by class")
        findings += Findings(
            answer=answer_for_classes(run, findings.metrics["macro_f1"]),
            tables=[_confusion_table(by_source or {"all": frame}, run.classes)],
        )
        if len(run.classes) == 2:
            probabilities = frame[f"p_{run.classes[1]}"].to_numpy()
            findings += roc(frame, frame["observed"].to_numpy() == 1, probabilities, f"in the class {run.classes[1]}")
        if run.ordered:
            findings += _under_rating(frame, by_source, run.classes)
        # Where all of an author's posts have the same label, it is the author's label, so authors are scored too.
        if run.ordered and run.card.unit == "post" and frame.groupby("author")["observed"].nunique().max() == 1:
            authors = frame.groupby("author", as_index=False)[["fold", "observed", "predicted", "baseline"]].max()
            title = "Scores by author, each given the highest class predicted for any of their posts"
            findings += _precision_recall_f1(authors, run.classes, "author_", title)
        return findings


def with_class_numbers(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Return the predictions with each class's name replaced by its index in `classes`."""
    columns = ("observed", "predicted", "baseline")
    return predictions.assign(**{name: pd.Index(classes).get_indexer(pd.Index(predictions[name])) for name in columns})


def confusion_of(frame: pd.DataFrame, classes: Sequence[str], column: str = "predicted") -> np.ndarray:
    """Count a frame of class numbers into a confusion matrix `[observed class, class in column]`."""
    return confusion(frame["observed"].to_numpy(), frame[column].to_numpy(), len(classes))


def resampled_confusions(frame: pd.DataFrame, classes: Sequence[str], inference: Inference) -> np.ndarray:
    """Return a confusion matrix for each bootstrap resample of the authors: `[resample, observed, predicted]`."""
    cells = (frame["observed"] * len(classes) + frame["predicted"]).to_numpy()
    return inference.resampled_counts(cells, len(classes) ** 2).reshape(-1, len(classes), len(classes))


def _scores_with_macro(counts: np.ndarray) -> np.ndarray:
    """Turn confusion matrices into scores `[..., score, class]`, with the macro average as one more class."""
    scores = class_scores(counts)
    return np.concatenate([scores, scores.mean(axis=-1, keepdims=True)], axis=-1)


def _precision_recall_f1(frame: pd.DataFrame, classes: Sequence[str], prefix: str, title: str) -> Findings:
    """Report each class's scores as a table and a figure, and their macro averages as metrics.

    `prefix` starts the name of each. It is "author_" if the frame's rows are authors, and otherwise empty.
    """
    inference = Inference.of(frame)
    counts = confusion_of(frame, classes)
    values = _scores_with_macro(counts)
    baseline = _scores_with_macro(confusion_of(frame, classes, "baseline"))
    resampled = _scores_with_macro(resampled_confusions(frame, classes, inference))
    low, high = np.clip(inference.resampled_interval(values, resampled), 0, 1)
    # The order is reversed so that macro-F1, the main metric, comes first.
    metrics = {
        f"{prefix}macro_{name}": Metric(
            label=f"macro-{label} by author" if prefix else f"macro-{label}",
            value=values[score, -1],
            low=low[score, -1],
            high=high[score, -1],
            baseline=baseline[score, -1],
            method=inference.bootstrap_method,
            better="higher",
        )
        for score, (name, label) in reversed(list(enumerate(SCORES.items())))
    }
    names = [*classes, "macro average"]
    table = Table(
        name=f"{prefix}class_scores",
        title=title,
        columns={"class": "", "n": ""}
        | dict.fromkeys(("precision", "P low", "P high", "recall", "R low", "R high", "F1", "F low", "F high"), ".3f"),
        rows=[
            [name, size, *np.stack([values, low, high], axis=-1)[:, number].ravel()]
            for number, (name, size) in enumerate(zip(names, [*counts.sum(axis=1), len(frame)], strict=True))
        ],
        note="Precision is the share of a class's predictions that are right, recall the share of its members that "
        "are found, and F1 their balance. Higher is better, and 1 is perfect. The macro average weighs each class the "
        f"same. Low and high bound a 95% interval: {inference.bootstrap_method}.",
    )
    figure = Figure(
        name=table.name,
        title=title,
        x_label="class",
        y_label="score, with its 95% interval",
        series=[
            Series(label=label, x=list(names), y=values[score], low=low[score], high=high[score], style="points")
            for score, label in enumerate(SCORES.values())
        ],
        note="Higher is better, and 1 is perfect. A long bar means that the class has too few members to be sure.",
    )
    return Findings(
        metrics=with_meanings(metrics, "Each author counts once." if prefix else ""), tables=[table], figures=[figure]
    )


def _confusion_table(by_source: dict[str, pd.DataFrame], classes: Sequence[str]) -> Table:
    """Return one table that holds a confusion matrix for each source of labels."""
    return Table(
        name="confusion",
        title="Confusion matrix by source" if len(by_source) > 1 else "Confusion matrix",
        columns={"source": "", "true class": ""} | {f"as {name}": "" for name in classes},
        rows=[
            [source, name, *counts]
            for source, frame in by_source.items()
            for name, counts in zip(classes, confusion_of(frame, classes), strict=True)
        ],
        note="Each row counts what one true class was predicted as. Ideally every count lies on the diagonal.",
    )


def _share_under_rated(counts: np.ndarray, lower_classes: slice = slice(-1)) -> Any:
    """From confusion matrices, return the share of the highest class that was predicted as one of `lower_classes`."""
    highest = counts[..., -1, :]
    with np.errstate(invalid="ignore"):
        return highest[..., lower_classes].sum(axis=-1) / highest.sum(axis=-1)


def _under_rating(frame: pd.DataFrame, by_source: dict[str, pd.DataFrame], classes: Sequence[str]) -> Findings:
    """Report how often the highest class is predicted as a lower one, overall and for each source of labels."""
    inference = Inference.of(frame)
    value = _share_under_rated(confusion_of(frame, classes))
    resampled = _share_under_rated(resampled_confusions(frame, classes, inference))
    low, high = np.clip(inference.resampled_interval(value, resampled), 0, 1)
    metric = Metric(
        label=f"{classes[-1]} under-rated",
        value=value,
        low=low,
        high=high,
        baseline=_share_under_rated(confusion_of(frame, classes, "baseline")),
        method=inference.bootstrap_method,
        better="lower",
    )
    confusions = {source: confusion_of(rows, classes) for source, rows in by_source.items()}
    table = Table(
        name="under_rating",
        title=f"How often the highest class, {classes[-1]}, is under-rated",
        columns={"source": "", "n": "", "as any lower class": ".1%", f"as {classes[0]}": ".1%"},
        rows=[
            [source, counts[-1].sum(), _share_under_rated(counts), _share_under_rated(counts, lower_classes=slice(1))]
            for source, counts in confusions.items()
        ],
        note="The share of that class's members who were put in a lower one. Lower is better, and 0% is ideal.",
    )
    return Findings(metrics=with_meanings({"under_rated": metric}), tables=[table] if by_source else [])
