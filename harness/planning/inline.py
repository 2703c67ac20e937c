"""Inline plugins, which a user passes to a Python function as objects, for example from a notebook's cell.

Such an object is either a `Plugin` card or a function that is named after one of the `register_` hooks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..api.analyses import Analysis, Comparison, Description, Study
from ..api.encoders import Encoder
from ..api.hooks import Plugin
from ..api.methods import Head, Strategy
from ..base.errors import UserError

HOOKS_BY_CLASS = {
    Encoder: "register_encoders",
    Strategy: "register_strategies",
    Head: "register_heads",
    Analysis: "register_analyses",
    Comparison: "register_analyses",
    Description: "register_analyses",
    Study: "register_studies",
}
# Records and saved models store this as the package of an inline plugin, so the value must not change.
INLINE_PACKAGE = "unfiled"


@dataclass(frozen=True)
class InlinePlugin:
    """The name of a `register_` hook, and a function that returns the cards to register under it."""

    name: str
    """Tells inline plugins apart, as a file's name does for plugin files."""
    hook: str
    cards: Callable[[], Any]


def plugin_source(given: Any) -> Path | InlinePlugin:
    """Convert one item of the `plugins` argument to the path of a plugin file, or to an inline plugin."""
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
    """Return the plugins that are files. Only these can be stored with a run or loaded by another process."""
    return tuple(plugin for plugin in plugins if isinstance(plugin, Path))
