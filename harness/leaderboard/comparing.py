"""Compares two rows of a board or of an overall table. Either may be a run or a suite of the user's own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..api.context import log
from ..api.findings import Difference, Findings, Table
from ..base.errors import UserError, did_you_mean, list_names
from ..corpus.suite_cards import SuiteCard
from ..output.cells import figure_text
from ..results.contents import RECORD, SUITE
from ..results.folder import Result
from ..results.record import OutsideFacts
from ..results.suite_record import SuiteResult, load_any
from .building import BoardBuilder
from .columns import p_text
from .entry import Entry
from .folder import Boards
from .from_run import entry_of
from .private_tests import PrivateTester
from .table import PLANNED_NOTE, TRAINED_MARK, YOURS, RankedTable, Standing, TableRow, difference_between

Side = Result | SuiteResult | str | Path
"""The name of a row, or a run or a suite, or the folder of one."""


def compare_rows(builder: BoardBuilder, name: str, sides: tuple[Side, Side]) -> Findings:
    """Test the first side against the second, in the board or the suite of this name."""
    boards = builder.boards_for_readers()
    chosen = _find_table(name, boards, builder.suites)

    def rank(boards: Boards) -> RankedTable:
        if isinstance(chosen, str):
            return builder.rank_board(boards[chosen])
        if table := builder.rank_suite(chosen, boards):
            return table
        raise UserError(f"No method has an entry for every task of {chosen.name}, so it has no overall table.")

    table = rank(boards)
    runs = {place: load_any(side) for place, side in enumerate(sides) if _is_run(side, table.rows)}
    names = {place: _run_name(run, "AB"[place]) for place, run in runs.items()}
    labels = {place: _find_row(str(side), table).label for place, side in enumerate(sides) if place not in runs}
    if len({*names.values(), *labels.values()}) < 2:
        raise UserError("Both names stand for the same row. Name two different ones.")
    if runs:
        tester = PrivateTester(builder.root, builder.registry)
        for place, run in runs.items():
            boards = _with_run(boards, run, names[place], table, tester)
        table = rank(boards)
        labels |= {place: row.label for place in runs for row in table.rows if row.method.outside == names[place]}
    if table.pairs is None:
        raise UserError(f"The rows of {table.name} have no paired tests. {table.caveat}")
    rows = {row.label: row for row in table.rows}
    return _findings(table, rows[labels[0]], rows[labels[1]])


def _find_table(name: str, boards: Boards, suites: Sequence[SuiteCard]) -> str | SuiteCard:
    """Return the suite of this name, or the folder of the board that has it as its name, its folder or its task."""
    wanted = name.strip().casefold()
    names = {folder: entries[0].board.name for folder, entries in boards.items()}
    if suite := next((suite for suite in suites if suite.name.casefold() == wanted), None):
        return suite
    found = [folder for folder in boards if wanted in (folder.casefold(), names[folder].casefold())] or [
        folder for folder, entries in boards.items() if entries[0].board.task.casefold() == wanted
    ]
    if len(found) > 1:
        raise UserError(f"{name!r} has several boards: {list_names(names[folder] for folder in found)}. Name one.")
    if not found:
        known = [*(suite.name for suite in suites), *names.values()]
        hint = did_you_mean(name, known) or f" There are: {list_names(known, most=30)}."
        raise UserError(f"There is no board or suite called {name!r}.{hint}")
    return found[0]


def _is_run(side: Side, rows: Sequence[TableRow]) -> bool:
    """Tell whether a side is the user's own run. A row's whole name stands for the row, even if a folder has it."""
    if not isinstance(side, str):
        return True
    try:
        is_folder = any(Path(side, name).is_file() for name in (RECORD, SUITE))
    except (OSError, ValueError):
        return False
    if is_folder and any(row.label == side for row in rows):
        log.warning("%s is taken for the row of that name. For your folder, write ./%s", side, side)
        return False
    return is_folder


def _run_name(run: Result | SuiteResult, letter: str) -> str:
    """Name the user's own run after its folder, or after its side of the comparison if it has none."""
    return f"{run.folder or f'run {letter}'} ({run.record.method})"


def _words(name: str) -> list[str]:
    """Split a row's name into its words, whatever their case and the commas and brackets between them."""
    return re.findall(r"[^\s,()]+", name.replace(TRAINED_MARK, "").casefold())


