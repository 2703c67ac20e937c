"""Validates a plugin's options and a card's fields, and lists their values without revealing secrets."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from ..base.addresses import public_addresses
from ..base.errors import UserError, did_you_mean, list_names
from ..base.secrets import MASK, mask_secrets

T = TypeVar("T")
_INCIDENTAL = object()

Incidental = Annotated[T, _INCIDENTAL]
Incidental.__doc__ = """A type annotation for an encoder's option that does not change its features, such as a timeout.

The default fingerprint leaves such an option out, so stored features are still used after it changes. If it names a
file or a folder, such as a cache, the contents of that do not count either.

Example:
    >>> class ServiceOptions(harness.Options):
    ...     timeout: harness.Incidental[float] = 30
"""


class Options(BaseModel):
    """The base class for declaring a plugin's options, as the fields of an immutable pydantic model.

    Name the subclass on the plugin's card. Users give values as `--set plugin.option=value`, and the plugin finds them
    at `self.options`. A field of the type `pydantic.SecretStr` is never shown or stored. Nor are the user, the
    password and the query of an address in any other field.

    Example:
        >>> class ForestOptions(harness.Options):
        ...     depths: tuple[int, ...] = (2, 4)
        >>> ForestOptions.parse({"depths": "3,5"}, "forest").depths
        (3, 5)
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any, info: ValidationInfo) -> Any:
        """Let a tuple be given as text with commas, as it is on the command line."""
        if isinstance(value, str) and get_origin(cls.model_fields[str(info.field_name)].annotation) is tuple:
            return [part.strip() for part in value.split(",") if part.strip()]
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate the values that a user gave.

        Args:
            values: The values by the names of their options. Text is converted to each option's type.
            owner: Whose options these are, for the error's message.

        Returns:
            The options.

        Raises:
            UserError: An option is unknown, lacks a value or has a wrong one. The message never shows a secret.
        """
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
        cause, given = problem["msg"].removeprefix("Value error, "), public_addresses(problem["input"])
        raise UserError(mask_secrets(f"{owner}: {field} cannot be {given!r}. {cause}." if field else cause))


def secret_fields(options: type[Options]) -> list[str]:
    """List the names of the options whose type is or contains `SecretStr`."""
    return [name for name, field in options.model_fields.items() if _holds_secret(field.annotation)]


def _holds_secret(annotation: Any) -> bool:
    return annotation is SecretStr or any(map(_holds_secret, get_args(annotation)))


def public_values(options: Options) -> dict[str, Any]:
    """Return the options' values, with a mask in place of each secret, whether or not it has a value."""
    secrets = secret_fields(type(options))
    return options.model_dump(exclude=set(secrets)) | dict.fromkeys(secrets, MASK)


def deciding_values(options: Options) -> dict[str, Any]:
    """Return the options that decide an encoder's features, as JSON: none that is incidental, and secrets masked."""
    secrets = secret_fields(type(options))
    incidental = {name for name, field in type(options).model_fields.items() if is_incidental(field)}
    return options.model_dump(mode="json", exclude={*secrets, *incidental}) | dict.fromkeys(secrets, MASK)


def is_incidental(field: FieldInfo) -> bool:
    """Tell whether an option was declared as `Incidental`."""
    return _INCIDENTAL in field.metadata
