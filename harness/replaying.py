"""Finds a stored run's corpus again, for the commands that need more than the run's folder holds."""

import json
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from .context import Context
from .errors import UserError, first_line
from .plan import Plan, make_plan
from .request import CORPUS, Request
from .results import REQUEST, Result


@contextmanager
def replayed(result: Result, context: Context) -> Iterator[Plan]:
    """The run's plan. Within the block, the working directory is the one that the run was started in."""
    assert result.folder is not None
    try:
        stored = json.loads((result.folder / REQUEST).read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot find the run's corpus without {REQUEST}: {first_line(error)}.") from error
    request = Request.parse(stored["request"], REQUEST)
    if None in request.options_of(CORPUS).values():
        raise UserError("This run was made from a DataFrame, so its texts cannot be read again.")
    with chdir(stored["directory"] if Path(stored["directory"]).is_dir() else "."):
        plan = make_plan(request, context)
        if plan.dataset.corpus_hash() != result.record.corpus_facts.hash:
            raise UserError("The corpus has changed since this run. Run it again.")
        yield plan
