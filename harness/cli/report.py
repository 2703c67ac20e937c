"""`bench report`."""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=Path)
@click.option("--show-text", is_flag=True, help="Quote the texts behind the worst predictions and ranked findings.")
@click.option("--out", type=Path, metavar="FILE", help="The page to write.  [default: RUN/report.html]")
def report(run: Path, show_text: bool, out: Path | None) -> None:
    """Write a run, or a study again, as one self-contained HTML page."""
    from ..errors import UserError
    from ..files import write_private
    from ..reporting import run_page
    from ..results import Result
    from ..studying import REPORT, STUDY, StudyRecord
    from ..versions import read_stored
    from .terminal import print_line

    if (run / STUDY).exists():
        if show_text:
            raise UserError("A study quotes no text. Pass --show-text for one of its runs.")
        page = read_stored(run / STUDY, StudyRecord).page()
    else:
        page = run_page(Result.load(run), show_text=show_text)
    path = out or (run if run.is_dir() else run.parent) / REPORT
    write_private(path, page)
    print_line(f"Wrote {path}")
