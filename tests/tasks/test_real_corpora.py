import re

import pytest

import harness
from harness.plan import make_plan
from harness.request import Request
from support import needs_corpus


def dataset_of(task, **arguments):
    return make_plan(Request.of(task=task, head="mean", **arguments), harness.Context()).dataset


@needs_corpus("phq9")
def test_distilroberta_gives_the_reference_values():
    """They come from plain transformers and a float64 ridge."""
    references = {"second-to-last": (0.6608, 31.930), "top-4": (0.6584, 32.869), "greedy": (0.6701, 31.211)}
    for layers, (r, mse) in references.items():
        result = harness.run("ddep", encoder="distilroberta-base", layers=layers, device="cpu")
        assert result.metrics["r"].value == pytest.approx(r, abs=1e-4)
        assert result.metrics["mse"].value == pytest.approx(mse, abs=1e-3)
    assert [fit.layers for fit in result.record.fits] == [[4]] * 5
    assert result.metrics["r_dis"].value == pytest.approx(0.6701 / 0.89**0.5, abs=1e-4)
    assert harness.run("anxiety", encoder="distilroberta-base", device="cpu").record.encoded == 0


@needs_corpus("worry")
def test_worry_loses_its_pasted_id():
    dataset = dataset_of("sadness")
    assert (len(dataset.y), dataset.y.min(), dataset.y.max()) == (2491, 1, 9)
    assert not any(re.search("[0-9a-f]{24}", text) for row in dataset.spool_rows for text in dataset.texts[row])


@needs_corpus("empathy")
def test_empathy_has_five_essays_a_person():
    assert dataset_of("distress").texts.messages.tolist() == [5] * 372
