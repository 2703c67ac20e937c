"""Tells which files in a folder belong to a stored result: a run, a summary of several runs, or a saved model.

A file belongs to a result only if the result's record accounts for it. Any other file is the user's. Records are read
here without validation, so that the files of one from a later release are recognised too.
"""

from pathlib import Path
from typing import Any

from ..base.names import PACKAGE, slug
from ..base.outputs import Outputs, unused_earlier_path
from ..base.stored import read_json
from .model import MODEL

RECORD = "record.json"
PREDICTIONS = "predictions.csv"
SPLITS = "splits.csv"
REQUEST = "request.json"
PER_UNIT = "per_unit"
# The frame of `per_unit` that holds each unit's key in the feature store.
FEATURE_KEYS = "feature_keys"
RUN_FILES = (PREDICTIONS, SPLITS, REQUEST, RECORD)

REPORT = "report.html"
TABLES, FIGURES = "tables", "figures"
# The suffixes of the files in the two folders of a report's parts.
PART_SUFFIXES = {TABLES: (".md", ".tex", ".csv"), FIGURES: (".svg", ".png", ".pdf")}
STUDY, SUITE = "study.json", "suite.json"
# The name of the table that every suite has.
SUITE_TABLE = "tasks"

# For each kind of record, a field that every version of it has.
_TELLING_FIELD = {RECORD: "signature", STUDY: "study", SUITE: "suite", MODEL: "weights_sha256"}
# A page's title lies within this many bytes of its start.
_TITLE_BYTES = 4096


def stored_fields(path: Path) -> dict[str, Any]:
    """Return the fields of a run's, a summary's or a model's record. There are none if the file is anything else."""
    try:
        fields = read_json(path)
    except (OSError, ValueError):
        return {}
    return fields if isinstance(fields, dict) and {"schema_version", _TELLING_FIELD[path.name]} <= set(fields) else {}


def is_generated_page(path: Path, title: str = "") -> bool:
    """Tell whether personbench wrote this HTML page, and whether the page's title ends with `title`."""
    try:
        with path.open("rb") as file:
            return f"{title} · {PACKAGE}</title>".encode() in file.read(_TITLE_BYTES)
    except OSError:
        return False


def frame_path(folder: Path, name: str) -> Path:
    """Return the file of one of a run's `per_unit` frames."""
    return folder / PER_UNIT / f"{name}.csv"


def run_files(folder: Path) -> list[Path]:
    """List the files of the run in a folder, with its record first and without its report. There may be no run."""
    record = stored_fields(folder / RECORD)
    if not record:
        return []
    contributions = record.get("contributions")
    # Version 1 did not record which frames an analysis gave.
    if contributions is None or None in contributions.values():
        frames = sorted((folder / PER_UNIT).glob("*.csv"))
    else:
        names = [name for contribution in contributions.values() for name in contribution.get("per_unit", ())]
        frames = [frame_path(folder, name) for name in (FEATURE_KEYS, *names) if Path(name).name == name]
    splits = [folder / SPLITS] if record.get("arguments", {}).get("splits", 1) > 1 else []
    return [folder / RECORD, folder / PREDICTIONS, folder / REQUEST, *splits, *frames]


def summary_files(folder: Path) -> list[Path]:
    """List the files of the study or the suite in a folder, without its report and its runs. There may be neither."""
    files = []
    if study := stored_fields(folder / STUDY):
        files += [folder / STUDY, *part_files(folder, TABLES, [table["name"] for table in study.get("tables", ())])]
        files += part_files(folder, FIGURES, [figure["name"] for figure in study.get("figures", ())])
        # A description of a corpus has no runs, and its long table is named after it.
        if not study.get("runs"):
            files.append(summary_frame_path(folder, study["study"]))
    if suite := stored_fields(folder / SUITE):
        standings = [suite["standings"]["name"]] if suite.get("standings") else []
        files += [folder / SUITE, *part_files(folder, TABLES, [SUITE_TABLE, *standings])]
    return files


def part_files(folder: Path, subfolder: str, names: list[str]) -> list[Path]:
    """List the files, in every format, of the tables or the figures that have these names."""
    return [folder / subfolder / f"{slug(name)}{suffix}" for name in names for suffix in PART_SUFFIXES[subfolder]]


def summary_frame_path(folder: Path, name: str) -> Path:
    """Return the file of one of a summary's tables that are too long for its report."""
    return folder / f"{slug(name)}.csv"


def result_files(folder: Path) -> list[Path]:
    """List the files of the run or the summary in a folder, with its report."""
    files = [*run_files(folder), *summary_files(folder)]
    return [*files, folder / REPORT] if files and is_generated_page(folder / REPORT) else files


def keep_earlier_result(folder: Path, outputs: Outputs) -> None:
    """Move the run or the summary in a folder, if it has one, to the subfolder `earlier-N`."""
    if files := result_files(folder):
        archive, kind = unused_earlier_path(folder), "run" if files[0].name == RECORD else "summary"
        outputs.keep_in(archive, files, folder, f"{folder} held another {kind}, which is now in {archive}.")
