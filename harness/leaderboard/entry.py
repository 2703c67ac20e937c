"""The stored format of a leaderboard entry: one method's scores on one board.

An entry is built field by field from a run, so nothing that is not listed here can be published.
"""

import math
import re
import shlex
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, FiniteFloat, model_validator

from ..api.context import log
from ..api.corpora import Kind
from ..api.findings import Difference, Metric, Number
from ..base.addresses import public_addresses
from ..base.names import slug
from ..base.stored import Fields, Stored, Versioned
from ..planning.request import CORPUS, Request
from .method import Method


class EntryMetric(NamedTuple):
    """What the format says of a metric that entries hold. An analysis computes the metric, and explains it."""

    heading: str
    bounds: tuple[float, float]
    better: Literal["higher", "lower"] = "higher"
    in_brief: bool = True
    """Whether a table with little room, as in the terminal, shows it."""
    was_pooled: bool = False
    """Whether release 0.1 pooled it over the folds, so that its value differs from today's as well as its interval."""
    needs_corpus: bool = False
    """Whether recomputing it takes more than a run's predictions file."""


METRICS = {
    "mse": EntryMetric("MSE", (0, math.inf), "lower"),
    "r": EntryMetric("r", (-1, 1), was_pooled=True),
    "r_dis": EntryMetric("r_dis", (-math.inf, math.inf), in_brief=False, was_pooled=True, needs_corpus=True),
    "r_between": EntryMetric("r between", (-1, 1)),
    "r_within": EntryMetric("r within", (-1, 1)),
    "macro_f1": EntryMetric("macro-F1", (0, 1)),
    "macro_precision": EntryMetric("precision", (0, 1), in_brief=False),
    "macro_recall": EntryMetric("recall", (0, 1), in_brief=False),
}
# The first metric of each kind of outcome ranks the board, and the paired test is on it.
REQUIRED_METRICS = {
    "regression": ["mse", "r", "r_dis"],
    "classification": ["macro_f1", "macro_precision", "macro_recall"],
}
# An entry also has these where each of a person's posts has its own score.
POST_METRICS = ["r_between", "r_within"]
# If any of these fields of a card is overridden, the corpus is no longer the open one that others can load.
SOURCE_FIELDS = {"loader", "options", "folder", "messages", "outcomes", "access"}


def board_name(task: str, version: int, corpus: str) -> str:
    """Name the board of one version of a task on one corpus, as in "mood/diaries v2"."""
    return f"{task}/{corpus}" + (f" v{version}" if version > 1 else "")


class Board(Stored):
    """The task, corpus and split that all the entries of one board share."""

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
    """Overridden fields of an open corpus's card. `check` allows none, but release 0.1 wrote them."""
    credit: str
    licence: str

    @property
    def name(self) -> str:
        return board_name(self.task, self.task_version, self.corpus)

    @property
    def folder(self) -> str:
        return slug(self.name)

    def request(self) -> Request:
        """Return a request that loads this board's corpus."""
        options = {f"{CORPUS}.{name}": value for name, value in self.overrides.items()}
        return Request(task=self.task, data=self.corpus, options=options)

    def difference(self, other: "Board") -> str | None:
        """Say in words the first way in which `other` is a different board, or return None if it is the same one."""
        words = {"tested": "number of tested units", "overrides": "corpus settings"}
        # The fields that best explain a difference come first. Those that only describe the board do not count.
        for field in ("task", "task_version", "tested", "overrides", "access", *type(self).model_fields):
            ours, theirs = getattr(self, field), getattr(other, field)
            if ours != theirs and field not in ("title", "credit", "licence"):
                length = 12 if field.endswith("hash") else 80
                return f"{words.get(field, field.replace('_', ' '))} {str(theirs)[:length]}, not {str(ours)[:length]}"
        return None


class Score(Stored):
    """A metric's value, with its 95% confidence interval."""

    value: Number
    low: Number
    high: Number
    better: Literal["higher", "lower"] | None
    formulas: Literal[1, 2]
    """2 for today's formulas, or 1 for those of release 0.1.

    That release pooled r over the folds. Its intervals ignored the training people that folds share and, for numeric
    outcomes, that one author can have several posts.
    """

    @classmethod
    def of(cls, metric: Metric, formulas: Literal[1, 2] = 2) -> Self:
        return cls(value=metric.value, low=metric.low, high=metric.high, better=metric.better, formulas=formulas)

    def emptied(self, *, keep_value: bool = False) -> Self:
        """Return a copy with no interval, and with no value unless that is to be kept."""
        return self.model_copy(update={"value": self.value if keep_value else None, "low": None, "high": None})


class PairedTest(Stored):
    """An entry's ranking score less that of another entry, with the figures of their paired test."""

    value: FiniteFloat
    low: Number
    high: Number
    p: float | None = Field(ge=0, le=1)
    detectable: Number

    @classmethod
    def of(cls, difference: Difference) -> Self:
        return cls(**difference.model_dump(include=set(cls.model_fields)))

    def as_difference(self) -> Difference:
        """Return the test as a difference whose p is not yet corrected."""
        return Difference(**dict(self), holm_p=self.p)


