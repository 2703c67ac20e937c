"""A leaderboard entry. It is built field by field from a run, so nothing that is not listed here can be published."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from ..api.corpora import Kind
from ..api.findings import Metric, Number
from ..base.errors import UserError
from ..base.names import PACKAGE, column_key, digest, slug
from ..base.secrets import MASK, looks_like_a_key
from ..base.stored import Fields, Stored, Versioned
from ..planning.request import CORPUS, Request
from ..results.folder import Result
from ..results.record import Record
from .commands import command, corpus_flags, setting

# The first of each kind ranks the board, and is what the paired test is on.
METRICS = {
    "regression": {"mse": "MSE", "r": "r", "r_dis": "r_dis"},
    "classification": {"macro_f1": "macro-F1", "macro_precision": "precision", "macro_recall": "recall"},
}
# Where a person's posts have scores of their own.
OF_POSTS = {"r_between": "r between", "r_within": "r within"}
# Their values, too, depend on the formulas.
POOLED = {"r", "r_dis"}
# With any of these overridden, the corpus is no longer the card's open one.
UNVERIFIABLE = {"loader", "options", "folder", "messages", "outcomes", "access"}
COMMIT, FOLDER_HASH = re.compile("[0-9a-f]{40}"), re.compile("[0-9a-f]{64}")
PIN = "encoder.revision"


def board_name(task: str, version: int, corpus: str) -> str:
    return f"{task}/{corpus}" + (f" v{version}" if version > 1 else "")


class Board(Stored):
    """What all the entries of one board share."""

    task: str
    task_version: int = Field(ge=1)
    title: str
    corpus: str
    corpus_hash: str
    split_hash: str
    kind: Kind
    access: Literal["open", "restricted", "private"]
    tested: int = Field(gt=0)
    overrides: dict[str, Any]
    """Of an open corpus's card. `check` allows none, but release 0.1 wrote them."""
    credit: str
    licence: str

    @property
    def name(self) -> str:
        return board_name(self.task, self.task_version, self.corpus)

    @property
    def folder(self) -> str:
        return slug(self.name)

    def request(self) -> Request:
        options = {f"{CORPUS}.{name}": value for name, value in self.overrides.items()}
        return Request(task=self.task, data=self.corpus, options=options)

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
    plugins: list[str] = Field(default_factory=list)
    """The files that `--plugin` named."""
    pinned: bool = False
    """Its command sets the encoder's revision."""
    trained_on: list[str] = Field(default_factory=list)
    """Corpora that the encoder saw before it came here, by its submitter's word."""

    @classmethod
    def of(cls, record: Record, trained_on: Sequence[str] = ()) -> Self:
        description = record.encoder_facts.description if record.encoder_facts else {}
        revision, options = description.get("revision"), _settings(record)[1]
        settable = any(own.kind == "encoder" and "revision" in own.options for own in record.plugins)
        pinned = settable and bool(COMMIT.fullmatch(str(revision)))
        if pinned:  # So that running an entry's command gives that entry again.
            encoders = {"encoder", record.encoder, *(own.name for own in record.plugins if own.kind == "encoder")}
            options = {key: own for key, own in options.items() if key not in {f"{name}.revision" for name in encoders}}
        return cls(
            encoder=record.encoder,
            revision=revision,
            parameters=description.get("parameters") or None,
            layers=record.layers,
            head=record.head,
            controls=record.controls,
            seed=record.seed,
            options=options,
            plugins=record.arguments["plugins"],
            pinned=pinned,
            trained_on=sorted(set(trained_on)),
        )

    @property
    def identity(self) -> str:
        """Alike wherever the method is, whoever added it."""
        return self.model_dump_json(exclude={"plugins", "pinned", "trained_on"})

    @property
    def from_folder(self) -> bool:
        return bool(FOLDER_HASH.fullmatch(self.revision or ""))

    @property
    def name(self) -> str | None:
        """The encoder's, in a form that never passes for a hub's model."""
        return f"{self.encoder} (local folder)" if self.from_folder else self.encoder

    @property
    def pin(self) -> dict[str, Any]:
        return {PIN: self.revision} if self.pinned else {}

    @property
    def corpus_settings(self) -> list[str]:
        """Options that are the corpus's. Only an edited entry has any."""
        return [key for key in self.options if key.rpartition(".")[0] == CORPUS]

    def saw(self, *corpora: str | None) -> bool:
        return any(column_key(name) in map(column_key, self.trained_on) for name in corpora if name)

    def flags(self) -> list[tuple[str, object]]:
        return [
            *(("--plugin", name) for name in self.plugins),
            ("--encoder", self.encoder),
            ("--layers", self.layers),
            ("--head", self.head),
            ("--controls", self.controls),
            ("--seed", self.seed),
            *(setting(key, value) for key, value in (self.options | self.pin).items()),
        ]

    @property
    def file_name(self) -> str:
        names = [slug(name) for name in (self.encoder, self.layers, self.head) if name]
        varied = [self.controls, self.seed, self.options]
        if any(varied):
            names.append(digest(varied)[:8])
        return "_".join(names) + ".json"


