"""One method on several outcomes of one corpus, and the two tables that set them side by side."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..api.findings import Figure, Findings, Series, Table
from ..api.inference import Inference, tested_correlation
from ..base.errors import UserError
from ..base.names import column_key
from ..corpus.dataset import Dataset
from ..corpus.flow import plural
from ..corpus.reading import SharedCorpus
from ..output.sentences import join_with_and
from ..planning.plan import make_plan, refuse_unused_options
from ..planning.request import CORPUS, Request
from ..planning.runtime import Runtime
from ..results.folder import Result
from ..results.record import title_of
from ..results.study import StudyResult
from .overall import SIGNIFICANCE_LEVEL
from .runner import Runner

R_COLUMNS = dict.fromkeys(("r", "low", "high"), ".3f")


def plan_outcomes(outcomes: Sequence[str], request: Request, runtime: Runtime) -> Runner:
    names = list({column_key(name): name for name in outcomes}.values())
    if not names:
        raise UserError("Say which columns to predict: the list of outcomes is empty.")
    if "items" in request.options_of(CORPUS):
        raise UserError("A questionnaire's items make one score. Pass a single --outcome, or leave corpus.items out.")
    if controlled := [name for name in names if column_key(name) in map(column_key, request.controls)]:
        raise UserError(f"{controlled[0]} is both an outcome and a control. Make it one or the other.")
    requests = {
        name: request.model_copy(update={"options": request.options | {f"{CORPUS}.outcome": name}}) for name in names
    }
    runner = Runner(requests, runtime, partial(make_plan, source=SharedCorpus(names)))
    refuse_unused_options(request, (part.entry for plan in runner.plans.values() for part in plan.parts))
    return runner


def summarise_outcomes(runner: Runner, results: Mapping[str, Result]) -> StudyResult:
    datasets = {name: plan.dataset for name, plan in runner.plans.items()}
    frames = {name: _as_scores(result, datasets[name]) for name, result in results.items()}
    tests = {name: tested_correlation(own) for name, own in frames.items() if own is not None}
    holm = dict(zip(tests, Inference.holm([p for _, p in tests.values()]), strict=True))
    holm = {name: own for name, own in holm.items() if not np.isnan(tests[name][1])}
    first = next(iter(results.values())).record
    found, others = (
        [name for name in holm if (holm[name] < SIGNIFICANCE_LEVEL and tests[name][0].value > 0) == own]
        for own in (True, False)
    )
    answers = (
        [f"It predicts {join_with_and([f'{name} (r = {tests[name][0].value:.2f})' for name in found])} beyond chance."]
        if found
        else []
    )
    answers += [f"For {join_with_and(others)}, it cannot be told from chance."] if others else []
    findings = Findings(
        question=f"Which of {join_with_and(list(results))} can this method predict from what people wrote?",
        answer=" ".join(answers) or "No outcome has an r here, so see the table.",
        tables=[_summary(results, tests, holm), _crossed(frames, datasets)],
        figures=[_figure(tests)] if holm else [],
    )
    methods = dict.fromkeys(result.record.method for result in results.values())
    return StudyResult.of(
        "outcomes",
        title_of(f"{len(results)} outcomes", first.corpus, first.corpus_facts.synthetic),
        findings,
        facts={"method": "; ".join(methods), "credit": first.corpus_facts.credit},
        warnings=runner.warnings(results),
        results=results,
        run_folders=list(runner.run_folders.values()),
    )


def _as_scores(result: Result, dataset: Dataset) -> pd.DataFrame | None:
    """Ordered classes, or two, count as 0, 1 and so on. A prediction is their mean under its probabilities."""
    frame, classes = result.predictions, dataset.classes
    if not classes:
        return frame
    if len(classes) > 2 and not dataset.ordered:
        return None
    expected = frame[[f"p_{name}" for name in classes]].to_numpy() @ np.arange(len(classes))
    return frame.assign(observed=frame["observed"].map(classes.index), predicted=expected)


def _summary(results: Mapping[str, Result], tests: Mapping[str, Any], holm: Mapping[str, float]) -> Table:
    # An outcome of classes may have no r, so the table also has the first metric of each such run.
    of_classes = {
        name: metric
        for name, result in results.items()
        if result.record.corpus_facts.classes and (metric := result.record.first_metric)
    }
    f1 = {name: metric.value for name, metric in of_classes.items()}
    label = next((metric.label for metric in of_classes.values()), "")
    unit = plural(next(iter(results.values())).record.corpus_facts.unit)
    rows = []
    for name, result in results.items():
        r, p = tests.get(name, ([None] * 3, None))
        rows.append([name, result.record.counts.test, *r, p, holm.get(name), *([f1.get(name)] if f1 else [])])
    return Table(
        name="outcomes",
        title="Each outcome",
        columns={"outcome": "", "n": ","}
        | R_COLUMNS
        | {"p": "#.3g", "Holm p": "#.3g"}
        | ({label: ".3f"} if f1 else {}),
        rows=rows,
        note=f"n is the {unit} who were tested. r is the correlation of predicted and observed scores: 1 is perfect, "
        "and 0 is chance. Low and high bound its 95% interval, p tests it against 0, and Holm p allows for having "
        "tried all these outcomes."
        + (
            " For binary or ordered classes, r is the correlation between a person's class number and the number "
            "that the model expects."
            if f1
            else ""
        ),
    )


def _crossed(frames: Mapping[str, pd.DataFrame | None], datasets: Mapping[str, Dataset]) -> Table:
    def rows() -> Iterator[list[Any]]:
        scored = {name: own for name, own in frames.items() if own is not None}
        for name, frame in scored.items():
            for other in scored:
                theirs = frame["id"].map(pd.Series(datasets[other].y, datasets[other].table["id"], float))
                both = frame.assign(own=frame["observed"], observed=theirs).dropna(subset="observed")
                r = tested_correlation(both)[0] if len(both) else [None] * 3
                alike = both["own"].corr(both["observed"]) if min(both[["own", "observed"]].nunique()) > 1 else None
                yield [name, other, len(both), *r, alike]

    return Table(
        name="crossed",
        title="Each prediction against every outcome",
        columns={"model of": "", "against": "", "n": ","} | R_COLUMNS | {"the outcomes' own r": ".3f"},
        rows=list(rows()),
        note="Does a model measure its own outcome, or only what the outcomes share? Each row correlates one model's "
        "predictions with an observed outcome. A specific model has its highest r against its own. One that does as "
        "well against another outcome reads what they have in common, as is likely where the outcomes' own r is high.",
    )


def _figure(tests: Mapping[str, Any]) -> Figure:
    y, low, high = map(list, zip(*(r for r, _ in tests.values()), strict=True))
    return Figure(
        name="outcomes",
        title="How well each outcome is predicted",
        x_label="",
        y_label="r, with its 95% interval",
        series=[Series(label="r", x=list(tests), y=y, low=low, high=high, style="points")],
        sideways=True,
        note="Further right is better. An interval that crosses 0 cannot be told from chance.",
    )
