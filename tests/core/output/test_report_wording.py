"""A report says what it is about, holds its result, and explains its terms."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas
from statsmodels.stats.multitest import multipletests

import harness
from harness import Table
from harness.corpus.cards import read_card
from harness.output import figures
from harness.output.pages import Report, render
from harness.output.reports import page_of, report_of
from harness.output.table_layout import naming_columns
from support import ROOT, bench, table_rows


def explained(page):
    """List the terms that a page explains, in order."""
    return re.findall("<dt>(.*?)</dt>", "".join(re.findall('<aside class="terms">.*?</aside>', page, re.S)))


def page_with(**parts):
    return render("report", title="", subtitle="", report=Report(**parts))


def test_the_page_and_the_terminal_name_the_outcome_its_scale_and_the_texts(files, tables):
    descriptions = {"outcome_name": "low mood", "about_outcome": "Higher is lower.", "about_texts": "Four diary notes."}
    flags = [part for field, text in descriptions.items() for part in ("--set", f"corpus.{field}={text}")]
    shown = bench("run", *files, "--outcome", "score", "--head", "mean", *flags, "--out", "run").stdout
    page, scores = harness.report("run").read_text(), tables[1]["score"]
    assert "<h1>Predicting low mood from what people wrote</h1>" in page
    for said in (*descriptions.values(), f"from {scores.min():g} to {scores.max():g}", "60 held-out people"):
        assert said in " ".join(shown.split())
        assert said in re.search('<section class="answer">.*?</section>', page, re.S)[0]


def test_a_blend_of_one_table_does_not_credit_that_table_with_what_its_n_grams_predict(files, tables):
    tables[1][["user_id", "age"]].to_csv("counts.csv", index=False)
    shown = bench("run", *files, "--outcome", "score", "--features", "counts.csv", "--head", "blend", "--out", "run")
    assert "How well does a blend that includes counts predict score?" in " ".join(shown.stdout.split())
    assert "<h1>Predicting score from a blend that includes counts</h1>" in harness.report("run").read_text()


def test_every_built_in_corpus_describes_itself():
    corpora = [corpus for path in ROOT.glob("tasks/cards/*.toml") for corpus in read_card(path).corpora.values()]
    assert len(corpora) > 30
    assert [corpus for corpus in corpora if not {"outcome_name", "about_outcome", "about_texts"} <= set(corpus)] == []


def test_a_run_of_an_earlier_release_has_a_scale_and_its_terms():
    folder = next(ROOT.glob("tests/fixtures/v1/**/record.json")).parent
    result = harness.Result.load(shutil.copytree(folder, "run"))
    page = page_of(result)
    assert f"scores run from {result.predictions['observed'].min():.4g} to" in page
    assert {"held-out", "head", result.record.head} <= set(explained(page))


def test_predictions_from_outside_are_not_said_to_be_trained_or_held_out_here(tables):
    predictions = tables[1][["user_id"]].assign(predicted=tables[1]["age"] / 10)
    report = report_of(harness.score(predictions, name="Ours", outcomes=tables[1], outcome="score"))
    assert (report.title, list(report.facts)[-2:]) == ("Predictions of score by Ours", ["split", "system"])
    assert "made elsewhere" in report.subject["tested on"]
    assert "held-out" not in " ".join(
        [report.subtitle, *report.subject.values(), report.tables[0].title, report.figures[0].note]
    )


def test_a_term_is_explained_once_where_it_first_appears():
    table = Table(name="t", title="Later", columns={"model": "", "Holm p": ""}, rows=[["top-4", 0.5], ["greedy", 0.1]])
    page = page_with(answer="Open-Ridge loses to a greedy search.", tables=[table], notes=["top-4"], has_model=True)
    opening, later = page.split("<h2>Later</h2>")
    assert explained(opening) == ["encoder", "ridge", "open-ridge", "layer", "greedy"]
    assert explained(later) == ["Holm", "top-4"]


def test_an_everyday_word_is_not_taken_for_a_plugin_or_a_term():
    assert explained(page_with(answer="At last, the mean of the list is a blend of both.", has_model=True)) == []
    assert explained(page_with(answer="People use “greedy”, “layer” and “head”, of all 1-3-grams.")) == ["n-gram"]


def test_a_page_shows_a_tiny_p_as_a_bound():
    table = Table(name="t", title="", columns={"gap": ".2g", "p": ".2g"}, rows=[[2e-9, 3e-9], [0.5, 0.002]])
    assert re.findall("<td.*?>(.*?)</td>", page_with(tables=[table])) == ["2e-09", "&lt; .001", "0.5", "0.002"]


@pytest.mark.parametrize(("people", "is_warning"), [(40, True), (200, False)])
def test_a_few_shared_texts_are_a_note_on_the_page(people, is_warning):
    messages = ["fine"] * 2 + [f"text number {person}" for person in range(2, people)]
    parts = ["train", "test"] * (people // 2)
    table = pd.DataFrame({"user_id": range(people), "message": messages, "score": range(people), "part": parts})
    page = page_of(harness.run(messages=table, outcome="score", split_column="part", head="mean"))
    assert ("Warning: Identical texts" in page, "<li>Identical texts" in page) == (is_warning, not is_warning)


def test_a_table_of_one_row_keeps_its_heading():
    class OneRow(harness.Analysis):
        def analyse(self, run):
            return harness.Findings(tables=[Table(name="one", title="Question 2", columns={"a": ""}, rows=[[1]])])

    given = {"data": "sample", "head": "mean", "analyses": ["one"], "plugins": [harness.Plugin("one", "", OneRow)]}
    assert "<h2>Question 2</h2>" in page_of(harness.run("ddep", **given))


def test_observed_is_plotted_against_predicted_on_equal_axes(tables, monkeypatch):
    result = harness.run(messages=pd.merge(*tables), outcome="score", head="mean", controls=["age"])
    drawn = []
    monkeypatch.setattr(Canvas, "savefig", lambda canvas, *_, **__: drawn.extend(canvas.axes))
    figures.draw(report_of(result).figures[0], "svg")
    (axes,) = drawn
    points = result.predictions[["predicted", "observed"]].to_numpy()
    np.testing.assert_allclose(sorted(axes.collections[0].get_offsets().tolist()), sorted(points.tolist()))
    assert (axes.get_xlim(), axes.get_aspect()) == (axes.get_ylim(), 1)


def test_a_greedy_run_says_which_layers_won_and_which_they_beat(tables, tiny):
    given = {"outcome": "score", "encoder": tiny, "layers": "greedy", "options": {"corpus.outer_folds": 3}}
    record = harness.run(messages=pd.merge(*tables), **given).record
    beaten, losses = dict.fromkeys(range(1, 5), 0), np.zeros(4)
    for fit in record.fits:
        first_step = [trial for trial in fit.trace if trial.step == 1]
        losses += [trial.loss for trial in first_step]
        tested = [trial for trial in first_step if trial.corrected_p is not None]
        # Four layers make six pairs, of which three are not with the best.
        rejected = multipletests([*(trial.corrected_p for trial in tested), 1, 1, 1], method="holm")[0]
        for trial, is_beaten in zip(tested, rejected, strict=False):
            beaten[trial.layers[0]] += is_beaten
    rows = table_rows(record, "single_layers")
    assert {row["layer"]: row["searches in which it is beaten"] for row in rows} == beaten
    assert [row["MSE"] for row in rows] == pytest.approx(losses / 3)
    assert f"layer {losses.argmin() + 1} has the lowest error" in record.contributions["layer-choices"].answer


def test_a_suite_states_its_rank_and_marks_its_row():
    Path("two.toml").write_text('tasks = ["ddep", "valence"]')
    suite = harness.suite("two.toml", data="sample", head="mean")
    assert "no rank" in report_of(suite).answer
    rows = [
        ["1", "first", "0.500", "1\u20132", "best", "\u2013"],
        ["2", "this run: ours", "0.400", "1\u20133", "not distinguishable from the best", "0.300"],
        ["3", "third", "0.100", "2\u20133", "worse than the best", "0.010"],
    ]
    headings = ["rank", "method", "overall r", "could rank", "against the best", "Holm p"]
    standings = Table(name="standings", title="", columns=dict.fromkeys(headings, ""), rows=rows)
    ranked = harness.SuiteResult(record=suite.record.model_copy(update={"standings": standings}), results=suite.results)
    page = page_of(ranked)
    assert re.search(r"ranks 2 of 3.* best is first.* not distinguishable from the best \(Holm p 0.300\)", page)
    assert ["this run" in row for row in re.findall('<tr class="own">.*', page)] == [True]


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([["a", "x", 0.1], ["b", "y", 0.2]], 1),
        ([["a", "x", 0.1], ["a", "y", 0.2]], 2),
        ([["1", "x", "0.1"], ["2", "y", "0.2"]], 2),
        ([[1, 1, "7", 0.1], [1, 2, "8", 0.2], [2, 1, "7+8", 0.3]], 3),
        ([["a", 0.3, 0.1], ["a", 0.4, 0.2]], 1),
    ],
)
def test_the_columns_that_name_a_row(rows, count):
    columns = dict.fromkeys("abcd"[: len(rows[0])], "")
    assert naming_columns(Table(name="t", title="", columns=columns, rows=rows)) == count
