"""`bench report`."""

from pathlib import Path

import click


@click.command()
@click.argument("run", type=Path)
@click.option("--show-text", is_flag=True, help="Quote the texts behind the worst predictions and ranked findings.")
@click.option("--out", type=Path, metavar="FILE", help="The page to write.  [default: RUN/report.html]")
def report(run: Path, show_text: bool, out: Path | None) -> None:
    """Write a run, or a study again, as one self-contained HTML page."""
    from ..base.errors import UserError
    from ..base.files import write_private
    from ..engine.quotes import quotes
    from ..output.reports import REPORT, run_page, study_page, suite_page
    from ..results.folder import Result
    from ..results.study import STUDY, StudyRecord
    from ..results.suite import SUITE, SuiteRecord
    from .terminal import print_line

    if show_text and ((run / STUDY).exists() or (run / SUITE).exists()):
        raise UserError("A study or a suite quotes no text. Pass --show-text for one of its runs.")
    if (run / STUDY).exists():
        page = study_page(StudyRecord.read(run / STUDY))
    elif (run / SUITE).exists():
        page = suite_page(SuiteRecord.read(run / SUITE))
    else:
        result = Result.load(run)
        page = run_page(result.record, quotes(result) if show_text else [])
    path = out or (run if run.is_dir() else run.parent) / REPORT
    if (
        path.is_file()
        and path.suffix.lower() not in (".html", ".htm")
        and not path.read_bytes().startswith(page[:15].encode())
    ):
        raise UserError(f"{path} is no page, and would be lost. Write somewhere else.")
    write_private(path, page)
    print_line(f"Wrote {path}")
