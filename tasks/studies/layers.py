"""Matero, Hung & Schwartz: which encoder, and which of its layers, predict a person's score best."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from math import comb
from statistics import stdev
from typing import Any

from harness import Difference, Figure, Findings, Inference, Options, Result, Study, Table, UserError

from .parts import renamed

BASE = ("xlnet-base-cased", "bert-base-uncased", "albert-base-v2", "roberta-base")
SIZES = ("roberta-base", "roberta-large", "distilroberta-base")
PLOTTED = ("roberta-base", "roberta-large")
REFERENCE = "bert-base-uncased"
FORMATS = {
    **dict.fromkeys(("r", "r_dis"), ".4f"),
    **dict.fromkeys(("MSE", "low", "high"), "#.5g"),
    **dict.fromkeys(("p", "Holm p", "plain p", "MSE SD", "difference SD"), "#.3g"),
}
CROSSED_ONLY, SPLITS_ONLY = {"plain p"}, {"MSE SD", "difference SD"}


class Layers(Study[Options]):
    default_task = "ddep"

    def conduct(
        self, run: Callable[..., Result], compare: Callable[..., Findings], encoders: Sequence[str]
    ) -> Findings:
        self._run, self._compare = run, compare
        # These need no encoder, so a fault in the corpus stops the study here.
        mean = run(head="mean")
        if mean.record.corpus_facts.classes:
            raise UserError("The layers study needs a numeric outcome, and this one is classes.")
        open_ridge = run(head="open-ridge")
        baselines = {"predict the mean": mean, "Open-Ridge": open_ridge}
        standard = self._standard_runs(encoders or (*BASE, *SIZES))

        def among(names: Sequence[str]) -> dict[str, Result]:
            return _by_name({name: standard[name] for name in names if name in standard} or standard)

        base, sizes = among(encoders or BASE), among(SIZES)
        reference = REFERENCE if REFERENCE in base else next(iter(base))
        title = "Encoders' second-to-last layer, and baselines"
        tables = [self._table("Table 1", "encoders", title, baselines | base, reference)]
        if len(sizes) > 1:
            title = "Sizes, at the second-to-last layer"
            tables.append(self._table("Table 2", "sizes", title, sizes, next(iter(sizes)), sized=True))
        deepest = max(standard, key=lambda name: _depth(standard[name]))
        searches = {
            name: run(
                encoder=name,
                head="ridge",
                layers="greedy",
                analyses=["layer-search"],
                options={} if name == deepest else {"greedy.steps": 1},
            )
            for name in standard
            if encoders or name in (*PLOTTED, deepest)
        }
        record = searches[deepest].record
        (steps,) = renamed(record.tables, "layer_search", "Table 3")
        tables += [
            steps.model_copy(update={"title": f"{steps.title}, for {record.encoder}"}),
            self._chosen_layers(deepest, standard[deepest], searches[deepest]),
            *renamed(record.tables, "layer_choices", "Stability"),
        ]
        layers = {"a greedy search": searches[deepest], "the second-to-last layer": standard[deepest]}
        two_ways = f"Of the second-to-last layer of {record.encoder} and a greedy search"
        return Findings(
            question=f"Which encoder, and which of its layers, predict {record.corpus_facts.outcome} best from what "
            "people wrote?",
            answer=f"{self._verdict(_by_name(standard) | {'Open-Ridge': open_ridge}, 'Of the methods')} "
            f"{self._verdict(layers, two_ways)}",
            tables=tables,
            figures=[_figure(_by_name(searches))],
            notes=record.notes,
        )

    def _verdict(self, results: Mapping[str, Result], opening: str) -> str:
        best = min(results, key=lambda name: results[name].metrics["mse"].value or 0)
        differences = self._compare({best: results[best], **results}).differences
        # The best was picked on the same people, so every pair counts.
        p_values = Inference.holm([own.p for own in differences.values()], comb(len(results), 2))
        worse, tied = (
            [name for name, p in zip(differences, p_values, strict=True) if (p < 0.05) == own] for own in (True, False)
        )
        verdicts = [
            f"{verdict} {', '.join(names)}"
            for verdict, names in (("is clearly better than", worse), ("cannot be told from", tied))
            if names
        ]
        return (
            f"{opening}, {best} has the lowest error (MSE {results[best].metrics['mse'].value:.4g}). It "
            f"{', and '.join(verdicts)}."
        )

    def _standard_runs(self, encoders: Sequence[str]) -> dict[str, Result]:
        results = {}
        for name in dict.fromkeys(encoders):
            try:
                results[name] = self._run(encoder=name, head="ridge", layers="second-to-last")
            except UserError as error:
                self.context.warn(f"{name} is left out. {error}")
        if not results:
            raise UserError("None of the encoders could be loaded. The warnings above say why.")
        return results

    def _chosen_layers(self, encoder: str, standard: Result, search: Result) -> Table:
        def ridge(**arguments: Any) -> Result:
            return self._run(encoder=encoder, head="ridge", **arguments)

        results = {"second-to-last": standard} | ({"top-4": ridge(layers="top-4")} if _depth(standard) >= 4 else {})
        reference = list(results)[-1]
        results["greedy, to its stop"] = search
        for step, trials in groupby(search.record.search, lambda trial: trial.step):
            best = min(trials, key=lambda trial: trial.loss)
            # Without a test split those layers were chosen on everyone, so each outer fold must search anew.
            nested = {"layers": "greedy", "options": {"greedy.steps": step}}
            arguments = nested if len(search.record.fits) > 1 else {"layers": best.layers}
            results[f"greedy, {step} layer{'' if step == 1 else 's'}"] = ridge(**arguments)
        title = f"Standard against chosen layers of {standard.record.encoder}, on held-out people"
        table = self._table("Table 4", "chosen_layers", title, results, reference)
        used = [
            ", ".join("+".join(map(str, fit.layers or [])) for fit in result.record.fits) for result in results.values()
        ]
        rows = [[*row, layers] for row, layers in zip(table.rows, used, strict=True)]
        return table.model_copy(
            update={
                "columns": table.columns | {"layers in the folds": ""},
                "rows": rows,
                "note": f"{table.note} The last column has the layers that each outer fold used, in order.",
            }
        )

    def _table(
        self, label: str, name: str, title: str, results: Mapping[str, Result], reference: str, *, sized: bool = False
    ) -> Table:
        differences = self._compare({reference: results[reference], **results}).differences if len(results) > 1 else {}
        rows = [
            {"model": model} | (_size(result) if sized else {}) | _scores(result) | _test(differences.get(model))
            for model, result in results.items()
        ]
        first = next(iter(results.values()))
        crossed, splits = len(first.record.fits) > 1, len(first.metrics["mse"].by_split)
        absent = (set() if crossed else CROSSED_ONLY) | (set() if splits else SPLITS_ONLY)
        headings = [heading for heading in rows[0] if heading not in absent]
        notes = [
            "MSE is the mean squared error on held-out people: lower is better, and 0 is perfect. r is the "
            "correlation of predicted and observed scores, and r_dis allows for the questionnaire's own noise: for "
            "both, 1 is perfect. Low and high bound the MSE's 95% interval. * marks an error that differs from that "
            f"of {reference} at p < .05 in a paired t-test. Holm's correction is over this table."
        ]
        if crossed:
            notes.append(
                "The test allows for the training people that folds share; the plain p, the paper's, does not."
            )
        if splits:
            notes.append(f"SDs are over {splits} splits, and all else is the first split's.")
        table = Table(
            name=name,
            title=title,
            columns={heading: FORMATS.get(heading, "") for heading in headings},
            rows=[[row[heading] for heading in headings] for row in rows],
            note=" ".join(notes),
        )
        return renamed([table], name, label)[0]


def _size(result: Result) -> dict[str, Any]:
    facts = result.record.encoder_facts
    return {"layers": facts.depth, "width": facts.width} if facts else {}


def _scores(result: Result) -> dict[str, Any]:
    r, r_dis, error = (result.metrics[metric] for metric in ("r", "r_dis", "mse"))
    interval = {"low": error.low, "high": error.high}
    return {"r": r.value, "r_dis": r_dis.value, "MSE": error.value, **interval, "MSE SD": _spread(error.by_split)}


def _test(difference: Difference | None) -> dict[str, Any]:
    own = difference or Difference(p=None, holm_p=None)
    mark = "*" if own.p is not None and own.p < 0.05 else ""
    return {"difference SD": _spread(own.by_split), "p": own.p, "Holm p": own.holm_p, "": mark, "plain p": own.plain_p}


def _spread(by_split: Sequence[float | None]) -> float | None:
    values = [value for value in by_split if value is not None]
    return stdev(values) if len(values) > 1 else None


def _depth(result: Result) -> int:
    return result.record.encoder_facts.depth if result.record.encoder_facts else 0


def _by_name(results: Mapping[str, Result]) -> dict[str, Result]:
    """By the record's name for the encoder, which holds no path, unless two folders share it."""
    named = {str(result.record.encoder): result for result in results.values()}
    return named if len(named) == len(results) else dict(results)


def _figure(searches: Mapping[str, Result]) -> Figure:
    figures = {name: renamed(result.record.figures, "layer_errors", "Figure 1")[0] for name, result in searches.items()}
    series = [figure.series[0].model_copy(update={"label": name}) for name, figure in figures.items()]
    return next(iter(figures.values())).model_copy(update={"series": series})
