"""The conformance suite, for a plugin's own tests. `bench plugin check` runs the same checks."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..plugin import Plugin
from ..registry import Entry
from ..request import Request
from .encoders import encoder_checks
from .suite import attempted, outcomes

__all__ = ["check_encoder", "check_plugin"]


def check_encoder(card: Plugin, **options: Any) -> None:
    """Raise AssertionError, naming every failed check, unless this encoder conforms. It need not be installed."""
    entry = Entry("encoder", card, "this test", "")
    _assert_passed(card.name, attempted(encoder_checks(entry, entry.configure(options))))


def check_plugin(
    name: str,
    *,
    options: Mapping[str, Any] | None = None,
    encoder: str | None = None,
    plugins: Sequence[str | Path] = (),
) -> None:
    """The same for a registered plugin of any kind. The arguments are those of `harness.run`."""
    _assert_passed(name, outcomes(name, Request.of(options=options, encoder=encoder, plugins=plugins)))


def _assert_passed(name: str, results: Iterable[tuple[str, str | None]]) -> None:
    if failures := [f"{title}: {problem}" for title, problem in results if problem]:
        raise AssertionError("\n".join([f"{name} does not conform.", *failures]))
