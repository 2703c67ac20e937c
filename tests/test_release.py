"""Programs written against the first release keep working, and its commands keep their predictions."""

import json

import numpy as np
import pytest
import torch

import released

DRAWN = [0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1]


def pinned(name):
    return json.loads((released.FIXTURES / f"{name}.json").read_text())


def holds(before, now):
    """A flag that could be given once may come to repeat."""
    once = isinstance(before[0], list) and now and [[now[0][0], False, *now[0][2:]], now[1]]
    return before in (now, once)


def breaks(before, now):
    """All that was there still is, in its place and with its default, and nothing new is required."""
    found = [f"{name} is gone" for name in before if name not in now]
    for name in before.keys() & now.keys():
        found += [
            f"{name}: {part} changed" for part, shape in before[name].items() if not holds(shape, now[name].get(part))
        ]
        added = {part: shape for part, shape in now[name].items() if part not in before[name]}
        found += [f"{name}: {part} is newly required" for part, shape in added.items() if shape[1] == "required"]
    return found


@pytest.mark.parametrize("surface", ["python_surface", "command_surface", "plugin_surface"])
def test_every_released_name_keeps_its_signature(surface):
    assert breaks(pinned(surface), getattr(released, surface)()) == []


def test_a_break_is_noticed():
    before = {"f": {"a": [0, "required"], "b": [1, "2"]}, "g": {}}
    now = {"f": {"a": [0, "required"], "b": [1, "3"], "c": [None, "required"], "d": [None, "0"]}}
    assert breaks(before, now) == ["g is gone", "f: b changed", "f: c is newly required"]


def test_the_pinned_models_keep_their_store_keys():
    assert released.store_keys().items() >= pinned("store_keys").items()


@pytest.mark.parametrize("method", released.METHODS)
def test_each_head_keeps_its_predictions_and_its_keys(method):
    torch.manual_seed(0)
    if method == "finetune" and torch.ones(12).bernoulli_(0.7).tolist() != DRAWN:
        pytest.skip("this torch draws other dropout masks than the one that the predictions were pinned under")
    result, before = released.run(method), pinned("runs")[method]
    np.testing.assert_allclose(released.predicted(result), before["predicted"], atol=1e-4, rtol=0)
    facts = result.record.corpus_facts
    assert [facts.hash, facts.split_hash] == before["corpus_hashes"]
    assert (result.record.encoder_facts and result.record.encoder_facts.store_key) == before["store_key"]
    keys = result.per_unit.get("feature_keys")
    assert (None if keys is None else keys["key"][0]) == before["first_unit_key"]
