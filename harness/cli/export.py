"""`bench export`."""

from pathlib import Path

import click

from ..api.options import Options
from ..base.errors import UserError


class Wanted(Options):
    layers: tuple[int, ...]


@click.command()
@click.argument("run", type=Path)
@click.option("--predictions", type=Path, metavar="FILE", help="Write the predictions here, as .csv or .parquet.")
@click.option("--features", type=Path, metavar="FILE", help="Write everyone's features here, as .csv or .parquet.")
@click.option("--layers", default="", metavar="0,11", help="The features' layers.  [default: those the run used]")
def export(run: Path, predictions: Path | None, features: Path | None, layers: str) -> None:
    """Write a run's predictions or features as a table."""
    from ..results.export import features_frame, write_frame
    from ..results.folder import Result
    from .terminal import print_line

    if not predictions and not features:
        raise UserError("Say what to write: --predictions FILE, --features FILE, or both.")
    result = Result.load(run)
    frames = {predictions: result.predictions} if predictions else {}
    if features:
        frames[features] = features_frame(result, Wanted.parse({"layers": layers}, "--layers").layers)
    for path, frame in frames.items():
        write_frame(frame.assign(synthetic=True) if result.record.corpus_facts.synthetic else frame, path)
        print_line(f"Wrote {path}: {len(frame):,} rows")
