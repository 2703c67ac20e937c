"""The docs' examples run as they are written."""

import re
import shlex
from itertools import product
from pathlib import Path

import click
import pandas as pd
import pytest

import harness
from harness.cli import main
from harness.corpus.cards import read_card
from harness.corpus.suite_cards import read_suite
from manual import blocks, run_commands
from support import ROOT, make_tables

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_tutorial():
    assert "paired t-test" in run_commands((ROOT / "docs/tutorial.md").read_text())
    assert harness.Result.load("runs/final").metrics["auc"].value > 0.8
    assert pd.read_csv("runs/all/tables/outcomes.csv")["Holm p"].lt(0.05).tolist() == [True, True, False]
    assert "tired" in pd.read_csv("runs/words/words.csv")["term"][0]
    assert pd.read_csv("predicted.csv")["predicted"].count() == 100
    assert all(Path(name).exists() for name in ("runs/final/report.html", "held_out.csv", "paper/methods.txt"))


def test_the_python_page(tiny):
    pd.merge(*make_tables()).rename(columns={"score": "phq9"}).to_csv("wave1.csv", index=False)
    names = {"__name__": "__main__"}
    for source in blocks((ROOT / "docs/python.md").read_text(), "python"):
        exec(compile(source.replace("distilroberta-base", tiny), "<cell>", "exec"), names)
    assert names["mine"].metrics["r"].value > 0.5


@pytest.mark.slow
def test_from_a_plugin_to_a_rank():
    page = (ROOT / "docs/suites.md").read_text()
    assert "overall r 0.0000" in run_commands(page)
    Path("ours.toml").write_text(blocks(page, "toml")[0])
    assert len(read_suite(Path("ours.toml")).tasks) == 3


def test_the_encoder_of_one_method():
    page = (ROOT / "docs/encoders.md").read_text()
    (source,) = blocks(page, "python")
    Path("style.py").write_text(source)
    assert "layer" not in run_commands(page)
    assert [harness.Result.load(folder).record.encoder for folder in Path("runs").iterdir()] == ["style"]
    assert len([line for line in source.splitlines()[1:] if line]) <= 10


def test_the_example_card_is_valid_and_every_field_is_documented():
    page = (ROOT / "docs/task-cards.md").read_text()
    Path("mood.toml").write_text(blocks(page, "toml")[0])
    assert harness.CorpusCard(**read_card(Path("mood.toml")).corpora["wave1"]).min_words == 100
    assert [field for field in harness.CorpusCard.model_fields if f"`{field}`" not in page] == []


def test_the_readme_gives_the_boards_scores():
    quoted = set(re.findall(r"(?<![+-])0\.\d{3} \[.*?\]", (ROOT / "README.md").read_text()))
    published = set()
    for path in ROOT.glob("leaderboards/overall/*/board.csv"):
        rows = pd.read_csv(path).itertuples()
        scores = [f"{row.overall_r:.3f} [{row.overall_r_low:.3f}, {row.overall_r_high:.3f}]" for row in rows]
        assert scores[0] in quoted
        published.update(scores)
    assert quoted <= published


@pytest.mark.parametrize("name", ["README.md", "docs/studies.md"])
def test_a_page_gives_the_boards_differences(name):
    page = (ROOT / name).read_text()
    published = set()
    for suite in (ROOT / "leaderboards/overall").iterdir():
        for worse, better, difference, low, high, _, p, _ in pd.read_csv(suite / "pairs.csv").itertuples(index=False):
            holm = "<.001" if p < 0.001 else f"{p:.3f}"
            published.add((worse, better, f"{difference:+.3f} [{low:.3f}, {high:.3f}]", holm))
            published.add((better, worse, f"{-difference:+.3f} [{-high:.3f}, {-low:.3f}]", holm))
    claims = re.findall(r"^\|[^|]*\| ([^|]*) \| ([^|]*) \| ([+-]\d[^|]*\]) \| ([^|]*) \|", page, re.M)
    assert claims
    # The sentences repeat differences from the tables.
    assert set(re.findall(r"[+-]0\.\d{3} \[.*?\]", page)) == {difference for *_, difference, _ in claims}
    for *methods, difference, holm in claims:
        # The pages may leave out the default layer's name.
        names = [{name, f"{name}, second-to-last"} for name in methods]
        assert any((*pair, difference, holm) in published for pair in product(*names)), methods


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_that_no_test_runs_have_real_flags(page):
    for line in re.findall(r"\bbench (.*)", "".join(blocks(page.read_text(), "console")).replace("&&", "\n")):
        command, words = main, shlex.split(line, comments=True)
        while words and isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context("bench", words)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"&& (pytest .*)", (ROOT / "README.md").read_text())
    assert f"env -u BENCH_DATA_DIR {command}\n" in (ROOT / ".ci/run").read_text()
