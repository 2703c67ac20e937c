"""Typed, validated settings: a plugin's options and a card's fields."""

from collections.abc import Mapping
from typing import Any, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from ..base.errors import UserError, listing, suggestion


class Options(BaseModel):
    """Subclass this to declare a plugin's options. Users give them as `--set plugin.option=value`."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str) and get_origin(cls.model_fields[str(info.field_name)].annotation) is tuple:
            return [part.strip() for part in value.split(",") if part.strip()]
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate `values`. A bad one is a `UserError` that names `owner`."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
        field = ".".join(part for part in problem["loc"] if isinstance(part, str))
        if problem["type"] == "extra_forbidden":
            known = f" It has: {listing(cls.model_fields)}." if cls.model_fields else ""
            raise UserError(f"{owner} has no option {field!r}.{suggestion(field, cls.model_fields) or known}")
        if problem["type"] == "missing":
            raise UserError(f"{owner} needs a value for {field!r}.")
        cause = problem["msg"].removeprefix("Value error, ")
        raise UserError(f"{owner}: {field} cannot be {problem['input']!r}. {cause}." if field else cause)
