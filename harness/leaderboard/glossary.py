"""Explains the words in a ranked table, for the site. What a plugin's words mean comes from its card."""

import re
from collections.abc import Sequence

from ..base.errors import UserError
from ..planning.registry import Registry
from .method import LOCAL_FOLDER
from .table import (
    DEVELOPED_HERE,
    DEVELOPED_HERE_NOTE,
    NEEDS_SERVER,
    NOT_REPRODUCIBLE,
    NOT_REPRODUCIBLE_NOTE,
    TRAINED_MARK,
    TRAINED_NOTE,
    RankedTable,
    Standing,
    TableColumn,
    TableRow,
)

STANDINGS = {
    Standing.BEST: "It has the best score, which is flattered a little by its luck.",
    Standing.TIED: "Its gap to the best could be noise (p of .05 or more). That does not make them equal.",
    Standing.WORSE: "Its gap to the best is more than noise (p under .05).",
    Standing.SELF_REPORTED: "Its corpus is not open, so nobody has recomputed this score.",
    Standing.ARCHIVED: "Its task has changed since, so this score is no longer recomputed.",
}
MARKS = {
    DEVELOPED_HERE: DEVELOPED_HERE_NOTE,
    NEEDS_SERVER: "Its model runs behind a server, which you must start or have access to.",
    NOT_REPRODUCIBLE: NOT_REPRODUCIBLE_NOTE,
}
# These explain the parts of a method, wherever a table has an encoder.
PARTS = {
    "encoder": "The pretrained model that turns a person's texts into numbers. A row is named after it.",
    "layers": "An encoder reads a text in steps, called layers, and each gives its own numbers. The word after an "
    "encoder's name is its layer strategy, which is the rule that says which layers are used.",
    "head": "The simple model that learns to predict the outcome from those numbers.",
    "token": "A word, or a piece of one. An encoder reads a text as tokens.",
}
KINDS = {
    "one encoder": "The kind of method in which a head learns from a single encoder.",
    "blend": "The kind of method that adds up the predictions from several sets of features.",
    "zero-shot": "The kind of method that asks a language model about the writer, and does not learn from the texts.",
    "baseline": "The kind of method that runs no pretrained model. It shows what an encoder has to beat.",
}
LABEL_TERMS = {
    "controls": "Those covariates are fitted first, and language predicts the rest.",
    "seed": "The seed of training, where it is not 0.",
    LOCAL_FOLDER: "The weights were the submitter's own files, and are not the hub's model of that name.",
    TRAINED_MARK: TRAINED_NOTE,
}


def glossary_of(table: RankedTable, columns: Sequence[TableColumn], registry: Registry) -> dict[str, str]:
    """Explain the headings of these columns, and each standing, mark, kind, plugin and setting in a table's rows."""
    rows, of_metrics = table.rows, _plugin_glossary(registry, "analysis")
    meanings = dict(PARTS) if any(row.method.encoders for row in rows) else {}
    meanings |= {row.category: KINDS[row.category] for row in rows if row.category in KINDS}
    meanings |= terms_in_names(rows, registry)
    meanings |= {mark: MARKS[mark] for row in rows for mark in row.marks}
    meanings |= {row.standing.value: STANDINGS[row.standing] for row in rows if row.standing in STANDINGS}
    return meanings | {column.heading: column.meaning or of_metrics.get(column.metric, "") for column in columns}


def terms_in_names(rows: Sequence[TableRow], registry: Registry) -> dict[str, str]:
    """Explain each plugin and setting that the labels of these rows name."""
    # A name that was given to outside predictions holds none of our terms, whatever it looks like.
    rows = [row for row in rows if not row.method.outside]
    plugins = dict.fromkeys(
        (kind, name)
        for row in rows
        for kind, name in (("strategy", row.method.layers), ("head", row.method.head))
        if name and name in row.label
    )
    meanings = {name: _summary(registry, kind, name) for kind, name in plugins}
    terms = _plugin_glossary(registry, "encoder", "strategy", "head") | LABEL_TERMS
    # The meaning of "encoder" serves for each encoder's own name.
    names = registry.names("encoder")
    used = [term for term in terms if term not in names and any(_holds(row.label, term) for row in rows)]
    return meanings | {term: terms[term] for term in used}


def _holds(label: str, term: str) -> bool:
    """Tell whether a label has a term as a whole, so that "second-to-last" does not count as having "last"."""
    before, after = r"(?<![\w-])" * term[:1].isalnum(), r"(?![\w-])" * term[-1:].isalnum()
    return bool(re.search(before + re.escape(term) + after, label))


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
