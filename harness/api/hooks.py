"""How a plugin announces itself: a card, returned from one of these hooks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import pluggy

from .citations import Citation
from .options import Options

ENTRY_POINT = "personbench"
hookimpl = pluggy.HookimplMarker(ENTRY_POINT)
hookspec = pluggy.HookspecMarker(ENTRY_POINT)


@dataclass(frozen=True)
class Plugin:
    """A plugin's card. It is plain data, so that listing plugins imports none of their code."""

    name: str
    summary: str
    factory: str | Callable[..., Any]
    """A class that takes `(options, context)`, or `"module:Class"` to import it on first use."""
    _: KW_ONLY
    options: type[Options] = Options
    preset: Mapping[str, Any] = field(default_factory=dict)
    """Values of options that this card gives to a shared factory."""
    needs: Collection[str] = ()
    provides: Collection[str] = ()
    default: bool = False
    """Use this plugin unasked wherever its needs are met."""
    claims: tuple[str, str] | None = None
    """`(pattern, option)`: an unregistered name that matches the pattern becomes that option's value."""
    label: str = ""
    """Its name in running text, such as "ridge regression". Without one, `name` is used."""
    methods: str | Callable[[Any], str] = ""
    """Its sentences for a paper's methods paragraph, or a function that makes them from its options.

    `{unit}` stands for "person" or "post". An encoder's sentences are used only where the head reads pooled layers.
    """
    glossary: Mapping[str, str] = field(default_factory=dict)
    """Sentences that explain its terms on a leaderboard: a metric's name, or a setting such as `ridge.alphas=fine`."""
    citations: Sequence[Citation] = ()
    """What a paper that uses it should cite."""
    parameters: int | None = None
    """An encoder's size. Leaderboard entries are held to it, and to a `revision` in `preset`."""


class Hooks:
    """Each hook returns or yields its cards."""

    @hookspec
    def register_tasks(self) -> Iterable[Path] | None:
        """Paths of TOML task cards."""

    @hookspec
    def register_suites(self) -> Iterable[Path] | None:
        """Paths of TOML suites."""

    @hookspec
    def register_encoders(self) -> Iterable[Plugin] | None:
        """Cards of `Encoder` classes."""

    @hookspec
    def register_strategies(self) -> Iterable[Plugin] | None:
        """Cards of `Strategy` classes."""

    @hookspec
    def register_heads(self) -> Iterable[Plugin] | None:
        """Cards of `Head` classes."""

    @hookspec
    def register_analyses(self) -> Iterable[Plugin] | None:
        """Cards of `Analysis`, `Comparison` and `Description` classes."""

    @hookspec
    def register_studies(self) -> Iterable[Plugin] | None:
        """Cards of `Study` classes."""
