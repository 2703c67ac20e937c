"""The built-in tasks: a card for each, and a loader for each corpus."""

from pathlib import Path

from harness import hookimpl


@hookimpl
def register_tasks() -> list[Path]:
    return sorted(Path(__file__).parent.glob("cards/*.toml"))
