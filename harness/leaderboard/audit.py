"""What can be false in an entry, short of its scores: all that the installed cards and the other entries can show."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ..api.corpora import FLAGS
from ..api.hooks import Plugin
from ..base.errors import UserError
from ..base.names import slug
from ..corpus.cards import TaskCard, read_card
from ..planning.registry import Registry
from ..planning.request import CORPUS
from .commands import command, corpus_flags
from .entry import COMMIT, Board, Entry, Method

HUB_ID = re.compile(r"(st:)?\w[\w.-]*/[\w.-]+")
RANGES = {"mse": (0, math.inf), "r_dis": (-math.inf, math.inf)}
# Of the predictions' own spread. Rounding a copy moves it by less, and another method by far more.
COPY_WITHIN = 0.01


class EntryValidator:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        cards = [read_card(entry.factory()()) for entry in registry.of_kind("task")]
        self._tasks = {card.name: card for card in cards}

    def outdated(self, board: Board) -> bool:
        card = self._tasks.get(board.task)
        return card is not None and board.task_version < card.version

    def faults(self, entry: Entry, boards: Mapping[str, Sequence[Entry]]) -> list[str]:
        """`boards` may hold the entry itself."""
        return [
            *self._of_access(entry.board, [own[0].board for own in boards.values()]),
            *self._of_settings(entry),
            *self._of_command(entry),
            *self._of_encoder(entry),
            *_impossible(entry),
            *(
                f"its predictions are those of {other.method.file_name}"
                for other in boards.get(entry.board.folder, ())
                if other.method.file_name != entry.method.file_name
                and _same(entry, other)
                and not self._may_agree(entry.method, other.method)
            ),
        ]

    def _card(self, board: Board) -> TaskCard | None:
        """Only where it has this version and this corpus."""
        card = self._tasks.get(board.task)
        return card if card and card.version == board.task_version and board.corpus in card.corpora else None

    def _of_access(self, board: Board, others: Sequence[Board]) -> Iterator[str]:
        # By folder, and in any case, since that is how a reader would take one board for another.
        claimed = slug(f"{board.task}/{board.corpus}").casefold()
        for card in self._tasks.values():
            for corpus, fields in card.corpora.items():
                access = fields.get("access")
                if slug(f"{card.name}/{corpus}").casefold() != claimed:
                    continue
                if access == "synthetic":
                    yield f"{card.name}/{corpus} is synthetic, and never has a board"
                elif access == "open" and board.access != "open":
                    yield f"{card.name}/{corpus} is open, so its entries have predictions, and none is self-reported"
        if board.access != "open":
            for other in others:
                if other.access == "open" and other.corpus_hash == board.corpus_hash:
                    yield f"its corpus is the open one of {other.name}, so it cannot be self-reported"

    def _of_settings(self, entry: Entry) -> Iterator[str]:
        board, card = entry.board, self._card(entry.board)
        if card and board.title != card.title:
            yield f"its title is {board.title!r}, and the task's card says {card.title!r}"
        keys = [f"{CORPUS}.{name}" for name in board.overrides]
        keys += entry.method.corpus_settings
        if keys:
            yield f"it sets {', '.join(keys)}, and a task's board takes its corpus as the card gives it"

    def _of_command(self, entry: Entry) -> Iterator[str]:
        board, card = entry.board, self._card(entry.board)
        if entry.self_reported:
            starts = [_own_corpus_flags(entry.command)]
        else:
            by_default = card is None or board.corpus == next(iter(card.corpora))
            named = [None, board.corpus] if by_default else [board.corpus]
            starts = [corpus_flags(board.task, data, board.overrides) for data in named]
        commands = [command(["run"], [*start, *entry.method.flags()]) for start in starts]
        if entry.command not in commands:
            yield f"its command is not its method's, which is `{commands[0]}`"

    def _of_encoder(self, entry: Entry) -> Iterator[str]:
        method = entry.method
        card = self._plugin("encoder", method.encoder)
        if card is None or (method.plugins and card.claims):  # The name may be one of that file's.
            return
        stated = {"revision": method.revision, "size": method.parameters}
        pins = {"revision": card.preset.get("revision"), "size": card.parameters}
        if not COMMIT.fullmatch(str(pins["revision"])):  # A branch or a tag pins nothing.
            del pins["revision"]
        if method.from_folder and HUB_ID.fullmatch(str(card.preset.get("model"))):
            yield f"it ran a local folder, and {method.encoder} names a model of the hub. Rename the folder"
        else:
            for name, pin in pins.items():
                if pin and stated[name] != pin:
                    yield f"its {name} is {stated[name]}, and the card of {method.encoder} pins {pin}"
        can_pin = "revision" in card.options.model_fields and COMMIT.fullmatch(method.revision or "")
        if can_pin and not method.pinned and entry.score.formulas > 1:
            yield "its command does not pin its revision. Add its run again"

    def _plugin(self, kind: str, name: str | None) -> Plugin | None:
        with suppress(UserError):
            return self._registry.find(kind, name).card if name else None
        return None

    def _may_agree(self, first: Method, second: Method) -> bool:
        """One model can come to the same layers by two ways, and to the same fit from two grids."""
        if (first.encoder, first.revision, first.head) != (second.encoder, second.revision, second.head):
            return False
        cards = [self._plugin("strategy", own.layers) for own in (first, second)]
        return first.layers == second.layers or any(
            card is None or card.claims or "search" in card.provides for card in cards
        )


def _own_corpus_flags(given: str) -> list[tuple[str, object]]:
    """A self-reported entry keeps its files' and columns' names in its command alone."""
    known, flags = {"--task", "--data", *(flag.name for flag in FLAGS.values())}, []
    with suppress(ValueError):
        words = shlex.split(given)[2:]
        flags = list(zip(words[::2], words[1::2], strict=False))
    return [own for own in flags if own[0] in known or (own[0] == "--set" and own[1].startswith(f"{CORPUS}."))]


def _impossible(entry: Entry) -> Iterator[str]:
    for name, score in entry.metrics.items():
        least, most = RANGES.get(name, (0 if entry.board.kind == "classification" else -1, 1))
        # Release 0.1 let an interval of the MSE start below zero.
        figures = [score.value, score.high, score.low if score.formulas > 1 else None]
        if outside := [own for own in figures if own is not None and not least <= own <= most]:
            yield f"{name} cannot be {outside[0]:g}"
        elif score.low is not None and score.high is not None and score.low > score.high:
            yield f"the interval of {name} ends before it starts"
        if score.value is not None and score.better != ("lower" if name == "mse" else "higher"):
            yield f"{name} is stated to be better when {score.better}"


def _same(first: Entry, second: Entry) -> bool:
    if first.predictions is None or second.predictions is None or len(first.predictions) != len(second.predictions):
        return False
    ours, theirs = np.array(first.predictions), np.array(second.predictions)
    if first.board.kind == "classification":  # Any weak method may fall back on the commonest class.
        return bool(np.ptp(ours) > 0 and (ours == theirs).all())
    return bool(np.sqrt(np.mean((ours - theirs) ** 2)) <= COPY_WITHIN * ours.std())
