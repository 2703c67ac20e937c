"""The sentences with which a report opens: how well the model did, in plain words."""

from collections.abc import Mapping

from harness import Metric, Run


def answer_for_scores(run: Run, metrics: Mapping[str, Metric]) -> str:
    """State the correlation, and the typical error beside that of predicting the mean."""
    r, mse = metrics["r"], metrics.get("mse")
    if r.value is None:
        sentences = [f"{_held_out(run)}, it has no r: its predictions are constant, or its folds too small."]
    else:
        sentences = [
            f"{_held_out(run)}, its predictions correlate with the observed scores at r = {_with_interval(r)}."
        ]
    if r.low is not None and r.low <= 0:
        sentences.append("That is no better than chance could give.")
    if mse and mse.value is not None and mse.baseline is not None:
        sentences.append(
            f"A prediction is typically {mse.value**0.5:.3g} points off (the root of the MSE), against "
            f"{mse.baseline**0.5:.3g} for always guessing the mean."
        )
    return " ".join(sentences)


def answer_for_classes(run: Run, macro_f1: Metric) -> str:
    """State the macro-F1 beside that of always guessing the commonest class."""
    return (
        f"{_held_out(run)}, it tells the {len(run.classes)} classes apart with a macro-F1 of "
        f"{_with_interval(macro_f1)}, where 1 is perfect and always guessing the commonest class gives "
        f"{macro_f1.baseline:.2f}."
    )


def _held_out(run: Run) -> str:
    return f"On {len(run.predictions):,} {'posts' if run.card.unit == 'post' else 'people'} that it was not trained on"


def _with_interval(metric: Metric) -> str:
    interval = "" if metric.low is None else f" (95% interval {metric.low:.2f} to {metric.high:.2f})"
    return f"{metric.value:.2f}{interval}"
