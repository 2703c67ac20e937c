"""Typed, validated settings: a plugin's options and a card's fields."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError, ValidationInfo, field_validator

from ..base.errors import UserError, did_you_mean, list_names
from ..base.secrets import MASK

T = TypeVar("T")
_INCIDENTAL = object()

Incidental = Annotated[T, _INCIDENTAL]
"""Marks an encoder's option, such as a timeout, that does not change its features: `timeout: Incidental[float]`."""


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
            known = f" It has: {list_names(cls.model_fields)}." if cls.model_fields else ""
            raise UserError(f"{owner} has no option {field!r}.{did_you_mean(field, cls.model_fields) or known}")
        if problem["type"] == "missing":
            raise UserError(f"{owner} needs a value for {field!r}.")
        if field.partition(".")[0] in secret_fields(cls):
            raise UserError(f"{owner}: {field} cannot be what was given ({problem['type'].replace('_', ' ')}).")
        cause = problem["msg"].removeprefix("Value error, ")
        raise UserError(f"{owner}: {field} cannot be {problem['input']!r}. {cause}." if field else cause)


def secret_fields(options: type[Options]) -> list[str]:
    return [name for name, field in options.model_fields.items() if _holds_secret(field.annotation)]


def _holds_secret(annotation: Any) -> bool:
    return annotation is SecretStr or any(map(_holds_secret, get_args(annotation)))


def public_values(options: Options) -> dict[str, Any]:
    """With a mask for each secret, whether or not it has a value."""
    secrets = secret_fields(type(options))
    return options.model_dump(exclude=set(secrets)) | dict.fromkeys(secrets, MASK)


def deciding_values(options: Options) -> dict[str, Any]:
    """Those that decide an encoder's features, as JSON."""
    secrets = secret_fields(type(options))
    incidental = {name for name, field in type(options).model_fields.items() if _INCIDENTAL in field.metadata}
    return options.model_dump(mode="json", exclude={*secrets, *incidental}) | dict.fromkeys(secrets, MASK)
