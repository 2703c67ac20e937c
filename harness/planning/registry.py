"""Finds the installed plugins, and looks them up by kind and name."""

import importlib.util
import logging
import os
import pkgutil
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy
from pydantic import SecretStr

from ..api.context import Context
from ..api.hooks import ENTRY_POINT, Hooks, Plugin
from ..api.options import Options, secret_fields
from ..base.errors import UserError, did_you_mean, first_line, list_names
from ..base.plugin_errors import describe_exception, plugin_errors
from ..base.secrets import MASK, remember_secret
from .inline import INLINE_PACKAGE, InlinePlugin

log = logging.getLogger("harness")

HOOKS = {
    "task": "register_tasks",
    "suite": "register_suites",
    "encoder": "register_encoders",
    "strategy": "register_strategies",
    "head": "register_heads",
    "analysis": "register_analyses",
    "study": "register_studies",
}
TOML_KINDS = ("task", "suite")


@dataclass(frozen=True)
class RegistryEntry:
    """A card, and where it came from."""

    kind: str
    card: Plugin
    package: str
    version: str
    claimed: str | None = None
    """The unregistered name that this card answered to."""

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def title(self) -> str:
        return f"The {self.kind} {self.name}"

    def configure(self, values: Mapping[str, Any]) -> Options:
        """A secret that is not given, or only as the mask of a stored request, may come from the environment."""
        values, secrets = {**self.card.preset, **values}, secret_fields(self.card.options)
        for name in secrets:
            if values.get(name, MASK) == MASK and os.environ.get(self.variable(name)):
                values[name] = os.environ[self.variable(name)]
            if name not in values and self.card.options.model_fields[name].is_required():
                raise UserError(f"{self.title} needs its {name}. Put it in the environment as {self.variable(name)}.")
        options = self.card.options.parse(values, self.title)
        for secret in filter(None, (getattr(options, name) for name in secrets)):
            remember_secret(secret.get_secret_value() if isinstance(secret, SecretStr) else str(secret))
        return options

    def variable(self, option: str) -> str:
        return re.sub(r"\W", "_", f"BENCH_{self.name}_{option}").upper()

    def factory(self) -> Callable[..., Any]:
        if not isinstance(self.card.factory, str):
            return self.card.factory
        try:
            factory: Callable[..., Any] = pkgutil.resolve_name(self.card.factory)
        except (ImportError, AttributeError) as error:
            raise UserError(f"{self.title} of {self.package} cannot be imported: {first_line(error)}.") from error
        return factory

    def build(self, options: Options, context: Context) -> Any:
        with plugin_errors(self.title):
            return self.factory()(options, context)


class Registry:
    def __init__(self, extra_plugins: Iterable[Path | InlinePlugin] = ()) -> None:
        self.extra_plugins = tuple(extra_plugins)
        self.entries: list[RegistryEntry] = []
        self._off = {name.strip() for name in os.environ.get("BENCH_DISABLE_PLUGINS", "").split(",")}
        for point in entry_points(group=ENTRY_POINT):
            package, version = (point.dist.name, point.dist.version) if point.dist else (point.name, "")
            if package in self._off:
                continue
            try:
                self._add(point.load(), package, version)
            except Exception as error:
                log.warning("The plugin %s of %s failed to load: %s", point.name, package, describe_exception(error))
        for file in self.extra_plugins:
            if isinstance(file, InlinePlugin):
                self._add(file.module, INLINE_PACKAGE, "file")
                continue
            try:
                self._add(_import_file(file), file.name, "file")
            except Exception as error:
                raise UserError(f"The plugin file {file} failed to load: {describe_exception(error)}") from error

    def _add(self, module: object, package: str, version: str) -> None:
        # A manager each, so that a fault is laid at the right package's door.
        manager = pluggy.PluginManager(ENTRY_POINT)
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        self.entries += [
            entry
            for kind, hook in HOOKS.items()
            for cards in getattr(manager.hook, hook)()
            for card in cards
            for entry in [
                RegistryEntry(kind, _toml_plugin(Path(card)) if kind in TOML_KINDS else card, package, version)
            ]
            if not self._off & {entry.name, f"{package}:{entry.name}"}
        ]

    def of_kind(self, kind: str) -> list[RegistryEntry]:
        return [entry for entry in self.entries if entry.kind == kind]

    def names(self, kind: str) -> list[str]:
        return [entry.name for entry in self.of_kind(kind)]

    def find(self, kind: str, name: str) -> RegistryEntry:
        found = [entry for entry in self.of_kind(kind) if entry.name == name] or [
            _claim(entry, entry.card.claims[1], name)
            for entry in self.of_kind(kind)
            if entry.card.claims and re.fullmatch(entry.card.claims[0], name)
        ]
        if not found:
            hint = did_you_mean(name, self.names(kind)) or f" There are: {list_names(self.names(kind))}."
            raise UserError(f"There is no {kind} called {name!r}.{hint}")
        if len(found) > 1:
            raise UserError(
                f"Both {found[0].package} and {found[1].package} provide the {kind} {name!r}. Uninstall "
                f"one, or switch it off with BENCH_DISABLE_PLUGINS={found[1].package}:{found[1].name}"
            )
        return found[0]


def _claim(entry: RegistryEntry, option: str, name: str) -> RegistryEntry:
    return replace(entry, card=replace(entry.card, preset={**entry.card.preset, option: name}), claimed=name)


def _toml_plugin(path: Path) -> Plugin:
    card = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    return Plugin(card.get("name", path.stem), card.get("title", ""), partial(Path, path))


def _import_file(file: Path) -> object:
    spec = importlib.util.spec_from_file_location(f"bench_plugin_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise ImportError("it is not a .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
