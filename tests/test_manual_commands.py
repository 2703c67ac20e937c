"""Each page's ```console blocks run, in order, on synthetic files and tiny models. `adapted` makes the only changes."""

import re
import shlex
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from manual import blocks
from support import ROOT, bench, make_tables, tiny_model

pytestmark = pytest.mark.slow

# Each pattern finds commands that are not run, and is followed by the reason.
LEFT_OUT = {
    r"--workers|--cluster": "It needs a cluster.",
    r"^leaderboard($| compare| verify)": "It needs the real corpora of the published boards.",
    r"^leaderboard add (?!.*--board)": "A run on a task's sample may not enter the task's board.",
    r"^predict .*--task .*--outcome": "The outcome is in the task's real corpus, and not in its sample.",
}
SURVEY_RUN = "run --messages survey.csv --outcome phq9"


def commands_of(page):
    """The page's `bench` commands, each without the word `bench` and without its comment."""
    script = "".join(blocks(page.read_text(), "console")).replace("\\\n", "").replace("&&", "\n")
    return [shlex.join(shlex.split(line, comments=True)) for line in re.findall(r"\bbench (.*)", script)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if commands_of(page)]


@pytest.fixture(scope="module")
def tiny_for(tmp_path_factory, models, sentence_model):
    """Return a function from a real model's name to a tiny model of the same kind."""
    from plain_asking import tiny_language_model

    language_model = tiny_language_model(tmp_path_factory.mktemp("t5"), "t5")
    # Twelve layers, as in roberta-base, so that `--layers 11` works.
    roberta = tiny_model(tmp_path_factory.mktemp("deep"), "roberta", layers=12)

    def tiny_for(name):
        if name.startswith("st:"):
            return f"st:{sentence_model}"
        if name.startswith("ask:"):
            return f"ask:{language_model}"
        if name == "roberta-base":
            return roberta
        return models("llama" if "gpt" in name else "roberta" if "roberta" in name else "bert")

    return tiny_for


def values_of(flag, words):
    return [word for before, word in pairwise(words) if before == flag]


def adapted(words, tiny_for, history):
    """The command as it is run here. `history` holds the page's earlier commands, as they were run."""
    changed = [words[0]]
    # A real model becomes a tiny one.
    for flag, word in pairwise(words):
        if flag == "--encoder":
            word = tiny_for(word)
        elif word == "ENCODER":
            word = Path(tiny_for(word)).name
        elif flag == "--ask":
            word = tiny_for(f"ask:{word}").removeprefix("ask:")
        changed.append(word)
    # So do the paper's models, which a study uses unless it is given others.
    if words[0] == "study" and "--encoder" not in words:
        changed += ["--encoder", tiny_for("distilroberta-base")]
    # A tiny model is a folder, whose path a saved model does not keep.
    if words[0] == "predict" and (saves := [run for run in history if words[1] in values_of("--save-model", run)]):
        changed += [f"--encoder={folder}" for folder in values_of("--encoder", saves[-1])]
    # A built-in task, suite or study runs on its synthetic sample.
    own_data = {"--data", "--messages"} & set(words) or any(word.endswith(".toml") for word in words)
    if (words[0] in ("suite", "study") or "--task" in words) and not own_data:
        changed += ["--data", "sample"]
    return changed


def assumed_by(words):
    """Yield the commands that make what this command takes for granted."""
    if words[0] == "predict" and "--features" in words:
        yield f"run --outcomes scores.csv --outcome phq9 --features liwc.csv --save-model {words[1]}"
    if words == ["cache", "purge", "ENCODER"]:
        yield f"{SURVEY_RUN} --encoder ENCODER"
    if words[:2] == ["leaderboard", "build"] and not Path("leaderboards").exists():
        yield "leaderboard add runs/earlier --board earlier"
    for flag, folder in pairwise(words):
        if flag in ("--out", "--save-model") or Path(folder).exists():
            continue
        if folder in ("model", "models"):
            several = "--outcome gad7" if folder == "models" else ""
            yield f"{SURVEY_RUN} {several} --encoder roberta-base --save-model {folder}"
        elif folder == "RUN" or folder.startswith("runs/"):
            method = "--head mean" if folder in ("runs/B", "runs/baseline") else "--encoder roberta-base"
            yield f"{SURVEY_RUN} {method} --out {folder}"


