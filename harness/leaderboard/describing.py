"""Adds to an entry, or to a table's rows, what a run's record lacks but the installed plugins can tell."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..api.context import QuietContext, log
from ..base.errors import UserError
from ..base.names import PACKAGE
from ..planning.privacy import SCHEME
from ..planning.registry import FILE_VERSION, Registry
from ..results.folder import Result, request_of
from ..results.record import PluginFacts
from .entry import Entry
from .method import COST, MethodEncoder
from .table import RankedTable


def with_category(entry: Entry, registry: Registry) -> Entry:
    """Give an entry from an earlier release the category on its head's card, if that head is installed."""
    if entry.method.category or entry.method.outside:
        return entry
    with suppress(UserError):
        return entry.with_method(category=registry.find("head", entry.method.head).card.category)
    return entry


def with_developed_rows_marked(table: RankedTable, corpora: Iterable[str], registry: Registry) -> RankedTable:
    """Mark each row whose head's card says that it was developed on one of `corpora`, which are the table's."""
    names = set(corpora)
    heads = {head.name for head in registry.of_kind("head") if names.intersection(head.card.developed_on)}
    return replace(table, rows=[replace(row, developed_here=row.method.head in heads) for row in table.rows])


class EntryDescriber:
    """Completes the entries of new runs. It asks each encoder for its cost at most once."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._costs: dict[tuple[str, str | None], int | None] = {}

    def completed(self, entry: Entry, result: Result) -> Entry:
        """Return the entry with its category, the cost of each encoder, and the package that provides its task."""
        encoders = [
            self._with_cost(encoder, position, result) for position, encoder in enumerate(entry.method.encoders)
        ]
        packages = dict(entry.method.packages)
        task = None if entry.self_reported else self._registry.find("task", entry.board.task)
        if task and task.package != PACKAGE and task.version not in ("", FILE_VERSION):
            packages[task.package] = task.version
        return with_category(entry.with_method(encoders=encoders, packages=packages), self._registry)

    def _with_cost(self, encoder: MethodEncoder, position: int, result: Result) -> MethodEncoder:
        """Ask an encoder for its cost, if its features were stored by a release that described it without one."""
        _, facts, plugin = result.record.encoders[position]
        if COST in facts.description or encoder.parameters is None or encoder.needs_server:
            return encoder
        key = encoder.name, encoder.revision
        if key not in self._costs:
            self._costs[key] = None
            # The model may have moved or changed, or be out of reach. An entry is sound without its cost.
            with suppress(Exception):
                self._costs[key] = self._stated_cost(encoder, position, plugin, result)
            if self._costs[key] is None:
                log.warning("The cost of %s could not be found, so its rows leave it blank.", encoder.name)
        return encoder.model_copy(update={"cost": self._costs[key]})

    def _stated_cost(self, encoder: MethodEncoder, position: int, plugin: PluginFacts, result: Result) -> int | None:
        """Build a run's encoder again, and return the cost that it states, if its weights are still the run's."""
        stored = request_of(result)
        given = stored["request"]["encoder"]
        name = given[position] if isinstance(given, list) else given or plugin.name
        if encoder.from_folder and name != plugin.name:
            prefix, mark, folder = name.partition(":") if SCHEME.match(name) else ("", "", name)
            name = f"{prefix}{mark}{Path(stored['directory'], Path(folder).expanduser())}"
        registered = self._registry.find("encoder", name)
        # A plugin file is never run here, and an installed card may claim the name that such a file registered.
        if (registered.name, registered.package) != (plugin.name, plugin.package):
            return None
        options = {name: value for name, value in plugin.options.items() if name not in registered.card.preset}
        options |= {"revision": encoder.revision} if encoder.pinned else {}
        description = registered.build(registered.configure(options), QuietContext("cpu")).describe()
        is_same = (description.get("revision"), description.get("parameters")) == (encoder.revision, encoder.parameters)
        return description.get(COST) if is_same else None
