"""Runs an entry's method again. Nothing else proves that its predictions came from that method."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.errors import UserError
from ..engine.job import Job
from ..planning.plan import checked_plan
from ..planning.request import Request
from ..planning.runtime import Runtime
from .adding import PREDICTION_TOLERANCE
from .entry import Entry, entry_of
from .recompute import BoardScorer


@dataclass(frozen=True)
class Verification:
    """The outcome of running an entry's method again. The entry is verified if there are no `problems`."""

    summary: str
    problems: list[str]


def verify(path: Path, given: Request, runtime: Runtime) -> Verification:
    """Run the method of the entry at `path`, and compare its revision, size and predictions with the entry's.

    `given` has what an entry cannot hold: a model's folder, plugin files, secrets and paths.
    """
    entry = Entry.read(path)
    if entry.predictions is None:
        raise UserError(f"{path} is self-reported, so it has no predictions to compare.")
    # A stranger's entry must not choose a loader, or run a file that lies beside it. Making a scorer from the
    # installed plugins alone refuses any board that is not an installed task's.
    BoardScorer(entry.board, runtime.with_plugins(()).registry)
    if keys := entry.method.corpus_settings:
        raise UserError(f"{path} sets {keys[0]}, which is no option of a method.")
    if entry.method.plugins and not given.plugins:
        raise UserError(f"{path} needs the file {entry.method.plugins[0]}. Read it, and then pass it with --plugin.")
    if entry.method.from_folder and not given.encoder:
        raise UserError(f"{path} ran the local folder {entry.method.encoder}. Pass that folder with --encoder.")
    stated = entry.request()
    request = stated.model_copy(
        update={
            "encoder": given.encoder or stated.encoder,
            "options": stated.options | given.options,
            "plugins": given.plugins,
            "device": given.device,
        }
    )
    rerun = entry_of(Job(checked_plan(request, runtime)).execute(None).result_or_raise())
    if difference := entry.board.difference(rerun.board):
        raise UserError(f"The new run is not of that entry's board: it has {difference}.")
    problems = [
        f"its {word} is stated as {getattr(entry.method, name)}, and is {getattr(rerun.method, name)}"
        for name, word in (("revision", "revision"), ("parameters", "size"))
        if getattr(entry.method, name) != getattr(rerun.method, name)
    ]
    gaps = np.abs(np.array(entry.predictions) - np.array(rerun.predictions))
    if differing := int((gaps > PREDICTION_TOLERANCE).sum()):
        by = f", by up to {gaps.max():.2g}" if entry.board.kind == "regression" else ""
        problems.append(f"{differing:,} of its {len(gaps):,} predictions differ from the new run's{by}")
    return Verification(f"All {len(gaps):,} predictions agree, to within {gaps.max():.2g}.", problems)
