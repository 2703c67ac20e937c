"""Describes a run's model for a methods section: its features, its layers, its head and its covariates."""

from collections.abc import Sequence
from typing import Any

from ...corpus.lazy_covariates import is_named_words
from ...results.record import EncoderFacts, FeatureSetFacts, PluginFacts, Record
from ..sentences import join_with_and
from .cards import own_sentences, plugins_of, settings, sources, value_text

# A grid of more values than this is described by its ends.
LONGEST_LISTED_GRID = 10


def describe_features(record: Record) -> list[str]:
    """Return the statements about a run's encoders, its tables of features, and the layers that it read."""
    return [
        " ".join(_describe_encoder(record, *encoder) for encoder in record.encoders),
        " ".join(_describe_table(record, feature_set) for feature_set in record.feature_sets if feature_set.table),
        " ".join(_describe_strategy(record, strategy) for strategy in plugins_of(record, "strategy")),
        _describe_layers(record),
    ]


def describe_model(record: Record) -> list[str]:
    """Return the statements about how a run's predictions were made from its features."""
    if record.outside:
        return [
            f"The predictions were made by {record.outside.name}. That system was not trained or run here: we only "
            "scored its predictions, and could not check which data it had seen."
        ]
    (head,) = plugins_of(record, "head")
    if saved := record.saved_model:
        scale = " The outcome here was on another scale than the one that it had learned." * saved.other_scale
        return [
            f"The predictive model was {head.label or head.name}{sources(head)}. It had been trained on "
            f"{saved.people:,} people to predict {saved.outcome}, and was applied unchanged (checksum "
            f"{saved.checksum[:8]}).{scale}",
            _describe_covariates(record),
        ]
    return [
        _describe_head(record, head),
        " ".join(_describe_grid(name, grid) for name, grid in _grids(record, head).items()),
        _describe_fits(record, head),
        f"{_describe_covariates(record)} {_describe_adjustment(record)}".strip(),
    ]


def _also(record: Record, feature_set: FeatureSetFacts) -> str:
    """Return the word "also" for each feature set but the first."""
    return "" if feature_set is record.feature_sets[0] else "also "


def _describe_table(record: Record, feature_set: FeatureSetFacts) -> str:
    """Name a table of the user's own features."""
    assert feature_set.table is not None
    columns = feature_set.table.columns
    return (
        f"We {_also(record, feature_set)}used a table of features that were computed elsewhere ({feature_set.name}, "
        f"with {columns:,} column{'s' if columns > 1 else ''})."
    )


def _describe_encoder(record: Record, feature_set: FeatureSetFacts, facts: EncoderFacts, plugin: PluginFacts) -> str:
    """Name an encoder, and say how it read the texts. Its own sentences apply only if its pooled layers were read."""
    from_card = own_sentences(plugin, record) if feature_set.layers[0] else ""
    revision = f", revision {facts.description['revision']}" if facts.description.get("revision") else ""
    gives = f"{facts.width:,} number{'s' * (facts.width > 1)}"
    gives += f" in each of its {facts.depth} layers" if facts.depth > 1 else ""
    sentences = [
        f"Texts were {_also(record, feature_set)}encoded with {feature_set.name}{sources(plugin, from_card)}{revision}"
        f"{'' if plugin.methods else settings(plugin)}, which gives {gives}."
    ]
    if window := facts.description.get("window"):
        longer = facts.tally.get("cut_messages")
        count = f", and {longer:,} message{' was' if longer == 1 else 's were'} longer" if longer else ""
        sentences.append(f"It read at most {value_text(window)} tokens at once{count}.")
    if prefix := plugin.options.get("prefix"):
        sentences.append(f'The words "{prefix}" were put before each text, as a cue to the encoder.')
    return " ".join(filter(None, [*sentences, from_card]))


def _layered_sets(record: Record) -> list[FeatureSetFacts]:
    """List the encoders that have layers to choose from, if the run chose any."""
    return [each for each, facts, _ in record.encoders if record.layers and facts.depth and each.layers[0]]


def _describe_strategy(record: Record, strategy: PluginFacts) -> str:
    """Name the strategy that chose the layers, with its own sentences."""
    if not _layered_sets(record):
        return ""
    from_card = own_sentences(strategy, record)
    name = f"The layers were set by the {strategy.label or strategy.name} strategy{sources(strategy, from_card)}"
    return f"{name}{'' if strategy.methods else settings(strategy)}. {from_card}".strip()


