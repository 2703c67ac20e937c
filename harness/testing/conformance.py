"""Picks the checks that suit a plugin's kind."""

from collections.abc import Iterator

from ..base.errors import UserError, did_you_mean
from ..engine.describe import DESCRIPTION
from ..multirun.compare import COMPARISON
from ..planning.plan import ConfiguredPlugin, refuse_unused_options
from ..planning.recipe import EncoderRecipe
from ..planning.registry import Registry, RegistryEntry
from ..planning.request import Request
from .comparisons import comparison_checks, description_checks, study_checks
from .encoders import encoder_checks
from .methods import method_checks
from .tasks import suite_checks, task_checks
from .verdicts import Checks, Verdict, attempted, with_secrets_check


def all_verdicts(name: str, request: Request) -> Iterator[Verdict]:
    """Of every plugin of that name. A name that none has may be one that an encoder claims."""
    registry = Registry(request.plugins)
    for kind in dict.fromkeys(entry.kind for entry in registry.entries if entry.name == name) or ["encoder"]:
        entry = registry.find(kind, name)
        checks = CHECKS[next((word for word in (COMPARISON, DESCRIPTION) if word in entry.card.needs), kind)]
        yield from attempted(with_secrets_check(checks(entry, registry, request), entry.card.options))


def _registered_encoder_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    refuse_unused_options(request, [entry])
    try:
        return encoder_checks(EncoderRecipe.of(ConfiguredPlugin.of(entry, request), request.plugins))
    except UserError as error:
        close = did_you_mean(entry.claimed or "", [other.name for other in registry.entries])
        raise UserError(f"{error}{close}") from error


CHECKS = {
    "task": task_checks,
    "suite": suite_checks,
    "encoder": _registered_encoder_checks,
    "strategy": method_checks,
    "head": method_checks,
    "analysis": method_checks,
    COMPARISON: comparison_checks,
    DESCRIPTION: description_checks,
    "study": study_checks,
}
