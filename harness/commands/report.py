"""`harness.report` and `harness.export`, which are `bench report` and `bench export`."""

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
from .start import public, start


def _load_result(folder: Path) -> AnyResult:
    if (folder / STUDY).exists():
        return StudyResult(record=StudyRecord.read(folder / STUDY), results={}, folder=folder)
    return load_any(folder)


@public
def report(
    run: AnyResult | str | Path,
    out: str | Path | None = None,
    *,
    show_text: bool = False,
    for_paper: str | Path | None = None,
) -> Path:
    """Write a run, a suite or a study as one self-contained HTML page.

    Args:
        run: A result, or its folder.
        out: The page to write. The default is `report.html` in the result's folder.
        show_text: Whether to quote the texts behind a run's worst predictions and its ranked findings.
        for_paper: A folder in which to write the page's tables, figures, methods paragraph and references too.

    Returns:
        The page's path.

    Raises:
        UserError: The page has nowhere to go, or would replace a file that is no page.

    Example:
        >>> harness.report(harness.run("ddep", data="sample", head="mean"), "page.html").name
        'page.html'
    """
    result = _load_result(Path(run)) if isinstance(run, str | Path) else run
    if out is None and result.folder is None:
        raise UserError(
            "This result has no folder, so say where its page is to go: harness.report(result, 'page.html')."
        )
    if show_text and not isinstance(result, Result):
        raise UserError("A study or a suite quotes no text. Pass --show-text for one of its runs.")
    path = Path(out) if out else (result.folder or Path()) / REPORT
    page = page_of(result, example_texts(result) if show_text and isinstance(result, Result) else [])
    named_like_a_page = path.suffix.lower() in (".html", ".htm")
    if path.is_file() and not named_like_a_page and not path.read_bytes().startswith(b"<!doctype html>"):
        raise UserError(f"{path} is no page, and would be lost. Write somewhere else.")
    write_private(path, page)
    if for_paper:
        save_for_paper(result, Path(for_paper))
    return path


@public
def export(
    run: Result | str | Path,
    *,
    predictions: str | Path | None = None,
    features: str | Path | None = None,
    layers: Sequence[int] = (),
) -> dict[Path, int]:
    """Write a run's predictions, its features or both, as tables for other programs.

    Args:
        run: A result, or a run's folder.
        predictions: The .csv or .parquet file for the predictions.
        features: The .csv or .parquet file for everyone's features, which are read from the feature store.
        layers: The layers whose features are written. The default is those that the run used.

    Returns:
        The number of rows in each file, by its path.

    Raises:
        UserError: A file would replace part of the run or of its input, or the store no longer has the features.
    """
    if not predictions and not features:
        raise UserError("Say what to write: --predictions FILE, --features FILE, or both.")
    if predictions and features and Path(predictions).resolve() == Path(features).resolve():
        raise UserError("Give --predictions and --features a file each.")
    result = run if isinstance(run, Result) else Result.load(run)
    targets = [Path(path) for path in (predictions, features) if path]
    refuse_overwriting(targets, _files_and_inputs_of(result))
    frames = {Path(predictions): result.predictions} if predictions else {}
    if features:
        frames[Path(features)] = features_frame(result, [int(layer) for layer in layers])
    for path, frame in frames.items():
        write_frame(frame.assign(synthetic=True) if result.record.corpus_facts.synthetic else frame, path)
    return {path: len(frame) for path, frame in frames.items()}


def _files_and_inputs_of(result: Result) -> list[Path]:
    parts = [result.folder / name for name in RUN_FILES] if result.folder else []
    files = [path for part in parts for path in (part, *part.glob("*")) if path.is_file()]
    # A run that has lost its request cannot name its inputs, but still has predictions to export.
    with suppress(UserError):
        request = stored_request(result)
        with start(request) as runtime:
            files += inputs_of(request, runtime.registry)
    return files
