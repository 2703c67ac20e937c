"""Runs an entry's method again. Nothing else proves that its predictions came from that method."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from ..api.options import ADDRESS_PLACEHOLDER, address_fields
from ..base.errors import UserError, list_names
from ..engine.job import Job
from ..planning.plan import checked_plan
from ..planning.request import Request
from ..planning.runtime import Runtime
from .adding import tolerance_for
from .describing import EntryDescriber
from .entry import Entry
from .from_run import entry_of
from .recompute import BoardScorer


@dataclass(frozen=True)
class Verification:
    """The outcome of running an entry's method again. The entry is verified if there are no `problems`."""

    summary: str
    problems: list[str]


def verify(path: Path, given: Request, runtime: Runtime) -> Verification:
    """Run the method of the entry at `path`, and compare its revision, size, cost and predictions with the entry's.

    `given` has what an entry cannot hold: a model's folder, plugin files, secrets and paths.
    """
    entry = Entry.read(path)
    if entry.method.outside:
        raise UserError(
            f"{path} holds predictions that were made elsewhere, so there is no method to run again, and it is marked "
            "as not reproducible here. To make such a row reproducible, write its system as a plugin, and run that."
        )
    if entry.predictions is None:
        raise UserError(f"{path} is self-reported, so it has no predictions to compare.")
    other_versions = _require_packages(entry, path)
    # A stranger's entry must not choose a loader, or run a file that lies beside it. Making a scorer from the
    # installed plugins alone refuses any board that is not an installed task's.
    BoardScorer(entry.board, runtime.with_plugins(()).registry)
    if keys := entry.method.corpus_settings:
        raise UserError(f"{path} sets {keys[0]}, which is no option of a method.")
    if entry.method.plugins and not given.plugins:
        raise UserError(f"{path} needs the file {entry.method.plugins[0]}. Read it, and then pass it with --plugin.")
    stated = entry.request()
    encoders = _encoders_to_run(entry, given.encoders, path)
    options = _readdressed(_without_addresses(stated, given, runtime), stated.encoders, encoders)
    request = stated.model_copy(
        update={
            "encoders": encoders,
            "options": options | given.options,
            "plugins": given.plugins,
            "device": given.device,
        }
    )
    result = Job(checked_plan(request, runtime)).execute(None).result_or_raise()
    rerun = EntryDescriber(runtime.registry).completed(entry_of(result), result)
    if difference := entry.board.difference(rerun.board):
        raise UserError(f"The new run is not of that entry's board: it has {difference}.")
    problems = [
        f"{'its' if len(stated.encoders) == 1 else f'for {said.name}, its'} {word} is stated as {getattr(said, name)}, "
        f"and is {getattr(found, name)}"
        for said, found in zip(entry.method.encoders, rerun.method.encoders, strict=False)
        for name, word in (("revision", "revision"), ("parameters", "size"), ("cost", "cost"))
        # A cost may be unknown, which is no contradiction.
        if getattr(said, name) != getattr(found, name) and not (name == "cost" and None in (said.cost, found.cost))
    ]
    assert rerun.predictions is not None
    gaps = np.abs(np.array(entry.predictions) - np.array(rerun.predictions))
    # The new run sets the tolerance, so that an entry cannot widen it.
    if differing := int((gaps > tolerance_for(rerun.predictions)).sum()):
        by = f", by up to {gaps.max():.2g}" if entry.board.kind == "regression" else ""
        problems.append(f"{differing:,} of its {len(gaps):,} predictions differ from the new run's{by}")
    if problems and other_versions:
        problems.append(f"it ran with other versions than are installed. Try `{_install_command(other_versions)}`")
    return Verification(f"All {len(gaps):,} predictions agree, to within {gaps.max():.2g}.", problems)


def _require_packages(entry: Entry, path: Path) -> dict[str, str]:
    """Refuse an entry that needs a package which is not installed. Return those that are, in another version."""
    missing, other_versions = {}, {}
    for name, version in entry.method.packages.items():
        try:
            if metadata.version(name) != version:
                other_versions[name] = version
        except metadata.PackageNotFoundError:
            missing[name] = version
    if missing:
        raise UserError(
            f"{path} needs {list_names(missing)}, which is not installed. A package runs its own code, so see first "
            f"that you trust it, and that it is the submitter's. Then: {_install_command(missing)}"
        )
    return other_versions


def _install_command(packages: Mapping[str, str]) -> str:
    return shlex.join(["pip", "install", *(f"{name}=={version}" for name, version in packages.items())])


def _without_addresses(stated: Request, given: Request, runtime: Runtime) -> dict[str, Any]:
    """Return an entry's options without the addresses of servers, so that no entry chooses where a key goes.

    One that the user has not given remains as a placeholder, which its encoder refuses.
    """
    cards = [runtime.registry.find("encoder", name).card for name in (*stated.encoders, *given.encoders)]
    addresses = {name for card in cards for name in address_fields(card.options)}
    supplied = {key.rpartition(".")[2].replace("-", "_") for key in given.options}
    options = {}
    for key, value in stated.options.items():
        name = key.rpartition(".")[2].replace("-", "_")
        if name not in addresses:
            options[key] = value
        elif name not in supplied:
            options[key] = ADDRESS_PLACEHOLDER
    return options


def _readdressed(options: Mapping[str, Any], stated: Sequence[str], run: Sequence[str]) -> dict[str, Any]:
    """Move each encoder's own options to the name under which it is run, since its folder may now have another."""
    moved: dict[str, Any] = {}
    for key, value in options.items():
        owner, _, name = key.rpartition(".")
        keys = [f"{now}.{name}" for before, now in zip(stated, run, strict=True) if before == owner]
        moved |= dict.fromkeys(keys or [key], value)
    return moved


def _encoders_to_run(entry: Entry, given: Sequence[str], path: Path) -> tuple[str, ...]:
    """Return the entry's encoders, with those that the user gave in place of all of them or of the local folders."""
    encoders = entry.method.encoders
    if len(given) == len(encoders):
        return tuple(given)
    folders = [encoder.name for encoder in encoders if encoder.from_folder]
    if not folders and given:
        raise UserError(f"{path} ran no local folder. Leave --encoder out.")
    if len(given) != len(folders):
        raise UserError(f"{path} ran the local folder {list_names(folders)}. Pass each such folder with --encoder.")
    given_folders = iter(given)
    return tuple(next(given_folders) if encoder.from_folder else encoder.name for encoder in encoders)
