"""Rancourt, Maupomé & Meurs: how expert and crowd labels influence a fine-tuned classifier."""

from collections.abc import Callable, Sequence

from harness import Findings, Result, Study, UserError

from .options import AnnotationOptions
from .parts import renamed

FIRST_TABLES = {"class_counts": "Table 1", "class_scores": "Table 2", "confusion": "Table 3"}
LATER_TABLES = {
    "word_counts": "Table 5",
    "error_influences": "RQ1",
    "under_rating": "RQ1",
    "source_influence": "RQ2",
    "global_influence": "RQ2",
    "suspects": "Check",
    "retraining": "Check",
}


class Annotation(Study[AnnotationOptions]):
    default_task = "annotation"

    def conduct(
        self, run: Callable[..., Result], compare: Callable[..., Findings], encoders: Sequence[str]
    ) -> Findings:
        if len(encoders) > 1:
            raise UserError("The annotation study takes one --encoder.")
        method = {"encoder": encoders[0] if encoders else "roberta-base", "head": "finetune"}
        main = run(**method, analyses=["source-summary", "influence"])
        record = main.record
        epochs = ", ".join(str((fit.model_extra or {})["epoch"]) for fit in record.fits)
        notes = [
            f"{record.encoder}, fine-tuned; kept epoch {epochs}"
            + (" (one for each fold)." if len(record.fits) > 1 else ".")
        ]
        notes += [f"Its run is {main.folder.name}."] if main.folder else []
        return (
            _taken(main, FIRST_TABLES)
            + self._crowd_only(lambda **more: run(**method, **more), main)
            + _taken(main, LATER_TABLES)
            + Findings(
                question="Do labels from experts and from a crowd influence a classifier differently?",
                answer=" ".join(
                    [_quality(main), *(own.answer for own in record.contributions.values() if own and own.answer)]
                ),
                notes=[*notes, *record.notes],
            )
        )

    def _crowd_only(self, run: Callable[..., Result], main: Result) -> Findings:
        per_person, crowd = main.record.corpus_facts.unit == "person", self.options.crowd.casefold()
        if not per_person and "author_macro_f1" not in main.metrics:
            return Findings(notes=["There is no Table 4: it needs ordered classes, and labels that are the authors'."])
        if crowd not in set(main.predictions["source"]):
            return Findings(notes=[f"There is no Table 4: no source is called {crowd!r}. Set annotation.crowd."])
        try:
            result = run(options={"corpus.only_source": crowd})
        except UserError as error:
            self.context.warn(f"There is no Table 4. With {crowd} labels only: {error}")
            return Findings()
        (table,) = renamed(result.record.tables, "class_scores" if per_person else "author_class_scores", "Table 4")
        return Findings(tables=[table.model_copy(update={"title": f"{table.title}, with {crowd} labels only"})])


def _quality(result: Result) -> str:
    f1 = result.metrics["macro_f1"]
    return (
        f"The classifier's macro-F1 on held-out examples is {f1.value:.2f}, where 1 is perfect and always guessing the "
        f"commonest class gives {f1.baseline:.2f}."
    )


def _taken(result: Result, labels: dict[str, str]) -> Findings:
    return Findings(
        tables=[table for name, label in labels.items() for table in renamed(result.record.tables, name, label)],
        figures=[figure for name, label in labels.items() for figure in renamed(result.record.figures, name, label)],
    )
