"""`harness.report` and `harness.export`, which are `bench report` and `bench export`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..base.errors import UserError
from ..base.outputs import writing_together
from ..output.reports import AnyResult, page_of, paper_files, write_for_paper
from ..planning.inputs import inputs_of, refuse_overwriting
from ..planning.request import Request
from ..results.contents import RECORD, REPORT, STUDY, result_files, stored_fields
from ..results.export import check_format, features_frame, write_frames
from ..results.folder import Result
from ..results.study import StudyRecord, StudyResult
from ..results.suite_record import load_any
from ..stored_runs.example_texts import example_texts
from ..stored_runs.replay import stored_request
from .start import public, start


def _load_result(folder: Path) -> AnyResult:
    # A run's folder may also hold a file of the user's that has the name of a study's record.
    if stored_fields(folder / STUDY) or ((folder / STUDY).exists() and not stored_fields(folder / RECORD)):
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
        UserError: The page has nowhere to go, or a file would replace an input or part of a stored run or model.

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
    paper = Path(for_paper) if for_paper else None
    refuse_overwriting([path, *(paper_files(result, paper) if paper else [])], _inputs_of_result(result))
    page = page_of(result, example_texts(result) if show_text and isinstance(result, Result) else [])
    with writing_together([path.parent, paper] if paper else [path.parent]) as by_folder:
        # Only a result's own page is replaced. Any other may be the user's only copy.
        home = result.folder
        if home and path.resolve() == (home / REPORT).resolve() and home / REPORT in result_files(home):
            by_folder[0].discard([path])
        by_folder[0].write(path, page)
        if paper:
            write_for_paper(result, paper, by_folder[1])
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
        UserError: A file would replace an input or part of a stored run or model, or the store lacks the features.
    """
    if not predictions and not features:
        raise UserError("Say what to write: --predictions FILE, --features FILE, or both.")
    if predictions and features and Path(predictions).resolve() == Path(features).resolve():
        raise UserError("Give --predictions and --features a file each.")
    result = run if isinstance(run, Result) else Result.load(run)
    targets = [Path(path) for path in (predictions, features) if path]
    for path in targets:
        check_format(path)
    refuse_overwriting(targets, _inputs_of_result(result))
    frames = {Path(predictions): result.predictions} if predictions else {}
    if features:
        frames[Path(features)] = features_frame(result, [int(layer) for layer in layers])
    if result.record.corpus_facts.synthetic:
        frames = {path: frame.assign(synthetic=True) for path, frame in frames.items()}
    write_frames(frames)
    return {path: len(frame) for path, frame in frames.items()}


def _inputs_of_result(result: AnyResult) -> list[Path]:
    """List the files that a run read, or that the loaded runs of a suite or a study read."""
    inputs = []
    # The runs' plugin files are not loaded, since showing a stored run should not execute its code.
    with start(Request()) as runtime:
        for run in [result] if isinstance(result, Result) else result.results.values():
            # A run that has lost its request cannot name its inputs, but can still be reported and exported.
            with suppress(UserError):
                inputs += inputs_of(stored_request(run), runtime.registry)
    return inputs