def _find_row(name: str, table: RankedTable) -> TableRow:
    """Return the row that has this name or, failing that, the only row whose name holds all of its words."""
    name = name.removeprefix(YOURS)
    words = _words(name)
    for matches in (
        lambda row: row.label == name,
        lambda row: words in (_words(row.label), _words(row.marked_label)),
        lambda row: set(words) <= set(_words(row.label)),
        lambda row: all(word in row.label.casefold() for word in words),
    ):
        found = list(filter(matches, table.rows))
        if len(found) == 1:
            return found[0]
        if found:
            labels = "; ".join(row.label for row in found)
            raise UserError(f"{name!r} matches {len(found)} rows of {table.name}. Name one of them:\n{labels}")
    hint = did_you_mean(name, [row.label for row in table.rows]) or " `bench leaderboard` shows the rows."
    raise UserError(f"{name!r} is neither a row of {table.name} nor the folder of a run or a suite.{hint}")


def _with_run(
    boards: Boards, run: Result | SuiteResult, name: str, table: RankedTable, tester: PrivateTester
) -> Boards:
    """Return the boards with a row of this name for the run, on each board of the table. Nothing is written."""
    results = list(run.results.values()) if isinstance(run, SuiteResult) else [run]
    boards = dict(boards)
    for folder in [task.board for task in table.tasks] or [table.folder]:
        board = boards[folder][0].board
        of_task = [result for result in results if result.record.task == board.task]
        if not of_task:
            remedy = " Give the folder of a run of that suite." if table.tasks else ""
            raise UserError(
                f"{run.folder or 'This run'} is not of the task {board.task}, as {table.name} needs.{remedy}"
            )
        result = next((result for result in of_task if result.record.corpus == board.corpus), of_task[0])
        entry = _named_entry(result, name, None if board.access == "open" else board.corpus)
        if difference := board.difference(entry.board):
            raise UserError(f"{result.folder or 'This run'} is not of the {board.name} board: it has {difference}.")
        if entry.self_reported:
            entry = tester.tested(entry, result, boards[folder])
        boards[folder] = sorted([*boards[folder], entry], key=lambda entry: entry.loss)
    return boards


def _named_entry(result: Result, name: str, board: str | None) -> Entry:
    """Make an entry of a run's predictions alone. So any method can be compared, even with its own published row."""
    changes = {"outside": OutsideFacts(name=name, has_probabilities=False), "feature_sets": []}
    entry = entry_of(replace(result, record=result.record.model_copy(update=changes)), board=board)
    return entry.with_method(outside=name)


def _findings(table: RankedTable, first: TableRow, second: TableRow) -> Findings:
    """Report the first row's score less the second's, and for a suite that of each task too."""
    labels = first.label, second.label
    overall = difference_between(table.pairs or {}, *labels)
    figures = [(table.score_name, first.score, second.score, overall)] + [
        (task.name, first.scores[task.name], second.scores[task.name], difference_between(task.pairs, *labels))
        for task in table.tasks
    ]
    style = ".4f" if first.score.better == "higher" else "#.5g"
    by_task = " A task's p is corrected over every pair of rows on that task." if table.tasks else ""
    shown = Table(
        name="pair",
        title=f"On {table.name}, A is {first.label}, and B is {second.label}",
        columns={"score": "", "A": style, "B": style}
        | dict.fromkeys(("A less B", "95% low", "95% high"), f"+{style}")
        | {"p": "#.3g", "Holm p": "#.3g"},
        rows=[[name, a.value, b.value, gap.value, gap.low, gap.high, gap.p, gap.holm_p] for name, a, b, gap in figures],
        note=f"{str(first.score.better).capitalize()} is better. {PLANNED_NOTE}{by_task} {table.tasks_note}".strip(),
    )
    return Findings(
        differences={name: gap.model_copy(update={"score": a.value}) for name, a, _, gap in figures},
        tables=[shown],
        answer=_answer(table, first, second, overall),
    )


def _answer(table: RankedTable, first: TableRow, second: TableRow, gap: Difference) -> str:
    """Say which row scores better, and whether that is more than noise."""
    if first.rank == second.rank:
        return f"{first.in_words} and {second.in_words} have the same {table.score_name}."
    ahead, behind = sorted((first, second), key=lambda row: row.rank)
    planned, picked = (Standing.from_p(1 if p is None else p) is Standing.WORSE for p in (gap.p, gap.holm_p))
    verdict = (
        "That is more than noise, even allowing for every pair of rows"
        if picked
        else "That is more than noise only if this comparison was planned"
        if planned
        else "That may be noise"
    )
    return (
        f"{ahead.in_words} is ahead of {behind.in_words} by {figure_text(abs(gap.value or 0))} in {table.score_name}. "
        f"{verdict} (p {p_text(gap.p)}, Holm p {p_text(gap.holm_p)})."
    )
