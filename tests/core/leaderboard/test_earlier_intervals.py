"""Entries whose intervals an earlier release made still pass the check, and false intervals still do not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from core.leaderboard.boards import edit, install_tasks, skip_plots
from harness.leaderboard.entry import Entry
from harness.leaderboard.recompute import BoardScorer
from harness.planning.registry import Registry
from support import bench

BOARD = Path("leaderboards/risk-open")


@pytest.fixture
def result(monkeypatch):
    """A published run of the mean, on three classes of which one has so few people that resamples lack it."""
    install_tasks(monkeypatch)
    skip_plots(monkeypatch)
    table = pd.read_csv("site/open.csv")
    table["risk"] = np.select([table["user_id"] < 3, table["user_id"] < 20], ["high", "some"], "low")
    table.to_csv("site/open.csv", index=False)
    result = harness.run("risk", head="mean", out="run")
    bench("leaderboard", "add", "run")
    return result


def faults():
    entry = Entry.read(BOARD / "entries/mean.json")
    return list(BoardScorer(entry.board, Registry()).faults(entry))


def stating(name, low, high):
    edit(lambda entry: entry["metrics"][name].update(low=low, high=high), board=BOARD)


def test_an_interval_of_no_width_passes_and_is_not_shown(result):
    assert result.metrics["macro_recall"].low is None
    assert not faults()
    stating("macro_recall", 1 / 3, 1 / 3)
    assert not faults()
    bench("leaderboard", "build")
    assert pd.read_csv(BOARD / "board.csv")["macro_recall_low"].isna().all()
    stating("macro_recall", 0.3, 0.9)
    assert "macro_recall low is stated as 0.3" in faults()[0]
    stating("macro_recall", None, None)
    stating("macro_f1", *[result.metrics["macro_f1"].value] * 2)
    assert "macro_f1 low is stated" in faults()[0]


def test_a_bootstrap_that_took_a_class_without_hits_for_certain_passes(result):
    entry = Entry.read(BOARD / "entries/mean.json")
    # Half of the second class is found, and none of the rare one.
    guesses = np.where((np.arange(60) >= 12) & (np.arange(60) < 25), 2, 1)
    entry = entry.model_copy(update={"predictions": guesses.tolist()})
    scorer = BoardScorer(entry.board, Registry())
    scores, frame = scorer.scores(entry), scorer.frame(entry)
    inference, observed = harness.Inference.of(frame), frame["observed"].map(["high", "low", "some"].index)
    counts = inference.resampled_counts((3 * observed + guesses).to_numpy(), 9).reshape(-1, 3, 3)
    recalls = [np.mean([matrix[row, row] / max(matrix[row].sum(), 1) for row in range(3)]) for matrix in counts]
    low, high = inference.resampled_interval(scores["macro_recall"].value, np.array(recalls))
    assert high < scores["macro_recall"].high
    for ends, expected in {(low, high): 0, (low, high - 0.01): 1}.items():
        stated = scores | {"macro_recall": scores["macro_recall"].model_copy(update={"low": ends[0], "high": ends[1]})}
        assert len(list(scorer.faults(entry.model_copy(update={"metrics": stated})))) == expected
