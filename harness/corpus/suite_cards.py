"""Reads suite cards: TOML files that list tasks, and the settings with which a method is run on all of them."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator, model_validator

from ..api.options import Options
from .cards import card_fields


class Member(Options):
    """One of a suite's tasks."""

    task: str
    """The name of an installed task, or the path of a task card relative to the suite's folder."""
    data: str | None = None
    """The corpus to use, if it is not the task's default."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        """Accept a bare "NAME" in place of `{task = "NAME"}`."""
        return {"task": given} if isinstance(given, str) else given


class SuiteCard(Options):
    """The contents of a suite's TOML file."""

    schema_version: int = 1
    name: str
    title: str = ""
    tasks: list[Member] = Field(min_length=1)
    head: str | None = None
    layers: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    """Plugins' options, each under the key "PLUGIN.OPTION"."""
    home: Path = Field(exclude=True)
    """The folder that holds the file."""

    @field_validator("options")
    @classmethod
    def _with_dotted_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Flatten the options, because TOML reads an unquoted key `PLUGIN.OPTION` as a nested table."""
        options = {}
        for key, value in given.items():
            if "." in key:
                options[key] = value
            elif isinstance(value, dict):
                options |= {f"{key}.{option}": setting for option, setting in value.items()}
            else:
                raise ValueError(f"Write {key} as plugin.option, with the name of its plugin before a dot")
        return options


def read_suite(path: Path) -> SuiteCard:
    """Read and validate a suite card."""
    return SuiteCard.parse(card_fields(path, "suite") | {"home": path.parent}, f"The suite {path}")
