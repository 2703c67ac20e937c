"""Finds a model's files, and pins down exactly which they are."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from harness import UserError

MODEL_FILES = {".json", ".txt", ".model", ".safetensors", ".bin"}
REFUSALS = {401: "private or misspelt", 403: "forbidden here, or misspelt", 404: "not found"}


@dataclass(frozen=True)
class Checkpoint:
    source: str
    revision: str | None
    identity: str
    """The hub's commit, or a hash of the folder's files."""


def locate(model: str, revision: str | None) -> Checkpoint:
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise UserError(f"{folder} has no config.json. Save the model there with save_pretrained().")
        return Checkpoint(str(folder), None, _hash_folder(folder))
    if model.startswith((".", "~")) or folder.is_absolute():
        raise UserError(f"There is no model folder {model}.")
    if revision and re.fullmatch("[0-9a-f]{40}", revision):
        return Checkpoint(model, revision, revision)
    from huggingface_hub import hf_hub_download

    with loading(model):
        # The hub's cache keeps each commit's files in a folder of its name.
        commit = Path(hf_hub_download(model, "config.json", revision=revision)).parent.name
    return Checkpoint(model, commit, commit)


def _hash_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in MODEL_FILES and path.is_file():
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@contextmanager
def loading(model: str, part: str = "model") -> Iterator[None]:
    """The libraries raise many kinds of error, and say "couldn't connect" where the hub in fact refused."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            status = getattr(getattr(cause, "response", None), "status_code", None)
            if status in REFUSALS:
                raise UserError(
                    f"The hub answered {status} for the model {model!r}: it is {REFUSALS[status]}. "
                    "Check the name and your access, or pass a local folder."
                ) from error
            cause = cause.__cause__
        reason = shorten(str(error).strip().partition("\n")[0], 160)
        raise UserError(
            f"Cannot load the {part} {model!r}: {reason}\n"
            "Check the name and your connection, or pass a folder that holds the whole model."
        ) from error
