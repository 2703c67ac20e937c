"""The feature store: for each encoder, immutable shards of `[unit, layer, width]`, keyed by the units' texts."""

import hashlib
import logging
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..base.errors import UserError
from ..base.files import cache_folder, private_folder, write_private
from ..base.stored import Versioned

MANIFEST = "encoder.json"


class Manifest(Versioned):
    name: str
    fingerprint: dict[str, Any]
    layers: int
    width: int
    description: dict[str, Any]


class Shelf:
    """One encoder's part of the store. Several processes may use it at once."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.folder = cache_folder() / "features" / key
        self._places: dict[bytes, tuple[Path, int]] = {}

    @staticmethod
    def all() -> list["Shelf"]:
        return [Shelf(path.parent.name) for path in sorted(cache_folder().glob(f"features/*/{MANIFEST}"))]

    def manifest(self) -> Manifest | None:
        path = self.folder / MANIFEST
        return Manifest.read(path) if path.exists() else None

    def name(self) -> str:
        try:
            return Manifest.read(self.folder / MANIFEST).name
        except UserError:
            return "(unreadable)"

    def create(self, manifest: Manifest) -> None:
        private_folder(cache_folder())
        private_folder(self.folder.parent)
        write_private(self.folder / MANIFEST, manifest.as_json())

    def scan(self) -> set[bytes]:
        """The keys that are stored."""
        self._places = {}
        for path in sorted(self.folder.glob("*.safetensors")):
            try:
                with safe_open(path, "numpy") as shard:
                    keys = shard.get_tensor("keys")
            except (SafetensorError, FileNotFoundError):
                logging.getLogger("harness").warning("The shard %s is damaged; its people are encoded again.", path)
                path.unlink(missing_ok=True)
                continue
            self._places.update((key.tobytes(), (path, row)) for row, key in enumerate(keys))
        return set(self._places)

    def write(self, keys: Sequence[bytes], features: NDArray[Any]) -> None:
        joined = b"".join(keys)
        path = self.folder / f"{hashlib.sha256(joined).hexdigest()[:24]}.safetensors"
        tensors: dict[str, NDArray[Any]] = {
            "keys": np.frombuffer(joined, np.uint8).reshape(len(keys), -1),
            "features": np.ascontiguousarray(features, np.float32),
        }
        write_private(path, save(tensors))
        self._places.update((key, (path, row)) for row, key in enumerate(keys))

    def read(self, keys: Sequence[bytes], layers: Sequence[int], width: int) -> NDArray[np.float32]:
        """Shards are memory-mapped, so only the layers asked for are read."""
        wanted = defaultdict(list)
        for at, key in enumerate(keys):
            path, row = self._places[key]
            wanted[path].append((at, row))
        features = np.empty((len(keys), len(layers), width), np.float32)
        for path, pairs in wanted.items():
            positions, rows = np.array(pairs).T
            try:
                with safe_open(path, "numpy") as shard:
                    for at, layer in enumerate(layers):
                        features[positions, at] = shard.get_slice("features")[:, int(layer)][rows]
            except (SafetensorError, OSError) as error:
                raise UserError(f"The shard {path} changed during the run. Run the command again.") from error
        return features

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def purge(self) -> None:
        shutil.rmtree(self.folder)
