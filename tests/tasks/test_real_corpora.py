import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import harness
from harness_tasks.corpora.manifestos import coded_sentences
from support import dataset_of, needs_corpus

pytestmark = pytest.mark.slow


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


@needs_corpus("worry-demographics")
def test_worry_loses_its_pasted_id():
    dataset = dataset_of("sadness")
    assert (len(dataset.y), dataset.y.min(), dataset.y.max()) == (2490, 1, 9)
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


@pytest.mark.parametrize(
    ("task", "units", "people", "scale", "baseline"),
    [
        pytest.param(task, *facts, marks=needs_corpus(corpus), id=task)
        for task, corpus, *facts in [
            ("age", "worry-demographics", 2429, 2429, (18, 82), 0.54),
            ("party", "cces", 972, 972, (1, 7), 0.38),
            ("education", "cces", 974, 974, (1, 6), 0.41),
            ("valence", "affect", 4501, 182, (-2, 2), 0.69),
            ("arousal", "affect", 4501, 182, (0, 2), 0.44),
            ("physician-trust", "swahili", 2170, 2170, (0.2, 1), 0.35),
            ("doctor-anxiety", "swahili", 2170, 2170, (1 / 7, 1), 0.22),
            ("course-level", "cowsl2h", 519, 519, (1, 7), 0.74),
            ("moral-values", "persuasion", 1278, 1278, (1, 6), 0.36),
        ]
    ],
)
def test_a_task_gives_its_known_tf_idf_baseline(task, units, people, scale, baseline):
    """The pooled r between people, which was measured on other folds."""
    dataset = dataset_of(task)
    authors, y = dataset.table["author"], dataset.y
    assert (len(y), authors.nunique()) == (units, people)
    assert (y.min(), y.max()) == pytest.approx(scale, abs=0.01)
    texts, predicted = np.array([" ".join(unit) for unit in dataset.units().texts()], object), np.empty(len(y))
    for fold in dataset.folds:
        assert not set(authors[fold.train]) & set(authors[fold.test])
        model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), Ridge())
        predicted[fold.test] = model.fit(texts[fold.train], y[fold.train]).predict(texts[fold.test])
    means = pd.DataFrame({"y": y, "predicted": predicted}).groupby(authors).mean()
    assert means.corr().iloc[0, 1] == pytest.approx(baseline, abs=0.05)


@needs_corpus("worry-demographics")
def test_ages_are_of_worrys_own_people_and_texts():
    ages, sadness = (
        dict(zip(dataset.table["id"], dataset.keys, strict=True)) for dataset in map(dataset_of, ["age", "sadness"])
    )
    assert ages.items() <= sadness.items()


@needs_corpus("worry-demographics")
@pytest.mark.parametrize("task", ["sadness", "age"])
def test_whoever_revoked_their_consent_is_in_no_task(task):
    demographics = pd.read_csv(Path(os.environ["BENCH_DATA_DIR"]) / "worry-demographics/data_incl_demographics.csv")
    openings = demographics["text_long"].str.replace('"', "").str[:80]
    found = openings.isin([texts[0].replace('"', "")[:80] for texts in dataset_of(task).units().texts()])
    revoked = demographics["Sex"] == "CONSENT REVOKED"
    assert found[revoked].tolist() == [False]
    assert found[~revoked].mean() > 0.95


@needs_corpus("persuasion")
def test_persuasion_joins_a_persons_chats_and_loses_its_mistakes():
    dataset = dataset_of("moral-values")
    texts = list(dataset.units().texts())
    assert np.median([len(" ".join(turns).split()) for turns in texts]) == pytest.approx(195, abs=1)
    assert not any(re.search(r"@\w+\.", turn) for turns in texts for turn in turns)
    assert dataset.corpus.covariates["age"].min() == 18


@needs_corpus("realpersonachat")
def test_chat_age_gives_its_known_character_baseline():
    dataset = dataset_of("chat-age")
    messages = list(dataset.units().texts())
    assert np.bincount(dataset.y.astype(int)).tolist() == [0, 10, 79, 63, 63, 16, 2]
    assert (sum(map(len, messages)), max(map(len, messages))) == (43_995, 200)
    texts = np.array([" ".join(person) for person in messages], object)
    assert not any(re.search("<[A-Z]+>", text) for text in texts)
    model = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True), Ridge())
    correlations = [
        np.corrcoef(model.fit(texts[fold.train], dataset.y[fold.train]).predict(texts[fold.test]), dataset.y[fold.test])
        for fold in dataset.folds
    ]
    assert np.mean(correlations, axis=0)[0, 1] == pytest.approx(0.675, abs=0.05)


@needs_corpus("cces")
def test_a_product_of_outcomes_is_not_offered():
    with pytest.raises(harness.UserError, match="no outcome 'educ_pid'"):
        dataset_of("party", outcome="educ_pid")