def _describe_layers(record: Record) -> str:
    """Say which layers of each encoder were read, in each fold if they differ."""
    sentences = []
    for feature_set in _layered_sets(record):
        by_fold = [f"layer{'s' * (len(layers) > 1)} {value_text(layers)}" for layers in feature_set.layers]
        sentences.append(f"From {feature_set.name}, the model read {_once_or_by_fold(by_fold)}.")
    if any(len(layers) > 1 for feature_set in _layered_sets(record) for layers in feature_set.layers):
        sentences.append("The vectors of several layers were concatenated.")
    return " ".join(sentences)


def _describe_head(record: Record, head: PluginFacts) -> str:
    """Name the head, and let it say how it was fitted. One that says nothing is described by its options."""
    from_card, grids = own_sentences(head, record), [f"{name}s" for name in _grids(record, head)]
    # Earlier records hold "may_leave_grid" among the options, though nobody sets it.
    options = "" if head.methods else settings(head, without=(*grids, "may_leave_grid"))
    if not from_card and any(len(grid) > 1 for grid in _grids(record, head).values()):
        from_card = f"For tuning, the training people were divided into {record.corpus_facts.inner_folds} inner folds."
    return f"The predictive model was {head.label or head.name}{sources(head, from_card)}{options}. {from_card}".strip()


def _grids(record: Record, head: PluginFacts) -> dict[str, list[float]]:
    """Return the values from which each setting was chosen, by the setting's name.

    A model's summary has the chosen value, such as `alpha`. Its grid is the head's option of that name in the plural.
    """
    summary = record.fits[0].model_extra or {}
    options = {name: head.options.get(f"{name}s") for name, value in summary.items() if _is_number(value)}
    return {name: grid for name, grid in options.items() if isinstance(grid, list) and all(map(_is_number, grid))}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def _describe_grid(name: str, grid: Sequence[float]) -> str:
    """List the candidates for one setting."""
    if len(grid) == 1:
        return f"The value of {name} was fixed at {value_text(grid[0])}."
    if len(grid) > LONGEST_LISTED_GRID:
        return f"The grid for {name} had {len(grid)} values, from {value_text(min(grid))} to {value_text(max(grid))}."
    return f"The grid for {name} was {value_text(sorted(grid))}."


def _describe_fits(record: Record, head: PluginFacts) -> str:
    """Give the values that the fitted models report, and say if one was chosen from outside its grid."""
    summaries, grids = [fit.model_extra or {} for fit in record.fits], _grids(record, head)
    sentences = []
    for name, first in summaries[0].items():
        grid, values = grids.get(name, []), [summary.get(name) for summary in summaries]
        if not isinstance(first, str | int | float) or (len(grid) == 1 and set(values) == set(grid)):
            continue
        shown = _once_or_by_fold([value_text(value) for value in values])
        if not grid:
            sentences.append(f"The fitted model's value for {name.replace('_', ' ')} was {shown}.")
            continue
        sentences.append(f"The chosen {name} was {shown}.")
        if outside := sum(value is not None and not min(grid) <= value <= max(grid) for value in values):
            where = f" in {outside} of the {len(values)} folds" if len(values) > 1 else ""
            sentences.append(f"The grid was thus extended{where}.")
    return " ".join(sentences)


def _once_or_by_fold(values: Sequence[str]) -> str:
    """Write a value once if all folds agree on it, and otherwise list each fold's."""
    return values[0] if len(set(values)) == 1 else f"{'; '.join(values)} (in folds 1 to {len(values)})"


def _describe_covariates(record: Record) -> str:
    """Name the covariates."""
    names = [
        "the number of words written" if record.corpus_facts.counts_words and is_named_words(name) else name
        for name in record.controls
    ]
    if not names:
        return ""
    return (
        f"The model also had {join_with_and(names)} as covariates, so its scores are those of language and the "
        "covariates together."
    )


def _describe_adjustment(record: Record) -> str:
    """Say how the covariates were combined with language."""
    if not record.controls:
        return ""
    coded = "Categorical covariates were dummy-coded, and all were standardised on the training people."
    if record.corpus_facts.classes:
        return (
            f"{coded} A class-weighted logistic regression, with a fixed L2 penalty of 1, combined them with the text "
            "model's log probabilities, which came from the inner folds in which each training person was held out."
        )
    return (
        f"{coded} They were fitted first, by least squares. The text model was fitted to their residuals, and the "
        "two predictions were added."
    )
