import re
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pytest

from core.leaderboard.boards import BOARD, HOSTILE
from harness.leaderboard.plots import interval_plot, size_plot
from harness.leaderboard.site import CONSTANT_NOTE
from support import ROOT, bench, browser_page, compiled, needs_browser, needs_latex

SITE = Path("leaderboards/site")


def test_no_link_is_dead_or_leaves_the_site(built):
    pages = {path: path.read_text() for path in SITE.glob("*.html")}
    links = [(path, unquote(link)) for path, text in pages.items() for link in re.findall(r'<a href="([^"]*)"', text)]
    for path, link in links:
        file, _, anchor = link.partition("#")
        target = SITE / file if file else path
        assert target.resolve().is_relative_to(SITE.resolve())
        assert f'id="{anchor}"' in target.read_text() if anchor else target.is_file()
    assert {Path(link).suffix for _, link in links} >= {".csv", ".tex", ".html"}
    assert (SITE / "downloads/mood-open_board.csv").read_bytes() == (BOARD / "board.csv").read_bytes()
    leader = pd.read_csv("leaderboards/overall/lab/board.csv").iloc[0]
    assert f"leads, with an overall r of {leader['overall_r']:.3f}" in pages[SITE / "index.html"]
    for said in ("A few made-up posts.", "From low to high.", "60 people", "last four layers", "mean squared error"):
        assert said in pages[SITE / "mood-open.html"]


def test_the_overall_plot_leaves_out_the_constant_and_says_so(built, monkeypatch):
    plotted = {}
    monkeypatch.setattr(
        "harness.leaderboard.site.interval_plot", lambda rows, axis, width: plotted.update({axis: len(rows)}) or b""
    )
    bench("leaderboard", "build")
    assert sorted(plotted.values()) == [2, 3]
    assert CONSTANT_NOTE in (SITE / "index.html").read_text()
    assert CONSTANT_NOTE not in (SITE / "mood-open.html").read_text()


@pytest.mark.slow
@needs_latex
def test_every_published_table_fits_an_article():
    tables = [path.read_text(encoding="utf-8") for path in (ROOT / "leaderboards").rglob("*.tex")]
    assert len(tables) > 14
    assert [table for table in tables if table.count("\\caption") != 1] == []
    assert compiled(tables) == []


@pytest.mark.slow
@needs_browser
@pytest.mark.parametrize("width", [375, 1280])
def test_the_site_in_a_browser(built, width, monkeypatch):
    monkeypatch.setattr("harness.leaderboard.site.interval_plot", interval_plot)
    monkeypatch.setattr("harness.leaderboard.site.size_plot", size_plot)
    bench("leaderboard", "build")
    with browser_page(SITE / "index.html", width) as page:

        def ranks():
            return page.locator(".ranked tbody:visible tr:first-child td:first-child").all_inner_texts()

        def in_view(element):
            box = element.bounding_box()
            return box["x"] >= 0 and box["x"] + box["width"] <= width

        for expected in ("123", "321"):
            page.get_by_role("button", name="overall r").click()
            assert ranks() == list(expected)
        assert page.get_by_role("img", name="Scores and their intervals").count() == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("link", name="mood/open").click()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert f"{HOSTILE} (local folder)" in page.locator(".name").all_inner_texts()
        assert "hacked" not in page.title()
        # No plot is shrunk so far that its text could not be read.
        shrunk = page.locator("img").evaluate_all("all => all.map(image => image.width / image.naturalWidth)")
        assert len(shrunk) == 2
        assert min(shrunk) > 0.9
        for expected in ("123", "321"):
            page.get_by_role("button", name="MSE").click()
            assert ranks() == list(expected)
        page.get_by_role("button", name="size").click()
        assert page.locator(".name").last.inner_text() == "mean"

        page.get_by_label("Filter").fill("RIDGE, top 4")
        page.get_by_role("link", name="All leaderboards").click()
        page.go_back()
        assert (page.get_by_label("Filter").input_value(), len(ranks())) == ("RIDGE, top 4", 1)
        page.get_by_label("Filter").fill("top4")

        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.get_by_role("button", name="command").focus()
        for key in ("Enter", "Tab", "Enter"):
            page.keyboard.press(key)
        page.get_by_role("button", name="Copied").wait_for()
        (command,) = pd.read_csv(BOARD / "board.csv").query("layers == 'top-4'")["command"]
        assert page.evaluate("navigator.clipboard.readText()") == command
        page.locator(".ranked .scroll").evaluate("box => box.scrollTo(box.scrollWidth, 0)")
        assert in_view(page.locator(".name:visible"))
        assert in_view(page.locator(".ranked .copyable:visible"))
