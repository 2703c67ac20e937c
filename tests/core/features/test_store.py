"""The feature store encodes each text once, notices damage, and is private."""

import stat
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.features import shards
from harness.features.store import EncoderStore
from support import bench, refusal


@pytest.fixture
def run(tiny, tables):
    return lambda messages=tables[0], **more: harness.run(
        messages=messages, outcomes=tables[1], outcome="score", encoder=tiny, **more
    )


def test_only_people_whose_texts_changed_are_encoded_again(run, tables):
    assert run().record.encoded == 60
    assert run(layers="last").record.encoded == 0
    edited = tables[0].copy()
    edited.loc[5, "message"] = "so very tired"
    assert run(edited).record.encoded == 1
    assert run(options={"encoder.pooling": "messages"}).record.encoded == 60


def test_a_truncated_shard_is_encoded_again(run, monkeypatch):
    monkeypatch.setattr(shards, "FIRST_SHARD_BYTES", 1000)
    before = run()
    shard = min(Path("store").rglob("*.safetensors"), key=lambda path: path.stat().st_size)
    shard.write_bytes(shard.read_bytes()[:-100])
    after = run()
    assert 0 < after.record.encoded < 60
    np.testing.assert_allclose(after.predictions["predicted"], before.predictions["predicted"], atol=1e-5)


@pytest.mark.parametrize("place", [0.02, 0.3, 0.999, "a key"])
def test_a_damaged_shard_is_named_and_encoded_again(run, place, caplog):
    before = run(out="run")
    (shard,) = Path("store").rglob("*.safetensors")
    content = bytearray(shard.read_bytes())
    key = bytes.fromhex(before.per_unit["feature_keys"]["key"][5])
    content[content.index(key) if place == "a key" else int(place * len(content))] ^= 1
    shard.write_bytes(content)
    assert "no longer holds" in refusal("export", "run", "--features", "f.csv")
    shard.write_bytes(content)
    caplog.clear()
    after = run()
    assert f"{shard} is damaged" in caplog.text
    assert (after.record.encoded, after.metrics) == (60, before.metrics)


def test_a_shard_that_nobody_wants_is_still_named_if_its_keys_are_damaged(caplog):
    EncoderStore("a").write([b"k" * 32], np.ones((1, 1, 2)))
    (shard,) = Path("store").rglob("*.safetensors")
    shard.write_bytes(shard.read_bytes().replace(b"kkkk", b"kkkx"))
    assert EncoderStore("a").scan([b"k" * 32]) == set()
    assert "is damaged" in caplog.text


def test_the_store_returns_what_it_was_given_in_any_order():
    random = np.random.default_rng(0)
    keys, features = [bytes([at]) * 32 for at in range(20)], random.normal(size=(20, 5, 3)).astype(np.float32)
    for part in (slice(0, 7), slice(5, 20)):
        EncoderStore("a").write(keys[part], features[part])
    store, rows = EncoderStore("a"), random.integers(20, size=30)
    assert store.scan() == set(keys)
    np.testing.assert_array_equal(store.read([keys[row] for row in rows], [4, 0], 3), features[rows][:, [4, 0]])


def test_features_and_runs_are_for_their_owner_only(run):
    run(out="run")
    paths = [path for top in (Path("store"), Path("run")) for path in (top, *top.rglob("*"))]
    assert len(paths) > 6
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_cache_size_and_purge(run, tiny):
    run()
    assert Path(tiny).name in bench("cache").stdout
    assert " 60 " in bench("cache", "size").stdout
    assert "no features of 'other'" in refusal("cache", "purge", "other")
    assert run().record.encoded == 0
    assert "Freed" in bench("cache", "purge").stdout
    assert run().record.encoded == 60