def run_command(command, tiny_for, history):
    words = shlex.split(command)
    for earlier in assumed_by(words):
        run_command(earlier, tiny_for, history)
    history.append(adapted(words, tiny_for, history))
    # If a command fails, pytest shows what was printed.
    print("bench", shlex.join(history[-1]))  # noqa: T201
    bench(*history[-1])


def cohort(seed):
    """The messages and the scores of 60 synthetic people, who write over 100 words each."""
    messages, people = make_tables(seed=seed)
    messages["message"] = (messages["message"] + " ") * 5
    people["phq9"] = (2 * people["score"]).round().clip(0, 27)
    people["gad7"] = (people["score"] + people["age"] / 10).round().clip(0, 21)
    return messages, people[["user_id", "phq9", "gad7", "risk", "age", "gender"]]


def write_files(page):
    """Write every file that the manual names."""
    messages, scores = cohort(0)
    random, ids = np.random.default_rng(0), scores[["user_id"]]
    posts = messages.merge(scores).assign(by=lambda rows: np.where(rows.index // 4 % 2, "expert", "crowd"))
    texts = messages.groupby("user_id")["message"]
    survey = scores.join(texts.agg(message="sum", Q1="first", Q2="last"), on="user_id").assign(ResponseId=ids)
    liwc = ids.join(pd.DataFrame(random.gamma(4, size=(len(ids), 4)), columns=["WC", "Analytic", "emo_sad", "Emoji"]))
    topics = ids.join(pd.DataFrame(random.uniform(size=(len(ids), 3))).add_prefix("topic"))
    guesses = ids.assign(predicted=scores["phq9"] + random.normal(size=len(ids)))
    # The page on rated texts has a `ratings.csv` of its own, with a row for each rating.
    raters = pd.DataFrame({"rater": ["ann", "w17", "w52"], "group": ["expert", "crowd", "crowd"]})
    rated = pd.DataFrame({"item": survey["user_id"], "text": survey["Q1"]}).merge(raters, how="cross")
    rated["label"] = random.choice(["left", "centre", "right"], len(rated))
    tables = {
        "posts wave1": posts,
        "wave2 cohort2 new": pd.merge(*cohort(1)),
        "survey": survey,
        "scores gold": scores,
        "waves": pd.concat([scores.assign(wave=1), scores.assign(wave=2)]),
        "turns": posts.assign(speaker=np.where(posts.index % 2, "patient", "doctor")),
        "liwc liwc-wave2": liwc,
        "study": scores[["user_id", "phq9", "gad7", "age"]].merge(liwc),
        "theirs team-a": guesses,
        "ratings": rated if "--rater-column" in " ".join(commands_of(page)) else guesses,
    }
    for names, table in tables.items():
        for name in names.split():
            table.to_csv(f"{name}.csv", index=False)
    scores.to_excel("scores.xlsx", index=False)
    duckdb.from_df(topics).write_parquet("topics.parquet")
    pyreadstat.write_sav(survey, "survey.sav")
    with closing(sqlite3.connect("dlatk.db")) as database:
        messages.to_sql("msgs", database, index=False)
        scores.to_sql("outcomes", database, index=False)
        long = topics.rename(columns={"user_id": "group_id"}).melt("group_id", var_name="feat", value_name="group_norm")
        long.to_sql("feat$cat_topics$msgs$user_id", database, index=False)
    Path("liwc.dic").write_text("%\n1\tsad\n2\tglad\n%\ntire*\t1\nlow\t1\nglad\t2\n")
    # The manual itself gives these two files.
    Path("mood.csv").write_text(blocks((ROOT / "docs/lexica.md").read_text(), "text")[0])
    Path("mood.toml").write_text(blocks((ROOT / "docs/task-cards.md").read_text(), "toml")[0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_pages_commands_run(page, tiny_for, monkeypatch):
    monkeypatch.delenv("BENCH_DATA_DIR", raising=False)
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_, **__: pytest.fail(f"A command reached for {host}."))
    write_files(page)
    history = []
    for command in commands_of(page):
        if not any(re.search(pattern, command) for pattern in LEFT_OUT):
            run_command(command, tiny_for, history)


def test_each_pattern_leaves_out_some_command():
    commands = [command for page in PAGES for command in commands_of(page)]
    assert [pattern for pattern in LEFT_OUT if not any(re.search(pattern, command) for command in commands)] == []
