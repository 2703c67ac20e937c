"""An entry still passes `check` if today's defaults would refuse its corpus, or would split it differently."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from core.leaderboard.boards import skip_plots
from support import bench, install_cards, make_tables

CARD = '[corpora.open]\naccess = "open"\nmessages = "open.csv"\n{outcome}\n'


def with_copies(table):
    return pd.concat([table, table[table["user_id"] < "010"].assign(user_id="copy" + table["user_id"])])


def with_a_code(table):
    return table.assign(score=table["score"].mask(table["user_id"] < "003", -99))


def with_row_numbers(table):
    return table.rename(columns={"user_id": "handle", "message_id": "id"})


def with_items(table):
    answers = table["user_id"].astype(int) % 4
    return table.assign(q1=answers, q2=np.maximum(answers, 2))


@pytest.mark.parametrize(
    ("change", "outcome", "as_released"),
    [
        (with_copies, 'outcome = "score"', 'copies = "separate"'),
        (with_a_code, 'outcome = "score"', 'real_values = ["-99"]'),
        (with_row_numbers, 'outcome = "score"', 'id_column = "id"'),
        (with_items, 'items = ["q1", "q2"]', "item_range = [1, 5]"),
    ],
)
def test_an_entry_is_checked_on_the_corpus_as_its_release_read_it(monkeypatch, change, outcome, as_released):
    # With the extra line, the card reads the corpus as the card without it did under release 0.2.
    install_cards(monkeypatch, {"mood": CARD.format(outcome=f"{outcome}\n{as_released}")})
    skip_plots(monkeypatch)
    change(pd.merge(*make_tables())).to_csv("site/open.csv", index=False)
    harness.run("mood", head="open-ridge", options={"open-ridge.topics": 0}, out="run")
    bench("leaderboard", "add", "run")
    bench("leaderboard", "build")
    (card,) = Path("site").rglob("mood.toml")
    card.write_text(CARD.format(outcome=outcome))
    assert "Entries recomputed: 1. Problems: 0." in bench("leaderboard", "check").stdout
