import re

import numpy as np
import pytest

import harness
from harness_tasks.corpora.manifestos import coded_sentences
from support import dataset_of, needs_corpus


@needs_corpus("phq9")
def test_distilroberta_gives_the_reference_values():
    """They come from plain transformers and a float64 ridge."""
    references = {"second-to-last": (0.6608, 31.930), "top-4": (0.6584, 32.869), "greedy": (0.6701, 31.211)}
    for layers, (r, mse) in references.items():
        result = harness.run("ddep", encoder="distilroberta-base", layers=layers, device="cpu")
        assert result.metrics["r_pooled"].value == pytest.approx(r, abs=1e-4)
        assert result.metrics["mse"].value == pytest.approx(mse, abs=1e-3)
    assert [fit.layers for fit in result.record.fits] == [[4]] * 5
    assert result.metrics["r_dis"].value == pytest.approx(result.metrics["r"].value / 0.89**0.5)
    fine = harness.run(
        "ddep", encoder="distilroberta-base", layers="top-4", options={"ridge.alphas": "fine"}, device="cpu"
    )
    assert fine.metrics["mse"].value == pytest.approx(31.744, abs=1e-3)
    assert harness.run("anxiety", encoder="distilroberta-base", device="cpu").record.encoded == 0


@needs_corpus("worry")
def test_worry_loses_its_pasted_id():
    dataset = dataset_of("sadness")
    assert (len(dataset.y), dataset.y.min(), dataset.y.max()) == (2491, 1, 9)
    assert not any(re.search("[0-9a-f]{24}", text) for row in dataset.spool_rows for text in dataset.texts[row])


@needs_corpus("empathy")
def test_empathy_has_five_essays_a_person():
    assert dataset_of("distress").texts.messages.tolist() == [5] * 372


@needs_corpus("phq9")
def test_the_severity_bands():
    assert np.bincount(dataset_of("depression-severity").y).tolist() == [109, 108, 96, 100, 87]


@needs_corpus("manifestos")
def test_manifestos():
    sentences = coded_sentences()
    counts = [sentences[source].value_counts()[["left", "centre", "right"]].tolist() for source in ("expert", "crowd")]
    assert counts == [[1979, 2215, 1700], [1872, 2514, 1508]]
    dataset = dataset_of("annotation")
    (fold,) = dataset.folds
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (970, 250, 260)
    assert (dataset.table["source"] == "expert").mean() == 0.25
    labels = sentences.set_index("id").stack()[list(zip(dataset.table["id"], dataset.table["source"], strict=True))]
    assert [dataset.classes[code] for code in dataset.y] == labels.tolist()
    assert len(dataset_of("annotation", options={"corpus.size": "all"}).y) == 5894
