"""The study of Rancourt, Maupomé & Meurs: how expert and crowd labels influence a fine-tuned classifier."""

from collections.abc import Callable, Sequence
from functools import partial

from harness import Findings, Result, Study, UserError

from .options import AnnotationOptions
from .parts import numbered

# The main run's tables and figures, by name, and their labels in the study. "RQ" is one of the paper's research
# questions, and a "Check" puts the influence scores to a test. Table 4 comes between the groups, from a second run.
BEFORE_TABLE_4 = {"class_counts": "Table 1", "class_scores": "Table 2", "confusion": "Table 3"}
AFTER_TABLE_4 = {
    "word_counts": "Table 5",
    "error_influences": "RQ1",
    "under_rating": "RQ1",
    "source_influence": "RQ2",
    "global_influence": "RQ2",
    "suspects": "Check",
    "retraining": "Check",
}


class Annotation(Study[AnnotationOptions]):
    """Fine-tune one encoder on labels from several sources, and compare the sources' influence on it."""

    default_task = "annotation"

    def conduct(
        self, run: Callable[..., Result], compare: Callable[..., Findings], encoders: Sequence[str]
    ) -> Findings:
        """Make one run on all the labels and one on the crowd's alone, and return the paper's tables from them."""
        if len(encoders) > 1:
            raise UserError("The annotation study takes one --encoder.")
        finetune = partial(run, encoder=encoders[0] if encoders else "roberta-base", head="finetune")
        main_run = finetune(analyses=["source-summary", "influence"])
        return (
            _numbered_findings(main_run, BEFORE_TABLE_4)
            + self._crowd_only_table(finetune, main_run)
            + _numbered_findings(main_run, AFTER_TABLE_4)
            + Findings(
                question="Do labels from experts and from a crowd influence a classifier differently?",
                answer=_answer(main_run),
                notes=_notes(main_run),
            )
        )

    def _crowd_only_table(self, finetune: Callable[..., Result], main_run: Result) -> Findings:
        """Return Table 4, which scores authors after a run on the crowd's labels alone, or say why there is none."""
        per_person, crowd = main_run.record.corpus_facts.unit == "person", self.options.crowd.casefold()
        if not per_person and "author_macro_f1" not in main_run.metrics:
            return Findings(notes=["There is no Table 4: it needs ordered classes, and labels that are the authors'."])
        if crowd not in set(main_run.predictions["source"]):
            return Findings(notes=[f"There is no Table 4: no source is called {crowd!r}. Set annotation.crowd."])
        try:
            result = finetune(options={"corpus.only_source": crowd})
        except UserError as error:
            self.context.warn(f"There is no Table 4. With {crowd} labels only: {error}")
            return Findings()
        name = "class_scores" if per_person else "author_class_scores"
        return Findings(tables=numbered(result.record.tables, name, "Table 4", f", with {crowd} labels only"))


def _answer(result: Result) -> str:
    """State the classifier's macro-F1, followed by the answers of the run's analyses."""
    f1 = result.metrics["macro_f1"]
    return " ".join(
        [
            *(["The classifier uses both language and the controls."] if result.record.controls else []),
            f"The classifier's macro-F1 on held-out examples is {f1.value:.2f}, where 1 is perfect and always guessing "
            f"the commonest class gives {f1.baseline:.2f}.",
            *(analysis.answer for analysis in result.record.contributions.values() if analysis and analysis.answer),
        ]
    )


def _notes(result: Result) -> list[str]:
    """Name the encoder, the epoch that was kept and the run's folder, followed by the run's notes."""
    record = result.record
    epochs = ", ".join(str((fit.model_extra or {})["epoch"]) for fit in record.fits)
    return [
        f"{record.encoder}, fine-tuned; kept epoch {epochs}{' (one for each fold)' if len(record.fits) > 1 else ''}.",
        *([f"Its run is {result.folder.name}."] if result.folder else []),
        *record.notes,
    ]


def _numbered_findings(result: Result, labels: dict[str, str]) -> Findings:
    """Return those of the run's tables and figures that `labels` names, in its order and under its labels."""
    return Findings(
        tables=[table for name, label in labels.items() for table in numbered(result.record.tables, name, label)],
        figures=[figure for name, label in labels.items() for figure in numbered(result.record.figures, name, label)],
    )
