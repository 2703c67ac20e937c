"""`bench report` and `bench export`. Neither writes over a run, or over what it read."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..base.errors import UserError
from ..base.files import write_private
from ..output.reports import REPORT, AnyResult, page_of, save_for_paper
from ..planning.inputs import inputs_of, refuse_overwriting
from ..results.export import features_frame, write_frame
from ..results.folder import RUN_FILES, Result
from ..results.study import STUDY, StudyRecord, StudyResult
from ..results.suite_record import load_any
from ..stored_runs.example_texts import example_texts
from ..stored_runs.replay import stored_request


def _loaded(folder: Path) -> AnyResult:
    if (folder / STUDY).exists():
        return StudyResult(record=StudyRecord.read(folder / STUDY), results={}, folder=folder)
    return load_any(folder)


def report(
    run: AnyResult | str | Path,
    out: str | Path | None = None,
    *,
    show_text: bool = False,
    for_paper: str | Path | None = None,
) -> Path:
    """Do what `bench report` does, to a result or its folder. It returns the page's path."""
    result = _loaded(Path(run)) if isinstance(run, str | Path) else run
    if out is None and result.folder is None:
        raise UserError(
            "This result has no folder, so say where its page is to go: harness.report(result, 'page.html')."
        )
    if show_text and not isinstance(result, Result):
        raise UserError("A study or a suite quotes no text. Pass --show-text for one of its runs.")
    path = Path(out) if out else (result.folder or Path()) / REPORT
    page = page_of(result, example_texts(result) if show_text and isinstance(result, Result) else [])
    if (
        path.is_file()
        and path.suffix.lower() not in (".html", ".htm")
        and not path.read_bytes().startswith(page[:15].encode())
    ):
        raise UserError(f"{path} is no page, and would be lost. Write somewhere else.")
    write_private(path, page)
    if for_paper:
        save_for_paper(result, Path(for_paper))
    return path


def export(
    run: Result | str | Path,
    *,
    predictions: str | Path | None = None,
    features: str | Path | None = None,
    layers: Sequence[int] = (),
) -> dict[Path, int]:
    """Do what `bench export` does. It returns each file's number of rows."""
    if not predictions and not features:
        raise UserError("Say what to write: --predictions FILE, --features FILE, or both.")
    if predictions and features and Path(predictions).resolve() == Path(features).resolve():
        raise UserError("Give --predictions and --features a file each.")
    result = run if isinstance(run, Result) else Result.load(run)
    parts = [result.folder / name for name in RUN_FILES] if result.folder else []
    own = [path for part in parts for path in (part, *part.glob("*")) if path.is_file()]
    # Without its request, a run cannot name its inputs, and still has predictions to give.
    with suppress(UserError):
        own += inputs_of(stored_request(result))
    refuse_overwriting((Path(path) for path in (predictions, features) if path), own)
    frames = {Path(predictions): result.predictions} if predictions else {}
    if features:
        frames[Path(features)] = features_frame(result, layers)
    for path, frame in frames.items():
        write_frame(frame.assign(synthetic=True) if result.record.corpus_facts.synthetic else frame, path)
    return {path: len(frame) for path, frame in frames.items()}
