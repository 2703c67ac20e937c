"""Finds a model's files, and pins down exactly which they are."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from harness import UserError

from .loading import loading

CONFIG, MODULES = "config.json", "modules.json"
# All that transformers reads. Anything else, such as a README, may change without the features being made again.
MODEL_FILES = re.compile(r".*\.(json|txt|model|safetensors|bin|codes|spm|tokenizer|tiktoken)|tokenizer\.model\..+")


@dataclass(frozen=True)
class Checkpoint:
    source: str
    revision: str | None
    identity: str
    """The hub's commit, or a hash of the folder's files."""

    def modules(self) -> list[dict[str, str]]:
        """The parts of a sentence-transformers model. Any other has none."""
        with loading(self.source):
            path = _hub_file(self.source, MODULES, self.revision) if self.revision else Path(self.source, MODULES)
            return list(json.loads(path.read_bytes())) if path and path.is_file() else []


def locate(model: str, revision: str | None, *, with_modules: bool = False) -> Checkpoint:
    """`with_modules` is for sentence-transformers, whose models have subfolders and may lack a config at the top."""
    folder, marks = Path(model).expanduser(), [MODULES, CONFIG] if with_modules else [CONFIG]
    if folder.is_dir():
        if not any((folder / mark).is_file() for mark in marks):
            raise UserError(f"{folder} has no {CONFIG}. Save the model there with save_pretrained().")
        modules = Checkpoint(str(folder), None, "").modules() if with_modules else []
        nested = [path for module in modules if module.get("path") for path in (folder / module["path"]).rglob("*")]
        return Checkpoint(str(folder), None, _hash_files(folder, [*folder.iterdir(), *nested]))
    if model.startswith((".", "~")) or folder.is_absolute():
        raise UserError(f"There is no model folder {model}.")
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return Checkpoint(model, revision, revision)
    with loading(model, revision=revision):
        found = next(filter(None, (_hub_file(model, mark, revision) for mark in marks)), None)
    if found is None:
        raise UserError(f"The model {model!r} has no {CONFIG} on the hub, so transformers cannot load it.")
    # The hub's cache keeps each commit's files in a folder of its name.
    return Checkpoint(model, found.parent.name, found.parent.name)


def _hub_file(model: str, name: str, revision: str | None) -> Path | None:
    """None if the model is known to lack it."""
    from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except LocalEntryNotFoundError:
        if try_to_load_from_cache(model, name, revision=revision) is _CACHED_NO_EXIST:
            return None
        raise
    except EntryNotFoundError:
        return None


def _hash_files(folder: Path, paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(set(paths)):
        if MODEL_FILES.fullmatch(path.name) and path.is_file():
            with path.open("rb") as file:
                digest.update(
                    path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest()
                )
    return digest.hexdigest()
