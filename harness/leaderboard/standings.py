"""Ranks the entries of one task's board."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..multirun.overall import SIGNIFICANCE_LEVEL
from ..planning.registry import Registry
from . import columns
from .entry import METRICS, Board, Entry, Score
from .glossary import plugin_glossary
from .recompute import BoardScorer
from .table import TRAINED_MARK, Layouts, RankedTable, Standing, TableRow


@dataclass(frozen=True)
class Standings:
    """A board with its ranked table."""

    board: Board
    table: RankedTable
    scorer: BoardScorer | None
    """The scorer that holds the board's corpus. A board that has none was not tested."""
    caveat: str
    """Why nobody can recompute this board's scores. It is empty if they can."""

    def facts(self) -> dict[str, str]:
        """Describe the board's corpus, in a line for each fact that is known."""
        board, facts = self.board, {"texts": "", "outcome": "", "tested": f"{self.board.tested:,}"}
        if self.scorer:
            dataset = self.scorer.dataset
            authors = dataset.table["author"].iloc[dataset.tested].nunique()
            facts |= {"texts": dataset.card.about_texts, "outcome": dataset.card.about_outcome}
            facts["tested"] += f" posts, by {authors:,} authors" if dataset.card.unit == "post" else " people"
            facts["tested"] += f", in {len(dataset.folds)} folds" if len(dataset.folds) > 1 else ""
        facts["corpus"] = f"{board.corpus} ({board.access}), hash {board.corpus_hash[:12]}"
        facts |= {"credit": board.credit, "licence": board.licence}
        return {name: value for name, value in facts.items() if value}


def rank_board(
    entries: Sequence[Entry], scorer: BoardScorer | None, registry: Registry, *, archived: bool
) -> Standings:
    """Rank a board's entries, which are sorted best first. With a `scorer`, each is tested against the best.

    A board is `archived` if its task has a later version.
    """
    board = entries[0].board
    untested, caveat = _why_untested(board, archived)
    metrics = [name for name in entries[0].metrics if all(name in entry.metrics for entry in entries)]
    p_values = [None, *scorer.against_best(entries)] if scorer else [None] * len(entries)
    same_people = scorer.dataset.card.same_people_as if scorer else None
    rows = []
    for entry, p in zip(entries, p_values, strict=True):
        method, scores = entry.method, _current_scores(entry, scorer)
        trained = method.was_trained_on(board.corpus, same_people)
        encoder = method.encoder_name and method.encoder_name + (TRAINED_MARK if trained else "")
        rows.append(
            TableRow(
                method=method,
                label_parts=[part for part in (encoder, method.layers, *method.head_with_settings) if part],
                rank=1 + sum(other.loss < entry.loss for other in entries),
                score=scores[metrics[0]],
                scores=scores,
                standing=Standing.from_p(p) if scorer else untested,
                p=p,
                trained_on_corpus=trained,
                command=entry.command,
            )
        )
    score_name = METRICS[metrics[0]].heading
    table = RankedTable(
        name=board.name,
        subject=board.title,
        folder=board.folder,
        score_name=score_name,
        rows=rows,
        layouts=_layouts(metrics, rows, registry),
        explanation=f"Ranked by {score_name}. Brackets hold 95% intervals. {_explain_tests(scorer, caveat, rows)}",
    )
    return Standings(board, table, scorer, caveat)


def grouped(boards: Sequence[Standings]) -> dict[str, list[Standings]]:
    """Sort boards under headings, so that those that nobody can check are never listed with those that were checked."""
    groups = {
        "Each task's board": [each for each in boards if not each.caveat],
        "Self-reported, and not checked": [each for each in boards if each.board.access != "open"],
        "Older versions of tasks": [each for each in boards if each.caveat and each.board.access == "open"],
    }
    return {heading: group for heading, group in groups.items() if group}


def _why_untested(board: Board, archived: bool) -> tuple[Standing, str]:
    """Return the standing that a board's rows get if they are not tested, and the board's caveat."""
    if board.access != "open":
        return Standing.SELF_REPORTED, (
            "Scores are self-reported: without predictions, they can be neither recomputed nor tested."
        )
    if archived:
        return Standing.ARCHIVED, (
            f"This board is of version {board.task_version} of its task, which has changed since. Its scores "
            "can no longer be recomputed, and must not be set beside the current version's."
        )
    return Standing.NO_CORPUS, ""


def _current_scores(entry: Entry, scorer: BoardScorer | None) -> dict[str, Score]:
    """Return an entry's scores by today's formulas, since a board never mixes formulas.

    Scores by those of release 0.1 are recomputed. Without a scorer, the figures that would differ are left blank.
    """
    outdated = {name: score for name, score in entry.metrics.items() if score.formulas == 1}
    if outdated and scorer:
        return scorer.scores(entry)
    blanked = {name: score.emptied(keep_value=not METRICS[name].was_pooled) for name, score in outdated.items()}
    return entry.metrics | blanked


def _explain_tests(scorer: BoardScorer | None, caveat: str, rows: Sequence[TableRow]) -> str:
    """Say how the rows were tested against the best, or why they were not."""
    if scorer:
        return (
            f"Each row is compared with the best by {scorer.test_name}, at the {SIGNIFICANCE_LEVEL} level. Under "
            "cross-validation, intervals and tests allow for the training people that folds share, and r is the mean "
            "of the folds' own. Holm's correction is over every pair of rows, since any might have come out best. "
            "Not distinguishable does not mean equal, and the best score is flattered by its luck."
        )
    reason = caveat or "The rows were not tested, since the corpus could not be loaded here."
    if any(row.score.formulas == 1 for row in rows):
        return f"{reason} Rows from release 0.1 show no r and no interval, since its formulas were overconfident."
    return reason


def _layouts(metrics: Sequence[str], rows: Sequence[TableRow], registry: Registry) -> Layouts:
    """Choose each format's columns for a board that has these metrics, of which the first ranks it."""
    meanings = plugin_glossary(registry, "analysis")
    scores = [columns.metric_column(name, meanings.get(name, "")) for name in metrics]
    brief = [column for name, column in zip(metrics, scores, strict=True) if METRICS[name].in_brief]
    # A printed page has room for only one interval.
    others = [
        columns.metric_column(name, with_interval=False)
        for name in metrics[1:]
        if any(row.scores[name].value is not None for row in rows)
    ]
    method = [columns.ENCODER, columns.REVISION, columns.SIZE, columns.LAYERS, columns.HEAD]
    everything = [columns.RANK, *method, *scores, columns.STANDING, columns.HOLM_P, columns.COMMAND]
    return Layouts(
        terminal=[columns.RANK, columns.ENCODER, columns.LAYERS, columns.HEAD, *brief, columns.STANDING],
        markdown=everything,
        csv=everything,
        latex=[columns.RANK, columns.METHOD, columns.SIZE, scores[0], *others, columns.HOLM_P],
        site=[*scores, columns.STANDING_WITH_P, columns.SIZE, columns.REVISION],
    )
