"""Plans a finished run again, for work that needs more than its folder holds: its corpus, or its models."""

import os
from pathlib import Path
from typing import Any

from ..api.corpora import CorpusCard
from ..base.errors import UserError
from ..planning.inline import files_of
from ..planning.plan import Plan, make_plan
from ..planning.privacy import SCHEME
from ..planning.request import CORPUS, Request
from ..planning.runtime import Runtime
from ..results.folder import REQUEST, Result, request_of
from ..results.model import StoredModel
from ..saved_models.external import external_plan

CARD_OPTIONS = {f"{CORPUS}.{field}" for field in CorpusCard.model_fields}


def stored_request(result: Result) -> Request:
    """With its relative paths starting where the run was started, unless that folder is gone."""
    stored = request_of(result)
    request, home = Request.parse(stored["request"], REQUEST), Path(stored["directory"])
    if not home.is_dir() or home.samefile("."):
        home = Path()
    changes = {
        "directory": home,
        "options": {key: own if key in CARD_OPTIONS else _anchored(own, home) for key, own in request.options.items()},
        # One that is gone may only have held an analysis.
        "plugins": tuple(home / path for path in files_of(request.plugins) if (home / path).is_file()),
    }
    registered = [plugin.name for plugin in result.record.plugins]
    if request.encoder and request.encoder not in registered:
        scheme = found[0] if (found := SCHEME.match(request.encoder)) else ""
        if (folder := home / request.encoder.removeprefix(scheme)).is_dir():
            changes["encoder"] = f"{scheme}{folder}"
    return request.model_copy(update=changes)


def _anchored(value: Any, home: Path) -> Any:
    """A plugin's option is a path if it names a file there, or a folder by more than a bare word."""
    if isinstance(value, list):
        return [_anchored(item, home) for item in value]
    if not isinstance(value, str) or home == Path():
        return value
    # Unlike Path's, these take any text, however long.
    if os.path.isfile(home / value) or (os.sep in value and os.path.isdir(home / value)):  # noqa: PTH112, PTH113
        return str(home / value)
    return ",".join(_anchored(part, home) for part in value.split(",")) if "," in value else value


def plan_again(result: Result, request: Request, runtime: Runtime) -> Plan:
    if lacking := [name for name, value in request.options_of(CORPUS).items() if value is None]:
        raise UserError(
            "This run was made from a DataFrame, so its texts cannot be read again. "
            f"To analyse it, give harness.analyse the same {' and '.join(lacking)}."
        )
    # So that the corpus's warnings are not given twice.
    runtime.context.warnings += result.record.warnings
    facts, saved = result.record.corpus_facts, request.model and StoredModel.load(request.directory / request.model)
    if saved and result.record.saved_model and saved.record.checksum != result.record.saved_model.checksum:
        raise UserError(f"{request.model} now holds another model than this run tested. Run it again.")
    plan = external_plan(saved, request, runtime) if saved else make_plan(request, runtime)
    if (plan.dataset.corpus_hash(), plan.dataset.split_hash()) != (facts.hash, facts.split_hash):
        raise UserError("The corpus has changed since this run. Run it again.")
    return plan
