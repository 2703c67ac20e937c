"""A plugin that is given as an object, as from a notebook's cell: a card, or a function that is one of the hooks."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..api.analyses import Analysis, Comparison, Description, Study
from ..api.encoders import Encoder
from ..api.hooks import Plugin, hookimpl
from ..api.methods import Head, Strategy
from ..base.errors import UserError
from ..code_hashes.inline_code import code_hash

HOOKS_BY_CLASS = {
    Encoder: "register_encoders",
    Strategy: "register_strategies",
    Head: "register_heads",
    Analysis: "register_analyses",
    Comparison: "register_analyses",
    Description: "register_analyses",
    Study: "register_studies",
}
INLINE_PACKAGE = "unfiled"


@dataclass(frozen=True)
class InlinePlugin:
    name: str
    hook: str
    cards: Callable[[], Any]

    @property
    def module(self) -> object:
        def register() -> Any:
            return self.cards()

        return SimpleNamespace(**{self.hook: hookimpl(register)})

    def code(self) -> list[str]:
        return [code_hash(card.factory if isinstance(card, Plugin) else card) for card in self.cards()]


def plugin_source(given: Any) -> Path | InlinePlugin:
    if isinstance(given, InlinePlugin):
        return given
    if isinstance(given, str | Path):
        return Path(given)
    if callable(given) and getattr(given, "__name__", "").startswith("register_"):
        return InlinePlugin(f"{given.__name__} {id(given)}", given.__name__, given)
    if isinstance(given, Plugin) and isinstance(given.factory, type):
        for base, hook in HOOKS_BY_CLASS.items():
            if issubclass(given.factory, base):
                return InlinePlugin(f"{hook} {given.name}", hook, lambda: [given])
    raise UserError(
        "Each of `plugins` must be a file, a register_ hook, or a card such as harness.Plugin('mine', '', MyEncoder) "
        "whose class extends one of harness's."
    )


def files_of(plugins: tuple[Path | InlinePlugin, ...]) -> tuple[Path, ...]:
    return tuple(own for own in plugins if isinstance(own, Path))
