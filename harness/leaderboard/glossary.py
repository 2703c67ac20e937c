"""Explains the words in a ranked table, for the site. What a plugin's words mean comes from its card."""

from collections.abc import Sequence

from ..base.errors import UserError
from ..planning.registry import Registry
from .method import LOCAL_FOLDER
from .table import TRAINED_MARK, TRAINED_NOTE, Standing, TableColumn, TableRow

STANDINGS = {
    Standing.BEST: "It has the best score, which is flattered a little by its luck.",
    Standing.TIED: "Its gap to the best could be noise (p of .05 or more). That does not make them equal.",
    Standing.WORSE: "Its gap to the best is more than noise (p under .05).",
    Standing.SELF_REPORTED: "Its corpus is not open, so nobody has recomputed this score.",
    Standing.ARCHIVED: "Its task has changed since, so this score is no longer recomputed.",
}
ENCODER_MEANING = (
    "The pretrained model that turns a person's texts into vectors. Its layers, and the head that learns from them, "
    "follow its name."
)
LABEL_TERMS = {
    "controls": "Those covariates are fitted first, and language predicts the rest.",
    "seed": "The seed of training, where it is not 0.",
    LOCAL_FOLDER: "The weights were the submitter's own files, and are not the hub's model of that name.",
    TRAINED_MARK: TRAINED_NOTE,
}


def glossary_of(rows: Sequence[TableRow], columns: Sequence[TableColumn], registry: Registry) -> dict[str, str]:
    """Explain the headings of these columns, and each standing, plugin and setting that appears in these rows."""
    of_metrics = _plugin_glossary(registry, "analysis")
    meanings = {column.heading: column.meaning or of_metrics.get(column.metric, "") for column in columns}
    meanings |= {row.standing.value: STANDINGS[row.standing] for row in rows}
    if any(row.method.parameters for row in rows):
        meanings["encoder"] = ENCODER_MEANING
    for row in rows:
        plugins = {"strategy": row.method.layers, "head": row.method.head}
        meanings |= {name: _summary(registry, kind, name) for kind, name in plugins.items() if name}
    terms = _plugin_glossary(registry, "encoder", "strategy", "head") | LABEL_TERMS
    return meanings | {term: meaning for term, meaning in terms.items() if any(term in row.label for row in rows)}


def _plugin_glossary(registry: Registry, *kinds: str) -> dict[str, str]:
    """Join the glossaries on the cards of all plugins of these kinds."""
    cards = [plugin.card for kind in kinds for plugin in registry.of_kind(kind)]
    return {term: meaning for card in cards for term, meaning in card.glossary.items()}


def _summary(registry: Registry, kind: str, name: str) -> str:
    """Return the summary on a plugin's card, as a sentence."""
    try:
        summary = registry.find(kind, name).card.summary or "A plugin that does not describe itself"
    except UserError:
        summary = "A plugin of the submitter's, which is not installed here"
    return f"{summary.rstrip('.')}."
