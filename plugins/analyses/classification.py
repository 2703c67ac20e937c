"""How good predicted classes are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness import Analysis, Figure, Findings, Inference, Metric, Options, Run, Series, Table

from ..classes import class_scores, confusion
from .answers import answer_for_classes
from .meanings import explained
from .roc import roc

SCORES = {"precision": "precision", "recall": "recall", "f1": "F1"}


def coded(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """With each class as its index."""
    columns = ("observed", "predicted", "baseline")
    return predictions.assign(**{name: pd.Index(classes).get_indexer(pd.Index(predictions[name])) for name in columns})


def counts_of(frame: pd.DataFrame, classes: int, column: str = "predicted") -> NDArray[Any]:
    return confusion(frame["observed"].to_numpy(), frame[column].to_numpy(), classes)


def resampled_counts(frame: pd.DataFrame, classes: int, inference: Inference) -> NDArray[Any]:
    cells = (frame["observed"] * classes + frame["predicted"]).to_numpy()
    return inference.resampled_counts(cells, classes**2).reshape(-1, classes, classes)


class ClassificationMetrics(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        frame, classes = coded(run.predictions, run.classes), run.classes
        findings = _scores(frame, classes, "", "Scores by class")
        findings += Findings(answer=answer_for_classes(run, findings.metrics["macro_f1"]))
        sources = {str(name): own for name, own in frame.groupby("source")} if "source" in frame else {}
        findings += Findings(tables=[_confusion_table(sources or {"all": frame}, classes)])
        if len(classes) == 2:
            chances = frame[f"p_{classes[1]}"].to_numpy()
            findings += roc(frame, frame["observed"].to_numpy() == 1, chances, f"in the class {classes[1]}", [])
        if run.ordered:
            findings += _under_rating(frame, sources, classes)
        if run.ordered and run.card.unit == "post" and frame.groupby("author")["observed"].nunique().max() == 1:
            authors = frame.groupby("author", as_index=False)[["fold", "observed", "predicted", "baseline"]].max()
            title = "Scores by author, each given the highest class predicted for any of their posts"
            findings += _scores(authors, classes, "author_", title)
        return findings


def _scores(frame: pd.DataFrame, classes: Sequence[str], prefix: str, title: str) -> Findings:
    def with_macro(counts: NDArray[Any]) -> NDArray[Any]:
        scores = class_scores(counts)
        return np.concatenate([scores, scores.mean(axis=-1, keepdims=True)], axis=-1)

    counts, inference = counts_of(frame, len(classes)), Inference.of(frame)
    values, baseline = with_macro(counts), with_macro(counts_of(frame, len(classes), "baseline"))
    resampled = with_macro(resampled_counts(frame, len(classes), inference))
    low, high = np.clip(inference.resampled_interval(values, resampled), 0, 1)
    metrics = {
        f"{prefix}macro_{name}": Metric(
            label=f"macro-{label} by author" if prefix else f"macro-{label}",
            value=values[at, -1],
            low=low[at, -1],
            high=high[at, -1],
            baseline=baseline[at, -1],
            method=inference.bootstrap_method,
            better="higher",
        )
        for at, (name, label) in reversed(list(enumerate(SCORES.items())))
    }
    names = [*classes, "macro average"]
    table = Table(
        name=f"{prefix}class_scores",
        title=title,
        columns={"class": "", "n": ""}
        | {
            heading: ".3f"
            for label in SCORES.values()
            for heading in (label, f"{label[0].upper()} low", f"{label[0].upper()} high")
        },
        rows=[
            [name, size, *np.stack([values, low, high], axis=-1)[:, at].ravel()]
            for at, (name, size) in enumerate(zip(names, [*counts.sum(axis=1), len(frame)], strict=True))
        ],
        note="Precision is the share of a class's predictions that are right, recall the share of its members that "
        "are found, and F1 their balance. Higher is better, and 1 is perfect. The macro average weighs each class the "
        f"same. Low and high bound a 95% interval: {inference.bootstrap_method}.",
    )
    series = [
        Series(label=label, x=list(names), y=values[at], low=low[at], high=high[at], style="points")
        for at, label in enumerate(SCORES.values())
    ]
    figure = Figure(
        name=table.name,
        title=title,
        x_label="class",
        y_label="score, with its 95% interval",
        series=series,
        note="Higher is better, and 1 is perfect. A long bar means that the class has too few members to be sure.",
    )
    return Findings(
        metrics=explained(metrics, "Each author counts once." if prefix else ""), tables=[table], figures=[figure]
    )


def _confusion_table(sources: dict[str, pd.DataFrame], classes: Sequence[str]) -> Table:
    return Table(
        name="confusion",
        title="Confusion matrix by source" if len(sources) > 1 else "Confusion matrix",
        columns={"source": "", "true class": ""} | {f"as {name}": "" for name in classes},
        rows=[
            [source, name, *row]
            for source, own in sources.items()
            for name, row in zip(classes, counts_of(own, len(classes)), strict=True)
        ],
        note="Each row counts what one true class was predicted as. Ideally every count lies on the diagonal.",
    )


def _under_rating(frame: pd.DataFrame, sources: dict[str, pd.DataFrame], classes: Sequence[str]) -> Findings:
    def share(counts: NDArray[Any], lower: slice = slice(-1)) -> Any:
        highest = counts[..., -1, :]
        with np.errstate(invalid="ignore"):
            return highest[..., lower].sum(axis=-1) / highest.sum(axis=-1)

    value, inference = share(counts_of(frame, len(classes))), Inference.of(frame)
    resampled = share(resampled_counts(frame, len(classes), inference))
    low, high = np.clip(inference.resampled_interval(value, resampled), 0, 1)
    metric = Metric(
        label=f"{classes[-1]} under-rated",
        value=value,
        low=low,
        high=high,
        baseline=share(counts_of(frame, len(classes), "baseline")),
        method=inference.bootstrap_method,
        better="lower",
    )
    counts = {source: counts_of(own, len(classes)) for source, own in sources.items()}
    table = Table(
        name="under_rating",
        title=f"How often the highest class, {classes[-1]}, is under-rated",
        columns={"source": "", "n": "", "as any lower class": ".1%", f"as {classes[0]}": ".1%"},
        rows=[[source, own[-1].sum(), share(own), share(own, slice(1))] for source, own in counts.items()],
        note="The share of that class's members who were put in a lower one. Lower is better, and 0% is ideal.",
    )
    return Findings(metrics=explained({"under_rated": metric}), tables=[table] if sources else [])
