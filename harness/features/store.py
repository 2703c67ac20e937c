"""The feature store: for each encoder, immutable shards of `[unit, layer, width]`, keyed by the units' texts."""

import hashlib
import shutil
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..api.context import log
from ..base.errors import UserError
from ..base.files import cache_folder, private_folder, write_private
from ..base.stored import Versioned

MANIFEST = "encoder.json"
CHECKSUM = "crc32"
TALLY = "tally/"


class Manifest(Versioned):
    name: str
    fingerprint: dict[str, Any]
    layers: int
    width: int
    description: dict[str, Any]


class EncoderStore:
    """One encoder's part of the store. Several processes may use it at once."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.folder = cache_folder() / "features" / key
        self._places: dict[bytes, tuple[Path, int]] = {}

    @staticmethod
    def all() -> list["EncoderStore"]:
        return [EncoderStore(path.parent.name) for path in sorted(cache_folder().glob(f"features/*/{MANIFEST}"))]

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

    def scan(self, wanted: Collection[bytes] = ()) -> set[bytes]:
        """The keys that are stored. Each shard that holds a `wanted` one is read whole, against its checksum."""
        self._places, wanted = {}, set(wanted)
        for path in sorted(self.folder.glob("*.safetensors")):
            try:
                with safe_open(path, "numpy") as shard:
                    keys = [key.tobytes() for key in shard.get_tensor("keys")]
                    sound = _is_sound(shard, path, keys, whole=not wanted.isdisjoint(keys))
            except (SafetensorError, FileNotFoundError):
                sound = False
            if sound:
                self._places.update((key, (path, row)) for row, key in enumerate(keys))
            else:
                log.warning("The shard %s is damaged; its people are encoded again.", path)
                path.unlink(missing_ok=True)
        return set(self._places)

    def write(self, keys: Sequence[bytes], features: NDArray[Any], tally: Mapping[str, Any] | None = None) -> None:
        path = self.folder / _file_name(keys)
        tensors: dict[str, NDArray[Any]] = {
            "keys": np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1),
            "features": np.ascontiguousarray(features, np.float32),
            **{TALLY + name: np.ascontiguousarray(counts, np.int64) for name, counts in (tally or {}).items()},
        }
        write_private(path, save(tensors, {CHECKSUM: _checksum(tensors)}))
        self._places.update((key, (path, row)) for row, key in enumerate(keys))

    def tally(self, keys: Sequence[bytes]) -> dict[str, int]:
        """The sums over those units, unless some were stored without them."""
        sums: list[dict[str, int]] = []
        for path, (_, rows) in self._by_shard(keys).items():
            with _opened(path) as shard:
                names = [name for name in shard.keys() if name.startswith(TALLY)]  # noqa: SIM118
                sums.append({name.removeprefix(TALLY): int(shard.get_tensor(name)[rows].sum()) for name in names})
        return {name: sum(own[name] for own in sums) for name in sums[0] if all(name in own for own in sums)}

    def read(self, keys: Sequence[bytes], layers: Sequence[int], width: int) -> NDArray[np.float32]:
        """Shards are memory-mapped, so only the layers asked for are read."""
        features = np.empty((len(keys), len(layers), width), np.float32)
        for path, (positions, rows) in self._by_shard(keys).items():
            with _opened(path) as shard:
                for at, layer in enumerate(layers):
                    features[positions, at] = shard.get_slice("features")[:, int(layer)][rows]
        return features

    def _by_shard(self, keys: Sequence[bytes]) -> dict[Path, NDArray[Any]]:
        """Each shard's positions among `keys`, and their rows in it."""
        wanted = defaultdict(list)
        for at, key in enumerate(keys):
            path, row = self._places[key]
            wanted[path].append((at, row))
        return {path: np.array(pairs).T for path, pairs in wanted.items()}

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.iterdir())

    def purge(self) -> None:
        shutil.rmtree(self.folder)


def _file_name(keys: Sequence[bytes]) -> str:
    return f"{hashlib.sha256(b''.join(keys)).hexdigest()[:24]}.safetensors"


def _checksum(tensors: Mapping[str, NDArray[Any]]) -> str:
    checksum = 0
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(tensor.data, zlib.crc32(f"{name}{tensor.shape}{tensor.dtype}".encode(), checksum))
    return f"{checksum:08x}"


def _is_sound(shard: Any, path: Path, keys: Sequence[bytes], *, whole: bool) -> bool:
    stated = (shard.metadata() or {}).get(CHECKSUM)
    if stated is None:  # from release 0.1
        return True
    # Damaged keys are wanted by nobody, but they no longer give the file's name.
    if not whole and path.name == _file_name(keys):
        return True
    return bool(stated == _checksum({name: shard.get_tensor(name) for name in shard.keys()}))  # noqa: SIM118


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "numpy") as shard:
            yield shard
    except (SafetensorError, OSError) as error:
        raise UserError(f"The shard {path} changed during the run. Run the command again.") from error
