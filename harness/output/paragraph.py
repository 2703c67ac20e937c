"""A paper's methods paragraph, written from a run's record alone."""

from collections.abc import Sequence

from ..api.citations import Citation
from ..api.inference import CORRECTION
from ..base.names import PACKAGE
from ..corpus.flow import describe_step, plural
from ..results.record import Record
from .cells import settled_on
from .references import in_text, software
from .sentences import join_with_and


def citations_of(record: Record) -> list[Citation]:
    of_plugins = [citation for plugin in record.plugins for citation in plugin.citations]
    return list(dict.fromkeys([*record.corpus_facts.citations, *of_plugins, _software(record)]))


def methods_paragraph(record: Record) -> str:
    return " ".join(
        filter(
            None,
            [
                _people(record),
                _features(record),
                _methods_of(record, "strategy"),
                _model(record),
                _methods_of(record, "head"),
                _testing(record),
                _methods_of(record, "analysis"),
                _versions(record),
            ],
        )
    )


def _software(record: Record) -> Citation:
    return software(record.versions[PACKAGE], int(record.created[:4]))


def _cited(citations: Sequence[Citation]) -> str:
    return f" ({'; '.join(map(in_text, citations))})" if citations else ""


def _cited_for(record: Record, kind: str) -> str:
    return _cited([citation for plugin in record.plugins if plugin.kind == kind for citation in plugin.citations])


def _methods_of(record: Record, kind: str) -> str:
    """Join the sentences with which the run's plugins of this kind describe themselves."""
    sentences = [plugin.methods for plugin in record.plugins if plugin.kind == kind and plugin.methods]
    return " ".join(sentences).replace("{unit}", record.corpus_facts.unit)


def _people(record: Record) -> str:
    corpus, flow = record.corpus_facts, record.flow
    lost = [
        f"{count:,} {describe_step(step, corpus.unit, corpus.min_words)}"
        for step, count in flow.items()
        if count and step not in ("read", "analysed")
    ]
    source = (
        ""
        if corpus.access == "private"
        else f" of the {'synthetic ' if corpus.synthetic else ''}{record.corpus} corpus"
    )
    credit = _cited(corpus.citations) or (f" ({corpus.credit})" if corpus.credit and not corpus.synthetic else "")
    classes = f", in the classes {join_with_and(corpus.classes)}" if corpus.classes else ""
    return (
        f"We predicted {corpus.outcome or 'the outcome'}{classes} for {flow['analysed']:,} "
        f"{plural(corpus.unit)}{source}{credit}"
        + (
            f", after excluding {join_with_and(lost)} from the {flow['read']:,} that were read."
            if lost
            else "; none was excluded."
        )
    )


def _features(record: Record) -> str:
    facts = record.encoder_facts
    if facts is None:
        return ""
    revision = f", revision {facts.description['revision']}" if facts.description.get("revision") else ""
    sentence = f"Texts were encoded with {record.encoder}{_cited_for(record, 'encoder')}{revision}."
    if record.fits[0].layers:
        sentence = f"{sentence} {_methods_of(record, 'encoder')}".strip()
    if not (record.layers and facts.depth):
        return sentence
    chosen = ["+".join(map(str, fit.layers or [])) for fit in record.fits]
    if len(set(chosen)) > 1:
        return (
            f"{sentence} Of its {facts.depth} layers, the {record.layers} strategy{_cited_for(record, 'strategy')} "
            f"chose {join_with_and(chosen)} in the {len(chosen)} folds."
        )
    return (
        f"{sentence} Of its {facts.depth} layers, we used {chosen[0]} "
        f"({record.layers}){_cited_for(record, 'strategy')}."
    )


def _model(record: Record) -> str:
    settled = f", with {join_with_and(settled_on(record))}" if settled_on(record) else ""
    controls = f" The model also had {join_with_and(record.controls)} as covariates." if record.controls else ""
    label = next(plugin.label for plugin in record.plugins if plugin.kind == "head") or record.head
    return f"The predictive model was {label}{_cited_for(record, 'head')}{settled}.{controls}"


def _testing(record: Record) -> str:
    counts, inner = record.counts, record.corpus_facts.inner_folds
    choices = "penalty or layers" if record.layers else "penalty"
    tuned = f", and any choice of {choices} used {inner} inner folds of the training people alone" if inner else ""
    if saved := record.saved_model:
        split = f"It had been trained on {saved.people:,} people to predict {saved.outcome}, and was applied unchanged."
    elif len(record.fits) > 1:
        split = (
            f"It was tested by {len(record.fits)}-fold cross-validation, with no person in more than one fold{tuned}."
        )
    else:
        validation = f" (with {counts.validation:,} more for validation)" if counts.validation else ""
        split = (
            f"It was trained on {counts.train:,}{validation} and tested on {counts.test:,} "
            f"{plural(record.corpus_facts.unit)}{tuned}."
        )
    by_method: dict[str, list[str]] = {}
    for metric in record.metrics.values():
        if metric.low is not None and metric.method:
            by_method.setdefault(metric.method.replace(f"; {CORRECTION}", ""), []).append(metric.label)
    reported = "; ".join(f"for {join_with_and(labels)} ({method})" for method, labels in by_method.items())
    sentences = [split, f"We report two-sided 95% intervals {reported}." if reported else ""]
    if any(CORRECTION in metric.method for metric in record.metrics.values()):
        sentences.append("The variance of each score was doubled, to allow for the training people that folds share.")
    return " ".join(filter(None, sentences))


def _versions(record: Record) -> str:
    others = [f"{name} {version}" for name, version in record.versions.items() if name != PACKAGE]
    return (
        f"Analyses used {PACKAGE} {record.versions[PACKAGE]}{_cited([_software(record)])}, "
        f"with {join_with_and(others)}, and seed {record.seed}."
    )