class Score(Stored):
    value: Number
    low: Number
    high: Number
    better: Literal["higher", "lower"] | None
    formulas: Literal[1, 2]
    """Under 1, r is pooled over the folds, and intervals ignore shared training sets and, for scores, authors."""

    @classmethod
    def of(cls, metric: Metric, formulas: Literal[1, 2] = 2) -> Self:
        return cls(value=metric.value, low=metric.low, high=metric.high, better=metric.better, formulas=formulas)

    def emptied(self, *, keep_value: bool = False) -> Self:
        return self.model_copy(update={"value": self.value if keep_value else None, "low": None, "high": None})

    def figures(self) -> dict[str, float | None]:
        return {"value": self.value, "low": self.low, "high": self.high}


def _from_version_1(entry: Fields) -> Fields:
    metrics = {
        name: own | {"better": "lower" if name == "mse" else "higher", "formulas": 1}
        for name, own in entry["metrics"].items()
    }
    plugins = [shlex.split(word)[0] for word in re.findall(r" --plugin ('[^']*'|[^\s'\"\\]+)", entry["command"])]
    return entry | {"metrics": metrics, "method": entry["method"] | {"plugins": plugins}}


class Entry(Versioned):
    migrations = (_from_version_1,)
    schema_version: int = 2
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
        required = list(METRICS[self.board.kind])
        if list(self.metrics) not in (required, [*required, *OF_POSTS]) or self.score.value is None:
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
        return (self.score.value or 0) * (1 if self.score.better == "lower" else -1)

    def request(self) -> Request:
        """What runs this method on its open board."""
        method, corpus = (
            self.method.model_dump(include={"encoder", "layers", "head", "controls", "seed"}),
            self.board.request(),
        )
        options = corpus.options | self.method.options | self.method.pin
        return Request.of(**method, task=corpus.task, data=corpus.data, options=options)


def entry_of(result: Result, trained_on: Sequence[str] = ()) -> Entry:
    record, corpus, arguments = result.record, result.record.corpus_facts, result.record.arguments
    if corpus.access == "synthetic":
        raise UserError(f"{result.folder} is a run on synthetic data, which never enters a leaderboard.")
    if record.saved_model:
        raise UserError(f"{result.folder} tests a saved model. A board's methods are trained on its own folds.")
    if absent := set(METRICS[corpus.kind]) - set(record.metrics):
        raise UserError(f"{result.folder} lacks the metric {absent.pop()}. Run it with the default analyses on.")
    overrides, options = _settings(record)
    for key, value in (overrides | options).items():
        if looks_like_a_key(key.rpartition(".")[2]) and isinstance(value, str) and value:
            raise UserError(
                f"The option {key} looks like a key, and the entry would publish it. "
                "Declare it as pydantic.SecretStr in its plugin, and run it again."
            )
    is_open = corpus.access == "open" and arguments["task"] == record.task and not UNVERIFIABLE & set(overrides)
    predicted, method = result.predictions["predicted"], Method.of(record, trained_on)
    data = arguments["data"] and (record.corpus if corpus.access == "open" else "DIR")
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
        method=method,
        metrics={
            name: Score.of(record.metrics[name], 1 if name in record.released_metrics else 2)
            for name in [*METRICS[corpus.kind], *(OF_POSTS if OF_POSTS.keys() <= record.metrics.keys() else ())]
        },
        command=command(["run"], [*corpus_flags(arguments["task"], data, overrides), *method.flags()]),
        personbench=record.versions[PACKAGE],
        self_reported=not is_open,
        predictions=(predicted.map(corpus.classes.index) if corpus.classes else predicted).tolist()
        if is_open
        else None,
    )


def _settings(record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
    """The user's settings of the corpus, and of the method. Those of analyses change no prediction."""
    analyses = {plugin.name for plugin in record.plugins if plugin.kind == "analysis"}
    # Release 0.1 masked a secret among its plugin's options, but not among the arguments.
    secrets = {name for plugin in record.plugins for name, value in plugin.options.items() if value == MASK}
    overrides, options = {}, {}
    for key, value in sorted(record.arguments["options"].items()):
        owner, _, name = key.rpartition(".")
        if value == MASK or name.replace("-", "_") in secrets or owner in analyses:
            continue
        if owner == CORPUS:
            overrides[name] = value
        else:
            options[key] = value
    return overrides, options
