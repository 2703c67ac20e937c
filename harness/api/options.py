"""Validates a plugin's options and a card's fields, and lists their values without revealing secrets."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo
from pydantic_core import core_schema

from ..base.addresses import is_local, public_addresses
from ..base.errors import UserError, did_you_mean, list_names
from ..base.secrets import MASK, mask_secrets

T = TypeVar("T")
_INCIDENTAL = object()
# Leaderboard entries and saved models have this in place of a server's address.
ADDRESS_PLACEHOLDER = "URL"

Incidental = Annotated[T, _INCIDENTAL]
Incidental.__doc__ = """A type annotation for an encoder's option that does not change its features, such as a timeout.

The default fingerprint leaves such an option out, so stored features are still used after it changes. If it names a
file or a folder, such as a cache, the contents of that do not count either. Unless it is required, it is no part of a
leaderboard entry.

Example:
    >>> class ServiceOptions(harness.Options):
    ...     timeout: harness.Incidental[float] = 30
"""


class ServerAddress(str):
    """The type of an encoder's option that holds the address of the server to which it sends texts.

    It must start with "http://" or "https://". It becomes the encoder's `server_address`. Leaderboard entries and saved
    models have "URL" in its place, so whoever uses one of them gives the address of their own server.

    Example:
        >>> class ServiceOptions(harness.Options):
        ...     url: harness.ServerAddress
        >>> ServiceOptions(url="http://localhost:8000/v1").url.is_local
        True
    """

    @property
    def is_local(self) -> bool:
        """Whether the server is on this machine. If so, a request to it must not go through a proxy."""
        return is_local(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_after_validator_function(cls._checked, core_schema.str_schema(strip_whitespace=True))

    @classmethod
    def _checked(cls, address: str) -> Self:
        if address == ADDRESS_PLACEHOLDER:
            raise ValueError(
                "That stands for the address of a server, which saved models and leaderboard entries leave out. "
                "Give the address of a server that runs the same model, as in --set encoder.url=http://localhost:8000/v1"
            )
        try:
            parts = urlsplit(address)
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        # Libraries disagree on which host an address names if it has a backslash or a space.
        if not is_whole or "\\" in address or len(address.split()) > 1:
            raise ValueError("A server's address has the form http://localhost:8000/v1 or https://host/v1")
        return cls(address)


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

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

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
    return [name for name, field in options.model_fields.items() if _holds(SecretStr, field.annotation)]


def address_fields(options: type[Options]) -> list[str]:
    """List the names of the options whose type is or contains `ServerAddress`."""
    return [name for name, field in options.model_fields.items() if _holds(ServerAddress, field.annotation)]


def server_addresses(options: Options) -> dict[str, str]:
    """Return the options that hold a server's address, by name."""
    return {name: value for name in address_fields(type(options)) if isinstance(value := getattr(options, name), str)}


def _holds(kind: type, annotation: Any) -> bool:
    return annotation is kind or any(_holds(kind, part) for part in get_args(annotation))


def _stand_ins(options: Options) -> dict[str, str]:
    """Return a mask for each secret, whether or not it has a value, and a placeholder for each server's address."""
    masks = dict.fromkeys(secret_fields(type(options)), MASK)
    return masks | dict.fromkeys(server_addresses(options), ADDRESS_PLACEHOLDER)


def public_values(options: Options) -> dict[str, Any]:
    """Return the values that describe a method to others: no secret, no server's address, and nothing incidental.

    An incidental option that is required stays, because the method cannot be run again without it.
    """
    stand_ins, fields = _stand_ins(options), type(options).model_fields
    incidental = {name for name, field in fields.items() if is_incidental(field) and not field.is_required()}
    return options.model_dump(exclude={*stand_ins, *incidental}) | stand_ins


def deciding_values(options: Options) -> dict[str, Any]:
    """Return the options that decide an encoder's features, as JSON, with stand-ins for secrets and servers."""
    stand_ins = _stand_ins(options)
    incidental = {name for name, field in type(options).model_fields.items() if is_incidental(field)}
    return options.model_dump(mode="json", exclude={*stand_ins, *incidental}) | stand_ins


def is_incidental(field: FieldInfo) -> bool:
    """Tell whether an option was declared as `Incidental`."""
    return _INCIDENTAL in field.metadata
