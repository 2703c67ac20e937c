"""What one command has to work with: its plugins, its context and its pool of workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..api.context import Context, QuietContext
from ..features.cluster import WorkerPool
from .inline import InlinePlugin
from .registry import Registry


@dataclass(frozen=True)
class Runtime:
    """A command makes one of these when it starts, and passes it to everything that it calls."""

    registry: Registry
    context: Context
    pool: WorkerPool | None = None
    """Without a pool, texts are encoded in this process."""

    @classmethod
    def quiet(cls, plugins: Sequence[Path | InlinePlugin] = ()) -> Self:
        """Return a runtime for a run that only checks something. It uses the CPU and shows no warnings."""
        return cls(Registry(plugins), QuietContext("cpu"))

    def for_run(self, name: str = "") -> Self:
        """Return a runtime for one of several runs. It collects that run's warnings, and shows them after `name`."""
        return replace(self, context=self.context.apart(name))

    def with_plugins(self, plugins: Sequence[Path | InlinePlugin]) -> Self:
        """Return a runtime that has the installed plugins and exactly these extra ones."""
        return self if tuple(plugins) == self.registry.extra_plugins else replace(self, registry=Registry(plugins))
