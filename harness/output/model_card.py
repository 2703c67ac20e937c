"""Writes the README of a saved model, and the descriptions that `bench predict` shares with it."""

from ..api.findings import Table
from ..corpus.flow import plural
from ..corpus.tables.posts import ROW_NUMBER
from ..results.model import COVERAGE, MODEL, ModelRecord
from ..results.record import NOTICE, Record
from .cells import figure_text, interval_text, table_of_metrics
from .markup import markdown_grid, markdown_text

PRIVATE = (
    "Anyone who has this model and the training texts may be able to work out the training people's labels, and it "
    "may hold words that only one of them wrote. Keep it as you keep the training data."
)
REDUCED = (
    "This model was reduced for sharing, so that the training labels cannot be solved for from its weights and the "
    "training texts. That is no formal guarantee of privacy. It still predicts its training people somewhat better "
    "than others, most of all those in a rare class or with an extreme score, and it holds summaries of them, such as "
    "the counts and ranges above. Share it only where your data agreement allows."
)
WITH_CONTROLS = (
    "The model uses both language and the controls. The rows that name the controls say how well those alone do, and "
    "what language adds."
)
REAL_SHARES = (
    "Its probabilities are for people among whom each class is as common as it was in training. The predicted class is "
    "the one whose probability is highest relative to its training share, so it is not always the likeliest one."
)
REMEMBERED_COLUMNS = (
    "The columns above are read if FILE has them, and otherwise those with the usual names, such as `user_id` and "
    "`message`. `--id-column` and `--text-column` name others."
)


def describe_outcome(record: ModelRecord) -> str:
    """Say what a model predicts: a score with its range in training, or classes with their counts."""
    if scale := record.scale:
        return (
            f"{record.outcome}, a score that ran from {scale.lowest:.4g} to {scale.highest:.4g} in training "
            f"(mean {scale.mean:.4g}, SD {scale.sd:.3g})"
        )
    classes = ", ".join(f"{name} ({count:,} in training)" for name, count in record.classes.items())
    return f"{record.outcome}, as the probabilities of {classes}"


def describe_intervals(record: ModelRecord) -> str | None:
    """Say how wide a model's prediction intervals are, or return None if it has none."""
    if record.margins is None or record.scale is None:
        return None
    width = record.margins[1] - record.margins[0]
    share = width / (record.scale.highest - record.scale.lowest)
    return f"{COVERAGE:.0%} prediction intervals are {width:.3g} wide, which is {share:.0%} of the outcome's range"


def describe_sharing(record: ModelRecord) -> str:
    """Say in a few words whether a model may be shared."""
    return "private: it may give away its training labels" if record.private else "reduced for sharing"


def saved_form_table(record: ModelRecord, run: Record) -> Table:
    """Make a table of a reduced model's held-out scores, beside those of the exact models that its run tested."""
    rows = [
        [metric.label, figure_text(metric.value), interval_text(metric), figure_text(run.metrics[name].value)]
        for name, metric in record.metrics.items()
        if metric.value is not None and name in run.metrics
    ]
    intervals = describe_intervals(record)
    return Table(
        name="saved_model",
        title=f"The saved model of {record.outcome}, which is reduced for sharing",
        columns=dict.fromkeys(["metric", "saved model", "95% interval", "exact model"], ""),
        rows=rows,
        note=f"Both are tested on the same held-out {plural(record.unit)}."
        + (f" The model's {intervals}." if intervals else ""),
    )


def model_card(record: ModelRecord) -> str:
    """Write a saved model's README as Markdown: what it predicts, how well, and how to use it."""
    training = record.trained_on
    revisions = {feature_set.name: feature_set.revision for feature_set in record.feature_sets if feature_set.revision}
    length = f", with a median of {training.median_words:,.0f} words a {record.unit}" if training.has_texts else ""
    who = f"{training.people:,} people" + (f", in {training.units:,} posts" if record.unit == "post" else "")
    facts = {
        "Predicts": describe_outcome(record) + f", for each {record.unit}",
        "Trained on": who + length + (f", and at least {record.min_words:,}" if record.min_words else ""),
        "Corpus": f"{training.corpus} ({training.access})" if training.corpus else "private",
        "Credit": training.credit,
        "The corpus's licence": training.licence or "none is stated; ask whoever holds the corpus",
        "Id column": "none: each row was a person" if record.id_column == ROW_NUMBER else record.id_column,
        "Text columns" if len(record.text_columns) > 1 else "Text column": ", ".join(record.text_columns),
        "Method": record.method,
        **{f"Revision of {name}": revision for name, revision in revisions.items()},
        "Needs": "; ".join(_needs(record)),
    }
    metrics = [metric for metric in record.metrics.values() if metric.value is not None]
    intervals = describe_intervals(record)
    final_fit = (
        "is the one that was tested, and was trained on none of the test people"
        if record.test_set_held_out
        else "was then fitted once more, on everyone"
    )
    form = "method" if record.private else "reduced form"
    paragraphs = [
        f"# A model of {markdown_text(record.title or record.outcome)}",
        f"> {NOTICE}" + (" This one was trained on synthetic data." if training.access == "synthetic" else ""),
        *([f"> **Private: do not share.** {PRIVATE}"] if record.private else []),
        "\n".join(f"- **{name}:** {markdown_text(value)}" for name, value in facts.items() if value),
        "## How well it does",
        f"These are the {form}'s scores on held-out {plural(record.unit)} ({record.evaluation}). The saved model "
        f"{final_fit}. It may do worse on other people, prompts or lengths of text.",
        *([WITH_CONTROLS] if record.controls else []),
        markdown_grid(table_of_metrics(metrics, baseline="without reading")),
        *([f"Its {intervals}."] if intervals else []),
        *([REAL_SHARES] if record.class_shares else []),
        *([] if record.private else ["## What it can reveal", REDUCED]),
        "## Scoring new people",
        f"```console\n{_predict_command(record)}\n```",
        *([REMEMBERED_COLUMNS] if record.text_columns else []),
    ]
    return "\n\n".join(part.strip() for part in paragraphs) + "\n"


def _predict_command(record: ModelRecord) -> str:
    """Write the command that scores new people, with a placeholder for each file and folder that it needs."""
    texts = ["--messages FILE"] if record.trained_on.has_texts else []
    tables = ["--features FILE" for _ in record.table_columns]
    folders = ["--encoder FOLDER" for encoder in record.encoders.values() if encoder.is_folder]
    return " ".join(["bench predict THIS_FOLDER", *texts, *tables, "--out predicted.csv", *folders])


def _needs(record: ModelRecord) -> list[str]:
    """List the packages and files that the model's plugins need, and its tables of features."""
    plugins = [*record.encoders.values(), record.head]
    packages = [
        plugin.package if plugin.version == "file" else f"{plugin.package} {plugin.version}" for plugin in plugins
    ]
    files = [
        f"the files of {plugin.name}.{option}, with the SHA-256 {' and '.join(hashes)}"
        for plugin in plugins
        for option, hashes in plugin.files.items()
    ]
    tables = [
        f"a table like {name}, with the {len(columns):,} columns that {MODEL} lists"
        for name, columns in record.table_columns.items()
    ]
    return [*dict.fromkeys(packages), *files, *tables]
