"""The base classes of all that is stored as JSON.

Every stored format has an integer version. A file of an older version is migrated as it is read, and one of a newer
version is refused.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from .addresses import public_addresses
from .errors import UserError, first_line

Fields = dict[str, Any]
# A file that is nested deeper is refused, because the code that validates, copies and hashes its fields recurses.
MAX_DEPTH = 200

T = TypeVar("T")
Public = Annotated[T, BeforeValidator(public_addresses)]
"""The type of a field whose addresses lose their private parts when it is read. Earlier releases stored them whole."""


class Stored(BaseModel):
    """An immutable value that is stored as a part of a JSON file. Unknown fields are refused."""

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")


class Versioned(Stored):
    """A whole JSON file.

    Attributes:
        migrations: Functions that each bring a file's fields up by one version. The first takes version 1 to 2.
        schema_version: The format's version. A subclass states the current one as this field's default.
    """

    migrations: ClassVar[Sequence[Callable[[Fields], Fields]]] = ()
    schema_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read, migrate and validate a file. One that is unreadable, damaged or too new raises a `UserError`."""
        try:
            fields = read_json(path)
            cls.check_unchanged(fields, path)
            return cls.model_validate(migrated(fields, cls.migrations, path))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise UserError(f"{path} is damaged at {place or 'its top'}: {problem['msg']}.") from error
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {path}: {first_line(error)}.") from error

    @classmethod
    def check_unchanged(cls, fields: Any, path: Path) -> None:
        """Check a file's fields before they are migrated. A format that has a checksum overrides this."""

    def as_json(self) -> str:
        """Return the file's text."""
        return self.model_dump_json(indent=1) + "\n"


def read_json(path: Path) -> Any:
    """Read a JSON file. Raise `OSError` if it cannot be opened, and `ValueError` as `parsed` does."""
    return parsed(json.loads, path.read_bytes())


def parsed(parse: Callable[[T], Any], content: T) -> Any:
    """Parse JSON or TOML. Raise `ValueError` if it is malformed, or is nested more than `MAX_DEPTH` deep."""
    too_deep = ValueError(f"it is nested more than {MAX_DEPTH} deep")
    try:
        value = parse(content)
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
        if not containers:
            return value
        level = [item for container in containers for item in container]
    raise too_deep


def migrated(fields: Any, migrations: Sequence[Callable[[Fields], Fields]], path: Path) -> Fields:
    """Bring the fields that were read from `path` up to the newest version, or raise a `UserError`."""
    version = fields.get("schema_version") if isinstance(fields, dict) else None
    newest = len(migrations) + 1
    if not isinstance(version, int) or version < 1:
        raise UserError(f"{path} has no valid schema_version, so it is not a file of personbench's.")
    if version > newest:
        raise UserError(f"{path} has format version {version}; this release reads {newest}. Upgrade personbench.")
    try:
        for migrate in migrations[version - 1 :]:
            fields = migrate(fields)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged: it is no whole file of version {version} ({error!r}).") from error
    return {**fields, "schema_version": newest}
