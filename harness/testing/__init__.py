"""The conformance suite, for a plugin's own tests. `bench plugin check` runs the same checks."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..api.hooks import Plugin
from ..planning.plan import ConfiguredPlugin
from ..planning.registry import RegistryEntry
from ..planning.request import Request
from .conformance import all_verdicts
from .encoders import encoder_checks
from .verdicts import Verdict, attempted, with_secrets_check

__all__ = ["check_encoder", "check_plugin"]


def check_encoder(card: Plugin, **options: Any) -> None:
    """Raise AssertionError, naming every failed check, unless this encoder conforms. It need not be installed.

    A check that cannot run on it is a warning.
    """
    entry = RegistryEntry("encoder", card, "this test", "")
    checks = encoder_checks(ConfiguredPlugin(entry, entry.configure(options)))
    _assert_passed(card.name, attempted(with_secrets_check(checks, card.options)))


def check_plugin(
    name: str,
    *,
    options: Mapping[str, Any] | None = None,
    encoder: str | None = None,
    plugins: Sequence[str | Path] = (),
) -> None:
    """The same for a registered plugin of any kind. The arguments are those of `harness.run`."""
    _assert_passed(name, all_verdicts(name, Request.of(options=options, encoder=encoder, plugins=plugins)))


def _assert_passed(name: str, verdicts: Iterable[Verdict]) -> None:
    failures = []
    for verdict in verdicts:
        if verdict.word == "warn":
            warnings.warn(f"{name}, {verdict}", stacklevel=3)
        elif verdict.word == "FAIL":
            failures.append(str(verdict))
    if failures:
        raise AssertionError("\n".join([f"{name} does not conform.", *failures]))
