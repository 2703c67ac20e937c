"""`bench export`."""

from contextlib import suppress
from pathlib import Path

import click

from ..api.options import Options
from ..base.errors import UserError
from . import flags


class Wanted(Options):
    layers: tuple[int, ...]


@click.command()
@click.argument("run", type=Path)
@click.option("--predictions", type=Path, metavar="FILE", help="Write the predictions here, as .csv or .parquet.")
@click.option("--features", type=Path, metavar="FILE", help="Write everyone's features here, as .csv or .parquet.")
@click.option(
    "--layers",
    multiple=True,
    callback=flags.joined,
    metavar="0,11",
    help="The features' layers.  [default: those the run used]",
)
def export(run: Path, predictions: Path | None, features: Path | None, layers: str) -> None:
    """Write a run's predictions or features as a table."""
    from ..engine.inputs import inputs_of, refuse_overwriting
    from ..engine.replay import stored_request
    from ..results.export import features_frame, write_frame
    from ..results.folder import RUN_FILES, Result
    from .terminal import print_line

    if not predictions and not features:
        raise UserError("Say what to write: --predictions FILE, --features FILE, or both.")
    if predictions and features and predictions.resolve() == features.resolve():
        raise UserError("Give --predictions and --features a file each.")
    result = Result.load(run)
    own = [
        path
        for name in RUN_FILES
        if result.folder
        for path in (result.folder / name, *(result.folder / name).glob("*"))
        if path.is_file()
    ]
    # Without its request, a run cannot name its inputs, and still has predictions to give.
    with suppress(UserError):
        own += inputs_of(stored_request(result))
    refuse_overwriting(filter(None, [predictions, features]), own)
    frames = {predictions: result.predictions} if predictions else {}
    if features:
        frames[features] = features_frame(result, Wanted.parse({"layers": layers}, "--layers").layers)
    for path, frame in frames.items():
        write_frame(frame.assign(synthetic=True) if result.record.corpus_facts.synthetic else frame, path)
        print_line(f"Wrote {path}: {len(frame):,} rows")