class PrivateTests(Stored):
    """The paired tests that were made where a private corpus's labels are, when an entry was added."""

    tag: str = Field(pattern="^[0-9a-f]+$")
    """A name for the entry's predictions, which cannot be computed without the corpus's ids and labels."""
    against: dict[str, PairedTest]
    """The test against each entry that the board had then, by that entry's tag."""


def _from_version_1(entry: Fields) -> Fields:
    """Add each score's direction and formulas, and take the plugin files' names from the command."""
    metrics = {
        name: score | {"better": "lower" if name == "mse" else "higher", "formulas": 1}
        for name, score in entry["metrics"].items()
    }
    plugins = [shlex.split(word)[0] for word in re.findall(r" --plugin ('[^']*'|[^\s'\"\\]+)", entry["command"])]
    return entry | {"metrics": metrics, "method": entry["method"] | {"plugins": plugins}}


def _from_version_2(entry: Fields) -> Fields:
    """Make the method's one encoder, if it has one, a list of encoders."""
    method = dict(entry["method"])
    encoder = {"name": method.pop("encoder"), "pinned": method.pop("pinned", False)}
    encoder |= {name: method.pop(name) for name in ("revision", "parameters")}
    return entry | {"method": method | {"encoders": [encoder] if encoder["name"] else []}}


class Entry(Versioned):
    """One method's scores on one board. On an open corpus it also holds the predictions, which let anyone check it."""

    migrations = (_from_version_1, _from_version_2)
    schema_version: int = 3
    board: Board
    method: Method
    metrics: dict[str, Score]
    command: str
    personbench: str
    self_reported: bool
    predictions: list[FiniteFloat] | None
    """The predicted score or class index of each tested unit, in the corpus's order."""
    tests: PrivateTests | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        required = REQUIRED_METRICS[self.board.kind]
        if list(self.metrics) not in (required, required + POST_METRICS) or self.score.value is None:
            raise ValueError(f"its metrics must be {', '.join(required)}, and the first needs a value")
        if not self.self_reported == (self.board.access != "open") == (self.predictions is None):
            raise ValueError("an open corpus's entry has predictions, and any other is self-reported and has none")
        if self.predictions is not None and len(self.predictions) != self.board.tested:
            raise ValueError(f"it has {len(self.predictions)} predictions for {self.board.tested} tested units")
        if SOURCE_FIELDS & set(self.board.overrides):
            raise ValueError("it overrides where its corpus comes from")
        if self.method.tables and not self.self_reported:
            raise ValueError("it uses a table of features, which nobody else could run it with")
        if self.tests and not self.self_reported:
            raise ValueError("it states its own tests, which an open board computes")
        method = self.method
        if method.outside and (self.command or method.category or any(value for _, value in method.flags())):
            raise ValueError("its predictions were made elsewhere, so it can state no method and no command")
        if not (method.outside or method.head):
            raise ValueError("it has no head")
        return self

    def with_method(self, **changes: Any) -> Self:
        """Return a copy in which these fields of the method are changed."""
        return self.model_copy(update={"method": self.method.model_copy(update=changes)})

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read an entry. An earlier release may have left a password or a query in an address, which is removed."""
        entry = super().read(path)
        method, command = entry.method.with_public_addresses(), _with_public_addresses(entry.command)
        if method is entry.method and command == entry.command:
            return entry
        log.warning(
            "%s holds an address with a user, a password or a query. The tables leave those out, but the file does "
            "not. Delete it, add its run again, and change any password or key that it has shown.",
            path,
        )
        return entry.model_copy(update={"method": method, "command": command})

    @property
    def score(self) -> Score:
        """The score by which the entry is ranked."""
        return next(iter(self.metrics.values()))

    @property
    def loss(self) -> float:
        """The ranking score, with its sign set so that lower is better."""
        return (self.score.value or 0) * (1 if self.score.better == "lower" else -1)

    def request(self) -> Request:
        """Return a request that runs this entry's method on its board's corpus, which must be open."""
        method, corpus = self.method, self.board.request()
        choices = method.model_dump(include={"layers", "head", "controls", "seed"})
        choices["encoder"] = [encoder.name for encoder in method.encoders]
        options = corpus.options | method.options | method.pin
        return Request.of(**choices, task=corpus.task, data=corpus.data, options=options)


def _with_public_addresses(command: str) -> str:
    """Remove the private parts of each address in a shell command. Any other command stays exactly as it is."""
    try:
        words = shlex.split(command)
    except ValueError:
        return str(public_addresses(command))
    # The value of --set is "plugin.option=value", and its last part is treated as the option's value was.
    public = [
        "=".join(public_addresses(word.split("=", 1))) if flag == "--set" else public_addresses(word)
        for flag, word in zip(["", *words], words, strict=False)
    ]
    return command if public == words else shlex.join(public)
