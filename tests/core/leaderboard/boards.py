"""Runs on tasks whose small corpus passes for an open one, and ways to tamper with their entries."""

import json
import shutil
from pathlib import Path

import harness
from harness.leaderboard.entry import Entry
from harness.leaderboard.folder import path_of
from support import install_cards

HOSTILE = "<img src=x onerror=document.title='hacked'>|`$a"
BOARD = Path("leaderboards/mood-open")
CARD = """title = "How {0} someone is"
[corpora.open]
access = "open"
messages = "open.csv"
outcome = "{0}"
about_texts = "A few made-up posts."
about_outcome = "From low to high."
[corpora.sample]
loader = "harness_tasks.corpora.sample:load"
access = "synthetic"
"""


def make_runs(tables, models, monkeypatch):
    install_cards(monkeypatch, {"mood": CARD.format("score"), "risk": CARD.format("risk")}, {"lab": 'tasks = ["mood"]'})
    tables[0].merge(tables[1]).to_csv("site/open.csv", index=False)
    hostile = shutil.copytree(models("bert"), Path(HOSTILE).resolve())
    methods = {"a": {"encoder": models("roberta")}, "b": {"encoder": hostile, "layers": "top-4"}, "c": {"head": "mean"}}
    return {name: harness.run("mood", out=name, **method) for name, method in methods.items()}


def published():
    return {path: path.read_bytes() for path in Path("leaderboards").rglob("*.*")}


def edit(change, pattern="mean.json", board=BOARD):
    (path,) = board.glob(f"entries/{pattern}")
    entry = json.loads(path.read_text())
    change(entry)
    path.write_text(json.dumps(entry))


def forge(change, pattern="mean.json", board=BOARD, keep=False):
    """As a careful cheat would: the changed entry goes where its fields say that it belongs."""
    (path,) = board.glob(f"entries/{pattern}")
    fields = json.loads(path.read_text())
    change(fields)
    if not keep:
        path.unlink()
    home = path_of(Entry.model_validate(fields), board.parent)
    home.parent.mkdir(parents=True, exist_ok=True)
    home.write_text(json.dumps(fields))
    return home
