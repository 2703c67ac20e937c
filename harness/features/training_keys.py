"""The part of the store that keeps hashes of the texts that each saved model was trained on.

A model is shared, so it cannot hold them: a hash confirms that somebody's text was in the corpus. Each model has one
safetensors file here, named after the model's checksum, so that a copy of the model's folder finds it too.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..base.errors import UserError, first_line
from ..base.files import cache_folder
from ..base.outputs import writing

# The name of the folder in the store, and the name by which `bench cache purge` deletes it.
TRAINING_KEYS = "training-keys"


@dataclass(frozen=True, kw_only=True)
class TrainingKeys:
    """The keys of a model's training people. A key is a 64-bit hash.

    Attributes:
        ids: The key of each person's id.
        texts: The key of each person's whole text, which does not depend on the order of the messages.
        joined: The key of each person's messages when they are joined in the order of their rows.
        words: The number of words in each person's whole text.
        messages: The key of each message that only one of the people wrote.
        writers: For each of `messages`, that person's position in `ids`.
    """

    ids: np.ndarray
    texts: np.ndarray
    joined: np.ndarray
    words: np.ndarray
    messages: np.ndarray
    writers: np.ndarray

    def store(self, checksum: str) -> None:
        """Keep these keys for the model that has this checksum."""
        path = _path_of(checksum)
        with writing(path.parent) as outputs:
            outputs.discard([path])
            outputs.write(path, save({name: np.ascontiguousarray(array) for name, array in vars(self).items()}))

    @classmethod
    def stored(cls, checksum: str) -> Self | None:
        """Read the keys of the model that has this checksum, or return None if the store has none."""
        if not has_training_keys(checksum):
            return None
        path = _path_of(checksum)
        try:
            return cls(**load(path.read_bytes()))
        except (OSError, SafetensorError, TypeError) as error:
            raise UserError(
                f"Cannot read the keys of the model's training texts: {first_line(error)}.\n"
                f"Save the model again, or delete {path}."
            ) from error


def has_training_keys(checksum: str) -> bool:
    """Tell whether the store has the keys of the model that has this checksum."""
    return _path_of(checksum).is_file()


def training_key_files() -> list[Path]:
    """List the files of keys. There is one for each model that was saved with this store."""
    return sorted((cache_folder() / TRAINING_KEYS).glob("*.safetensors"))


def purge_training_keys() -> None:
    """Delete the keys of all models."""
    if (folder := cache_folder() / TRAINING_KEYS).exists():
        shutil.rmtree(folder)


def _path_of(checksum: str) -> Path:
    return cache_folder() / TRAINING_KEYS / f"{checksum}.safetensors"
