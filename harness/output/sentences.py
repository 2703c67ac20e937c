"""A run's question and its answer, in plain words."""

from collections.abc import Sequence

from ..api.findings import Metric
from ..corpus.flow import plural
from ..results.record import Record


def join_with_and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_interval(metric: Metric) -> str:
    interval = "" if metric.low is None else f" (95% interval {metric.low:.2f} to {metric.high:.2f})"
    return f"{metric.value:.2f}{interval}"


def question(record: Record) -> str:
    outcome = record.corpus_facts.outcome or "the outcome"
    source = "each post" if record.corpus_facts.unit == "post" else "what people wrote"
    if record.saved_model:
        return f"How well does a saved model of {record.saved_model.outcome} predict {outcome} in other people?"
    return f"How well does {record.encoder or f'the head {record.head}'} predict {outcome} from {source}?"


def answer(record: Record) -> str:
    who = f"On {record.counts.test:,} {plural(record.corpus_facts.unit)} that it was not trained on"
    sentences = _of_classes(record, who) if record.corpus_facts.classes else _of_scores(record, who)
    return " ".join([*sentences, *(own.answer for own in record.contributions.values() if own and own.answer)])


def _of_scores(record: Record, who: str) -> list[str]:
    r, error, sentences = record.metrics.get("r"), record.metrics.get("mse"), []
    if r and r.value is not None:
        sentences.append(f"{who}, its predictions correlate with the observed scores at r = {with_interval(r)}.")
        if r.low is not None and r.low <= 0:
            sentences.append("That is no better than chance could give.")
    elif r:
        sentences.append(f"{who}, it has no r: its predictions are constant, or its folds too small.")
    if error and error.value is not None and error.baseline is not None:
        sentences.append(
            f"A prediction is typically {error.value**0.5:.3g} points off (the root of the MSE), against "
            f"{error.baseline**0.5:.3g} for always guessing the mean."
        )
    return sentences


def _of_classes(record: Record, who: str) -> list[str]:
    f1 = record.metrics.get("macro_f1")
    if f1 is None or f1.value is None or f1.baseline is None:
        return []
    return [
        f"{who}, it tells the {len(record.corpus_facts.classes)} classes apart with a macro-F1 of {with_interval(f1)}, "
        f"where 1 is perfect and always guessing the commonest class gives {f1.baseline:.2f}."
    ]
