"""A plugin as a saved model names it, without a path or a secret, and the same plugin found again."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..api.context import Context
from ..api.options import deciding_values, secret_fields
from ..base.errors import UserError, list_names
from ..base.names import digest
from ..base.secrets import looks_like_a_key
from ..planning.inline import INLINE_PACKAGE
from ..planning.plan import ConfiguredPlugin, option_owners
from ..planning.privacy import SCHEME, without_paths
from ..planning.registry import Registry, RegistryEntry
from ..planning.request import Request
from ..results.model import ModelRecord, SavedPlugin

# It follows from the device, so a model that was trained on a GPU differs in it on a CPU.
PRECISION = "dtype"
REVISION = "revision"


def _file_hash(value: Any) -> str | None:
    # A bare word that happens to be a file's name is no path.
    named = isinstance(value, Path) or (isinstance(value, str) and ("." in value or os.sep in value))
    if not named or not os.path.isfile(value):  # noqa: PTH113
        return None
    with Path(value).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _file_hashes(value: Any) -> list[str]:
    return list(filter(None, map(_file_hash, value if isinstance(value, list | tuple) else [value])))


def names_a_folder(name: str) -> bool:
    scheme = SCHEME.match(name)
    return os.path.isdir(os.path.expanduser(name[scheme.end() :] if scheme else name))  # noqa: PTH111, PTH112


def saved_plugin(part: ConfiguredPlugin) -> SavedPlugin:
    entry, secrets = part.entry, secret_fields(type(part.options))
    values = {name: own for name, own in deciding_values(part.options).items() if name not in secrets}
    files = {name: hashes for name in values if (hashes := _file_hashes(getattr(part.options, name)))}
    is_folder = bool(entry.claimed and names_a_folder(entry.claimed))
    claimed = entry.card.claims[1] if entry.card.claims and entry.claimed else None
    options = {
        name: own
        for name, own in values.items()
        if name not in (claimed, *files) and without_paths(own) == own and not _is_key(name, own)
    }
    return SavedPlugin(
        name=entry.name,
        given=part.name if is_folder else entry.claimed or entry.name,
        is_folder=is_folder,
        package=entry.package,
        version=entry.version,
        options=options,
        files=files,
    )


def _is_key(name: str, value: Any) -> bool:
    return looks_like_a_key(name) and isinstance(value, str)


def fingerprint_hashes(fingerprint: Mapping[str, Any]) -> dict[str, str]:
    """A hash for each part, in which a file stands for its contents, so that it may lie anywhere."""
    options = fingerprint.get("options")
    parts = {**fingerprint, "options": None, **options} if isinstance(options, Mapping) else fingerprint
    return {
        name: digest(_file_hashes(own) or without_paths(own))[:16]
        for name, own in parts.items()
        if not _is_key(name, own)
    }


def refuse_another_encoder(record: ModelRecord, fingerprint: Mapping[str, Any], context: Context) -> None:
    found = fingerprint_hashes(fingerprint)
    differing = [name for name in found | record.fingerprint if found.get(name) != record.fingerprint.get(name)]
    if differing == [PRECISION]:
        context.warn(
            "This device encodes in another precision than the model was trained in, so scores differ a little."
        )
    elif differing and record.encoder:
        saved = record.encoder
        revision = f" at revision {record.revision}" if record.revision else ""
        raise UserError(
            f"This is not the model's encoder: they differ in {list_names(differing)}.\n"
            f"It needs {saved.given}{revision}, from {_provider(saved)}."
        )


def _provider(saved: SavedPlugin) -> str:
    if saved.package == INLINE_PACKAGE:
        return "a plugin that was defined in Python"
    return f"the plugin file {saved.package}" if saved.version == "file" else f"{saved.package} {saved.version}"


def found_again(
    kind: str, saved: SavedPlugin, revision: str | None, request: Request, registry: Registry
) -> ConfiguredPlugin:
    """Only ever a plugin that is installed, or that the user names."""
    if saved.name not in registry.names(kind):
        mend = (
            "Pass it with --plugin, or as `plugins`."
            if saved.version == "file"
            else f"Run: pip install {saved.package}=={saved.version}"
        )
        raise UserError(f"This model needs the {kind} {saved.name}, from {_provider(saved)}, which is not here. {mend}")
    given = request.encoder if kind == "encoder" else None
    if saved.is_folder and not (given or names_a_folder(saved.given)):
        raise UserError(
            f"This model's encoder is a folder called {saved.given}, whose path was not saved. Pass it as --encoder."
        )
    entry = registry.find(kind, given or saved.given)
    values = {name: own for name, own in saved.options.items() if name in entry.card.options.model_fields}
    if revision and given in (None, saved.given) and values.get(REVISION, "") is None:
        values[REVISION] = revision
    values = {name: own for name, own in values.items() if entry.name == saved.name or name not in entry.card.preset}
    asked = {name: own for owner in option_owners(entry) for name, own in request.options_of(owner).items()}
    if absent := saved.files.keys() - asked.keys() - entry.card.preset.keys():
        raise _needs_files(entry, absent.pop(), saved)
    if kind == "head" and (fixed := asked.keys() & saved.options.keys()):
        raise UserError(f"--set {entry.name}.{fixed.pop()}: a saved model keeps its head's options.")
    return _with_its_files(ConfiguredPlugin(entry, entry.configure(values | asked)), saved)


def _with_its_files(part: ConfiguredPlugin, saved: SavedPlugin) -> ConfiguredPlugin:
    """In the order that they had."""
    ordered = {}
    for name, hashes in saved.files.items():
        given = getattr(part.options, name, None)
        if sorted(_file_hashes(given)) != sorted(hashes):
            raise _needs_files(part.entry, name, saved)
        if isinstance(given, list | tuple) and len(given) == len(hashes):
            by_hash = dict(zip(_file_hashes(given), given, strict=True))
            ordered[name] = type(given)(by_hash[own] for own in hashes)
    return ConfiguredPlugin(part.entry, part.options.model_copy(update=ordered))


def _needs_files(entry: RegistryEntry, option: str, saved: SavedPlugin) -> UserError:
    hashes = saved.files[option]
    return UserError(
        f"This model needs the files that it was trained with, and does not hold them. Their SHA-256 start with "
        f"{list_names(own[:12] for own in hashes)}. Pass --set {entry.name}.{option}={','.join(['FILE'] * len(hashes))}"
    )
