"""`bench predict`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..base.errors import UserError
from . import flags
from .run import RUNS

if TYPE_CHECKING:
    from ..planning.request import Request
    from ..results.model import ModelRecord
    from ..saved_models.predict import ScoredCorpus


@click.command()
@click.argument("model", type=Path)
@flags.corpus()
@click.option("--other-scale", is_flag=True, help="--outcome is on another scale than the model's: give r, and no MSE.")
@click.option(
    "--analysis", "analyses", multiple=True, metavar="NAME", help="With --outcome, a further analysis. Repeats."
)
@click.option("--encoder", metavar="DIR", help="Where the model's encoder is, if it is a folder.")
@flags.settings
@flags.machines
@flags.plugin_files
@click.option(
    "--out",
    type=Path,
    metavar="FILE|DIR",
    help="The .csv or .parquet to write; with --outcome, the run's folder.  [default: under runs/]",
)
@flags.as_json
def predict(out: Path | None, as_json: bool, cluster: str | None, workers: int | None, **arguments: Any) -> None:
    """Score new people with a saved model. With --outcome, test it on them."""
    from ..api.context import Context
    from ..features.cluster import open_worker_pool
    from ..planning.request import CORPUS, Request
    from ..results.export import write_frame
    from ..saved_models.predict import LoadedModel
    from .progress import show_progress
    from .results import print_outcome

    request = Request.of(**arguments)
    tested = "outcome" in request.options_of(CORPUS)
    _check_flags(request, out, tested=tested)
    with show_progress() as on_progress, open_worker_pool(cluster, workers) as pool:
        context = Context(request.device, on_progress)
        model = LoadedModel(request, context, pool)
        if tested:
            job = model.job(request, context)
            outcome = job.execute(out or RUNS / job.folder_name())
        else:
            scores = model.scores(request, context)
    if tested:
        print_outcome(outcome, as_json)
        return
    path = out or RUNS / f"scores_{model.record.checksum[:8]}_{scores.reading.texts.whole_hash[:8]}.csv"
    write_frame(scores.table, path)
    _print_scores(model.record, scores, path, context.warnings, as_json)


def _check_flags(request: Request, out: Path | None, *, tested: bool) -> None:
    from ..planning.inputs import inputs_of, refuse_overwriting
    from ..results.export import FORMATS, check_format

    if not tested and (request.other_scale or request.analyses):
        raise UserError("--other-scale and --analysis are for testing the model. Pass --outcome COLUMN too.")
    if out is None:
        return
    if request.model and out.resolve().is_relative_to(request.model.resolve()):
        raise UserError("Scores hold people's ids, so keep them out of the model's folder, which is for sharing.")
    if tested and out.suffix.lower() in FORMATS:
        raise UserError(f"With --outcome, --out is a run's folder, and {out} names a file.")
    if not tested:
        check_format(out)
        refuse_overwriting([out], inputs_of(request))


def _print_scores(record: ModelRecord, scores: ScoredCorpus, path: Path, warnings: list[str], as_json: bool) -> None:
    from ..corpus.flow import describe_flow
    from ..output.model_card import describe_intervals, describe_outcome
    from ..results.record import NOTICE
    from . import terminal

    card, flow = scores.reading.card, scores.reading.flow
    if as_json:
        facts = {"file": str(path), "flow": flow, "margins": record.margins, "warnings": warnings}
        click.echo(json.dumps(facts, indent=1))
        return
    flow["scored"] = flow.pop("analysed")
    terminal.print_heading(record.outcome + (" (synthetic)" if "synthetic" in scores.table else ""), record.title)
    facts = {
        "model": f"{record.method}, trained on {record.trained_on.people:,} people",
        "predicts": describe_outcome(record),
        "corpus": describe_flow(flow, card.unit, card.min_words),
        "intervals": describe_intervals(record),
    }
    terminal.print_facts({name: str(value) for name, value in facts.items() if value})
    terminal.print_notes([NOTICE])
    terminal.print_line(f"Wrote {path}: {len(scores.table):,} rows")
