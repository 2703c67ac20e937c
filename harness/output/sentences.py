"""States a run's question and its answer in plain words, for the opening of its report."""

from collections.abc import Sequence

from ..api.findings import Metric
from ..corpus.flow import plural
from ..results.record import Record


def join_with_and(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def with_interval(metric: Metric) -> str:
    """Write a metric's value to two decimals, with its confidence interval if it has one."""
    interval = "" if metric.low is None else f" (95% interval {metric.low:.2f} to {metric.high:.2f})"
    return f"{metric.value:.2f}{interval}"


def source_of_predictions(record: Record) -> str:
    """Say what a run predicts from, as in "from what people wrote"."""
    if record.feature_sets and not record.encoder:
        names = join_with_and([feature_set.name for feature_set in record.feature_sets])
        return f"from a blend that includes {names}" if _is_blend(record) else f"from {names}"
    return "from each post" if record.corpus_facts.unit == "post" else "from what people wrote"


def question(record: Record) -> str:
    """State the question that a run answers."""
    outcome = record.outcome_name
    controls = f", together with {join_with_and(record.controls)}" if record.controls else ""
    added = ", and what does language add" if record.controls else ""
    if record.outside:
        return f"How well do the predictions of {record.outside.name} agree with the true values of {outcome}?"
    if saved := record.saved_model:
        return f"How well does a saved model of {saved.outcome} predict {outcome} in other people{added}?"
    names = [feature_set.name for feature_set in record.feature_sets]
    if _is_blend(record) and names:
        return f"How well does a blend that includes {join_with_and(names)} predict {outcome}{controls}{added}?"
    if len(names) > 1:
        return f"How well does a combination of {join_with_and(names)} predict {outcome}{controls}{added}?"
    if names and not record.encoder:
        return f"How well do the features in {names[0]} predict {outcome}{controls}{added}?"
    return f"How well does {_method(record)} predict {outcome} {source_of_predictions(record)}{controls}{added}?"


def _is_blend(record: Record) -> bool:
    """Tell whether a run's head is a blend, which may read the texts itself as well as its named feature sets."""
    return any(plugin.kind == "head" and plugin.category == "blend" for plugin in record.plugins)


def _method(record: Record) -> str:
    """Name a run's method by its encoder, or by its head if it has none."""
    if record.encoder:
        return f"a model that uses the encoder {record.encoder} (a program that turns text into numbers)"
    return next((plugin.label for plugin in record.plugins if plugin.kind == "head"), "") or f"the head {record.head}"


def method_in_words(record: Record) -> str:
    """Say what the parts of a run's method are, as in "encoder: roberta-base; layers: greedy; head: ridge"."""
    if record.outside or record.saved_model:
        return record.method
    is_one_encoder = record.encoder and len(record.feature_sets) == 1
    parts = {
        "encoder" if is_one_encoder else "features": record.feature_names,
        "layers": record.layers,
        "head": record.head,
        "controls": join_with_and(record.controls),
    }
    return "; ".join(f"{part}: {name}" for part, name in parts.items() if name)


def answer(record: Record) -> str:
    """Give each analysis's answer as a paragraph. If that of the first metric has none, state that metric."""
    contributions = [contribution for contribution in record.contributions.values() if contribution]
    answers = [contribution.answer for contribution in contributions if contribution.answer]
    metric, name = record.first_metric, next(iter(record.metrics), None)
    is_explained = any(contribution.answer and name in contribution.metrics for contribution in contributions)
    if metric and metric.value is not None and not is_explained:
        tested = f"{record.counts.test:,} {plural(record.corpus_facts.unit)}"
        unseen = "" if record.outside else " that it was not trained on"
        baseline = "" if metric.baseline is None else f", against {metric.baseline:.2f} for the baseline"
        answers.insert(0, f"On {tested}{unseen}, its {metric.label} is {with_interval(metric)}{baseline}.")
    if answers and record.controls:
        answers[0] = f"This model uses both language and the controls ({join_with_and(record.controls)}). {answers[0]}"
    return "\n\n".join(answers)
