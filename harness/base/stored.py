"""Every stored format has an integer version. An older one is migrated as it is read, and a newer one refused."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import UserError, first_line

Fields = dict[str, Any]
Migration = Callable[[Fields], Fields]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")


class Versioned(Stored):
    """A whole JSON file. A subclass states its version as the default of `schema_version`."""

    migrations: ClassVar[Sequence[Migration]] = ()
    """The first takes version 1 to version 2, and so on."""
    schema_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot read {path}: {first_line(error)}.") from error
        try:
            return cls.model_validate(migrated(cls.verified(fields, path), cls.migrations, path))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            raise UserError(f"{path} is damaged at {place or 'its top'}: {problem['msg']}.") from error

    @classmethod
    def verified(cls, fields: Any, path: Path) -> Any:
        """For a format that can tell whether it has been changed."""
        return fields

    def as_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def migrated(fields: Any, migrations: Sequence[Migration], path: Path) -> Fields:
    found, newest = fields.get("schema_version") if isinstance(fields, dict) else None, len(migrations) + 1
    if not isinstance(found, int) or found < 1:
        raise UserError(f"{path} has no valid schema_version, so it is not a file of personbench's.")
    if found > newest:
        raise UserError(f"{path} has format version {found}; this release reads {newest}. Upgrade personbench.")
    try:
        for migrate in migrations[found - 1 :]:
            fields = migrate(fields)
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged: it is no whole file of version {found} ({error!r}).") from error
    return {**fields, "schema_version": newest}
