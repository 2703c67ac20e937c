"""A leaderboard entry. It is built field by field from a run, so nothing that is not listed here can be published."""

import shlex
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from ..corpus.cards import Kind
from ..errors import UserError
from ..findings import Number, Stored
from ..record import Record
from ..request import CARD_ARGUMENTS, CORPUS
from ..results import Result
from ..runner import slug
from ..store import digest

# The first of each kind ranks the board, and is what the paired test is on.
METRICS = {
    "regression": {"mse": "MSE", "r": "r", "r_dis": "r_dis"},
    "classification": {"macro_f1": "macro-F1", "macro_precision": "precision", "macro_recall": "recall"},
}
# With any of these overridden, the corpus is no longer the card's open one.
UNVERIFIABLE = {"loader", "options", "folder", "messages", "outcomes", "access"}


class Board(Stored):
    """What all the entries of one board share."""

    task: str
    task_version: int
    title: str
    corpus: str
    corpus_hash: str
    split_hash: str
    kind: Kind
    access: Literal["open", "restricted", "private"]
    tested: int
    overrides: dict[str, Any]
    """Of an open corpus's card."""
    credit: str
    licence: str

    @property
    def name(self) -> str:
        return f"{self.task}/{self.corpus}" + f" v{self.task_version}" * (self.task_version > 1)

    @property
    def folder(self) -> str:
        return slug(self.name)

    def difference(self, other: "Board") -> str | None:
        """The first field that differs, in words."""
        for field in ("tested", "overrides", "access", *type(self).model_fields):
            ours, theirs = getattr(self, field), getattr(other, field)
            if ours != theirs and field not in ("title", "credit", "licence"):
                cut = 12 if field.endswith("hash") else 80
                words = {"tested": "number of tested units", "overrides": "corpus settings"}
                return f"{words.get(field, field.replace('_', ' '))} {str(theirs)[:cut]}, not {str(ours)[:cut]}"
        return None


class Method(Stored):
    encoder: str | None
    revision: str | None
    parameters: int | None = Field(gt=0)
    layers: str | None
    head: str
    controls: list[str]
    seed: int
    options: dict[str, Any]

    @property
    def file_name(self) -> str:
        names = [slug(name) for name in (self.encoder, self.layers, self.head) if name]
        varied = [self.controls, self.seed, self.options]
        return "_".join([*names, *[digest(varied)[:8]] * any(varied)]) + ".json"


class Score(Stored):
    value: Number
    low: Number
    high: Number


class Entry(Stored):
    schema_version: int = 1
    board: Board
    method: Method
    metrics: dict[str, Score]
    command: str
    personbench: str
    self_reported: bool
    predictions: list[FiniteFloat] | None
    """For the tested units in the corpus's order: scores, or the indices of classes."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if list(self.metrics) != list(METRICS[self.board.kind]) or self.score.value is None:
            raise ValueError(f"its metrics must be {', '.join(METRICS[self.board.kind])}, and the first needs a value")
        if not self.self_reported == (self.board.access != "open") == (self.predictions is None):
            raise ValueError("an open corpus's entry has predictions, and any other is self-reported and has none")
        if self.predictions is not None and len(self.predictions) != self.board.tested:
            raise ValueError(f"it has {len(self.predictions)} predictions for {self.board.tested} tested units")
        if UNVERIFIABLE & set(self.board.overrides):
            raise ValueError("it overrides where its corpus comes from")
        return self

    @property
    def score(self) -> Score:
        return next(iter(self.metrics.values()))

    @property
    def loss(self) -> float:
        return (self.score.value or 0) * (1 if self.board.kind == "regression" else -1)


def entry_of(result: Result) -> Entry:
    record, corpus, arguments = result.record, result.record.corpus_facts, result.record.arguments
    if corpus.access == "synthetic":
        raise UserError(f"{result.folder} is a run on synthetic data, which never enters a leaderboard.")
    if absent := set(METRICS[corpus.kind]) - set(record.metrics):
        raise UserError(f"{result.folder} lacks the metric {absent.pop()}. Run it with the default analyses on.")
    overrides, options = _settings(record)
    is_open = corpus.access == "open" and arguments["task"] == record.task and not UNVERIFIABLE & set(overrides)
    predicted = result.predictions["predicted"]
    description = record.encoder_facts.description if record.encoder_facts else {}
    return Entry(
        board=Board(
            task=record.task,
            task_version=record.task_version,
            title=record.task_title,
            corpus=record.corpus,
            corpus_hash=corpus.hash,
            split_hash=corpus.split_hash,
            kind=corpus.kind,
            access="private" if corpus.access == "open" and not is_open else corpus.access,
            tested=record.counts.test,
            overrides=overrides if is_open else {},
            credit=corpus.credit,
            licence=corpus.licence,
        ),
        method=Method(
            encoder=record.encoder,
            revision=description.get("revision"),
            parameters=description.get("parameters") or None,
            layers=record.layers,
            head=record.head,
            controls=record.controls,
            seed=record.seed,
            options=options,
        ),
        metrics={
            name: Score(**record.metrics[name].model_dump(include={"value", "low", "high"}))
            for name in METRICS[corpus.kind]
        },
        command=_command(record, overrides, options),
        personbench=record.versions["personbench"],
        self_reported=not is_open,
        predictions=(predicted.map(corpus.classes.index) if corpus.classes else predicted).tolist()
        if is_open
        else None,
    )


def _settings(record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    """The user's settings of the corpus, and of the method. Those of analyses change no prediction."""
    analyses = {plugin.name for plugin in record.plugins if plugin.kind == "analysis"}
    overrides, options = {}, {}
    for key, value in sorted(record.arguments["options"].items()):
        owner, _, name = key.rpartition(".")
        if owner == CORPUS:
            overrides[name] = value
        elif owner not in analyses:
            options[key] = value
    return overrides, options


def _command(record: Record, overrides: dict[str, Any], options: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    arguments = record.arguments
    flags = [
        ("task", arguments["task"]),
        ("data", arguments["data"] and (record.corpus if record.corpus_facts.access == "open" else "DIR")),
    ]
    for name, value in overrides.items():
        if name == "text_columns":
            flags += [("text-column", column) for column in text(value).split(",")]
        else:
            flags.append(
                (name.replace("_", "-"), text(value))
                if name in CARD_ARGUMENTS
                else ("set", f"{CORPUS}.{name}={text(value)}")
            )
    flags += [("plugin", name) for name in arguments["plugins"]]
    flags += [("encoder", record.encoder), ("layers", record.layers), ("head", record.head)]
    flags += [("controls", text(record.controls)), ("seed", record.seed and str(record.seed))]
    flags += [("set", f"{key}={text(value)}") for key, value in options.items()]
    return shlex.join(["bench", "run", *(part for flag, value in flags if value for part in (f"--{flag}", value))])
