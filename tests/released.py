"""Describes what programs can depend on. `tests/fixtures/release/` holds what these gave at commit 063ffe2."""

import dataclasses
import inspect
from pathlib import Path

import click
import pydantic

import harness
import harness.testing
import harness_plugins.encoders
from harness.api.hooks import Hooks
from harness.cli import main
from harness.features.backends import LocalEncoding
from harness.features.encoding import store_key
from harness.planning.plan import ConfiguredPlugin
from harness.planning.recipe import EncoderRecipe
from harness.planning.registry import Registry
from harness.results.record import Record

FIXTURES = Path(__file__).parent / "fixtures/release"
MODEL, CORPUS = str(FIXTURES / "model"), FIXTURES / "people.csv"
FINETUNE = {"finetune.epochs": 3, "finetune.learning_rate": 0.003}
METHODS = {
    "ridge": {"outcome": "score", "encoder": MODEL},
    "ridge, greedy": {"outcome": "score", "encoder": MODEL, "layers": "greedy"},
    "ridge, controls": {"outcome": "score", "encoder": MODEL, "layers": "top-4", "controls": ["age", "gender"]},
    "ridge, posts": {"outcome": "score", "encoder": MODEL, "unit": "post", "options": {"encoder.pooling": "messages"}},
    "logistic": {"outcome": "risk", "encoder": MODEL, "split_column": "part"},
    "finetune": {"outcome": "risk", "encoder": MODEL, "split_column": "part", "head": "finetune", "options": FINETUNE},
    "open-ridge": {"outcome": "score", "head": "open-ridge", "split_column": "part"},
    "mean": {"outcome": "score", "head": "mean"},
    "mean, classes": {"outcome": "risk", "head": "mean"},
}


def run(method):
    return harness.run(messages=CORPUS, device="cpu", **METHODS[method])


def predicted(result):
    return result.predictions.filter(regex="^p").select_dtypes("number").to_numpy().ravel().round(7).tolist()


def parameters(function):
    """Each parameter's place (None where only its name counts), and its default."""
    found = {}
    for at, own in enumerate(inspect.signature(function).parameters.values()):
        place = at if own.kind == own.POSITIONAL_OR_KEYWORD else None if own.kind == own.KEYWORD_ONLY else own.kind.name
        default = own.default.__name__ if inspect.isclass(own.default) else repr(own.default)
        found[own.name] = [place, "required" if own.default is own.empty else default]
    return found


def members(cls):
    """What the package's own classes declare, not what they inherit from a library."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("harness")]
    names = {name for base in own for name in vars(base) if not name.startswith(("_", "model_"))}
    fields = {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    fields |= set(getattr(cls, "model_fields", ()))
    found = {name: {} for name in fields if not name.startswith("_")}
    for name in names - fields:
        member = getattr(cls, name)
        found[name] = parameters(member) if inspect.isfunction(member) or inspect.ismethod(member) else {}
    return found


def python_surface():
    surface = {}
    things = {"hooks": Hooks, "Result.record": Record}
    for module in (harness, harness.testing, harness_plugins.encoders):
        things |= {
            f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__ if name != "Incidental"
        }
    for name, thing in things.items():
        plain = not inspect.isclass(thing)
        built_by_users = plain or not (issubclass(thing, Exception) or name in ("harness.Units", "Result.record"))
        surface[name] = parameters(thing) if built_by_users else {}
        if not plain:
            surface |= {f"{name}.{member}": own for member, own in members(thing).items()}
            if issubclass(thing, pydantic.BaseModel) and built_by_users:
                surface[name] = option_fields(thing)
    return surface


def option_fields(model):
    return {
        name: [None, "required" if field.is_required() else repr(field.get_default(call_default_factory=True))]
        for name, field in model.model_fields.items()
    }


def command_surface(command=main, name="bench"):
    flags = {}
    for at, own in enumerate(command.params):
        shape = [own.nargs, own.multiple, getattr(own, "is_flag", False), own.required]
        default = own.default if isinstance(own.default, str | int) and own.default else None
        argument = isinstance(own, click.Argument)
        flags[f"argument {at}" if argument else own.opts[0]] = [shape, "required" if own.required else repr(default)]
        flags |= {f"{own.opts[0]}={choice}": [None, ""] for choice in getattr(own.type, "choices", ())}
    surface = {name: flags}
    for child, subcommand in getattr(command, "commands", {}).items():
        surface |= command_surface(subcommand, f"{name} {child}")
    return surface


def plugin_surface():
    return {
        f"{entry.kind} {entry.name}": option_fields(entry.card.options)
        for entry in Registry().entries
        if entry.package == "personbench"
    }


def store_keys():
    """Of the pinned models on a CPU. None of them is loaded."""
    entries = [entry for entry in Registry().of_kind("encoder") if entry.card.preset.get("revision")]
    recipes = [EncoderRecipe.of(ConfiguredPlugin(entry, entry.configure({})), ()) for entry in entries]
    return {recipe.name: store_key(LocalEncoding(recipe, harness.Context("cpu")).fingerprint()) for recipe in recipes}
