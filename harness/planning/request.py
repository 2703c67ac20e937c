"""The arguments of a run, from the command line or from Python, and the corpus card that they come to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator

from ..api.corpora import FLAGS, CorpusCard, takes_several
from ..api.options import Options
from ..base.errors import UserError, did_you_mean, list_names
from ..corpus.cards import TaskCard, read_card
from .inline import InlinePlugin, files_of, plugin_source
from .registry import Registry

CORPUS = "corpus"
ITEMS_OUTCOME = "score"
"""What a questionnaire's outcome is called, unless the user names it."""


class Request(Options):
    task: str | None = None
    data: str | None = None
    encoder: str | None = None
    layers: str | None = None
    head: str | None = None
    analyses: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    options: dict[str, Any] = Field(default_factory=dict)
    """`plugin.option` -> value. The corpus card's fields are under `corpus.`."""
    seed: int = Field(0, ge=0, lt=2**32)
    splits: int = Field(1, ge=1, le=100)
    device: str = "auto"
    plugins: tuple[Annotated[Path | InlinePlugin, PlainValidator(plugin_source)], ...] = ()
    model: Path | None = None
    """A saved one, to test in place of training."""
    other_scale: bool = False
    directory: Path = Field(Path(), exclude=True)
    """Where the corpus's relative paths start."""

    @classmethod
    def of(cls, **arguments: Any) -> "Request":
        given = {name: builtin_values(value) for name, value in arguments.items() if value is not None}
        options = dict(given.pop("options", {}))
        for name in FLAGS:
            value = given.pop(name, ())
            if not (isinstance(value, tuple) and not value):
                options[f"{CORPUS}.{name}"] = (
                    [value] if takes_several(name) and isinstance(value, str | int | float) else value
                )
        if not isinstance(given.get("layers", ""), str):
            layers = given["layers"]
            given["layers"] = str(layers) if isinstance(layers, int) else ",".join(map(str, layers))
        given |= {name: str(given[name]) for name in ("task", "data", "encoder") if name in given}
        return cls.parse({**given, "options": options}, "The run")

    def overridden_by(self, other: "Request") -> "Request":
        """Return this request with the fields that were given to `other`. Their options are merged."""
        changes = {name: getattr(other, name) for name in other.model_fields_set}
        return self.model_copy(update=changes | {"options": self.options | other.options})

    def arguments(self) -> dict[str, Any]:
        unsaid = ("directory",) if self.model else ("directory", "model", "other_scale")
        return {name: value for name, value in self if name not in unsaid} | {"plugins": files_of(self.plugins)}

    def options_of(self, owner: str) -> dict[str, Any]:
        return {
            key.rpartition(".")[2].replace("-", "_"): value
            for key, value in self.options.items()
            if key.rpartition(".")[0] == owner
        }


def builtin_values(value: Any) -> Any:
    """Replace NumPy's numbers and arrays, and pandas's indexes, with Python's numbers and lists, at any depth."""
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: builtin_values(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(builtin_values, value))
    return value


def resolve_task(request: Request, registry: Registry) -> tuple[TaskCard, str, CorpusCard]:
    """The task, the corpus's name, and its card with the request's overrides."""
    overrides = request.options_of(CORPUS)
    home = request.directory
    if overrides.get("folder") is not None:
        overrides["folder"] = home / overrides["folder"]
    if request.task is None:
        if "messages" not in overrides:
            raise UserError("Say what to predict: --task NAME (see `bench list`), or --messages FILE --outcome COLUMN.")
        task = TaskCard(name=overrides.get("outcome", ITEMS_OUTCOME), corpora={"": {}})
    else:
        path = (
            home / request.task
            if request.task.lower().endswith(".toml")
            else registry.find("task", request.task).factory()()
        )
        task, home = read_card(path), path.parent

    fields: dict[str, Any]
    if "messages" in overrides and request.data is None:
        messages = overrides["messages"]
        name = (
            _corpus_name(request.directory / Path(messages).expanduser())
            if isinstance(messages, str | Path)
            else "dataframe"
        )
        fields = {"folder": request.directory}
    else:
        name, fields = _choose_corpus(task, request, home)
    for field, flag in FLAGS.items():
        if fields.get("loader") and field in overrides and not flag.for_loaders_too:
            raise UserError(f"{flag.name} is for your own tables, and the {name} corpus has a layout of its own.")
    if fields.get("outcome") != overrides.get("outcome", fields.get("outcome")):
        # The card's scoring and reliability belong to the card's outcome.
        stale = ("items", "reversed_items", "reliability", "reliability_source", "language_reliability")
        fields = {field: value for field, value in fields.items() if field not in stale}
    card = CorpusCard.parse(_overridden({"kind": task.kind, **fields}, overrides), f"The corpus {name}")
    return task, name, card.model_copy(update={"outcome": ITEMS_OUTCOME}) if card.items and not card.outcome else card


def _corpus_name(path: Path) -> str:
    """A folder's may name a person or a project."""
    return "folder" if path.is_dir() else path.name.partition(".")[0]


def _choose_corpus(task: TaskCard, request: Request, home: Path) -> tuple[str, dict[str, Any]]:
    data, default = request.data, next(iter(task.corpora))
    folder = request.directory / (data or "")
    # A restricted corpus is only ever a folder, so a folder that bears its name is meant as one.
    if data is not None and (data not in task.corpora or (task.corpora[data].get("how_to_get") and folder.is_dir())):
        if not folder.is_dir():
            raise UserError(
                f"{data!r} is neither a folder nor a corpus of {task.name} ({list_names(task.corpora)})."
                + did_you_mean(data, task.corpora)
            )
        name = task.folder_corpus or default
        if task.corpora[name].get("access") in ("open", "synthetic"):
            raise UserError(f"{task.name} reads no folder. For your own files, pass --messages and --outcome.")
        return name, {**task.corpora[name], "folder": folder}
    name = data or default
    fields = task.corpora[name]
    if fields.get("how_to_get") and "folder" not in fields:
        sample = " --data sample runs without it, on synthetic data." if "sample" in task.corpora else ""
        raise UserError(f"The {name} corpus is restricted. {fields['how_to_get']}\nThen pass --data FOLDER.{sample}")
    return name, {**fields, "folder": home / fields.get("folder", "")}


def _overridden(fields: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Overrides that are no fields of the card are options of its loader."""
    own = {
        name: value for name, value in overrides.items() if name in CorpusCard.model_fields or "loader" not in fields
    }
    loaders = {name: value for name, value in overrides.items() if name not in own}
    return {**fields, **own, "options": {**fields.get("options", {}), **loaders}}
