import pytest

from core.leaderboard.boards import make_runs
from support import bench


@pytest.fixture
def runs(tables, models, monkeypatch):
    return make_runs(tables, models, monkeypatch)


@pytest.fixture
def built(runs, monkeypatch):
    """Without the site's plots, which take most of the time."""
    monkeypatch.setattr("harness.leaderboard.site.interval_plot", lambda *arguments: b"")
    monkeypatch.setattr("harness.leaderboard.site.size_plot", lambda *arguments: b"")
    bench("leaderboard", "add", *runs)
    bench("leaderboard", "build")
    return runs
