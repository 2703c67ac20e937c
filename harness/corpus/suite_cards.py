"""Suites: a list of tasks, and the settings that a method runs them with."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ..api.options import Options
from ..base.stored import migrated
from .cards import card_fields


class Member(Options):
    task: str
    """A name, or the path of a card from the suite's own folder."""
    data: str | None = None


class SuiteCard(Options):
    schema_version: int = 1
    name: str
    title: str = ""
    tasks: list[Member] = Field(min_length=1)
    head: str | None = None
    layers: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    home: Path = Field(exclude=True)

    @field_validator("tasks", mode="before")
    @classmethod
    def _names_as_members(cls, given: Any) -> Any:
        return [{"task": own} if isinstance(own, str) else own for own in given] if isinstance(given, list) else given

    @field_validator("options")
    @classmethod
    def _dotted(cls, given: dict[str, Any]) -> dict[str, Any]:
        """TOML reads an unquoted `ridge.alphas` as a table."""
        options = {}
        for key, value in given.items():
            if "." in key:
                options[key] = value
            elif isinstance(value, dict):
                options |= {f"{key}.{name}": own for name, own in value.items()}
            else:
                raise ValueError(f"Write {key} as plugin.option, such as ridge.alphas")
        return options


def read_suite(path: Path) -> SuiteCard:
    fields = migrated({"schema_version": 1, "name": path.stem, **card_fields(path, "suite")}, (), path)
    return SuiteCard.parse(fields | {"home": path.parent}, f"The suite {path}")
