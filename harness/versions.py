"""Every stored format has an integer version, and a newer one is refused rather than misread."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from .errors import UserError, first_line

ModelT = TypeVar("ModelT", bound=BaseModel)


def check_version(found: object, newest: int, path: Path) -> None:
    if not isinstance(found, int) or found < 1:
        raise UserError(f"{path} has no valid schema_version, so it is not a file of personbench's.")
    if found > newest:
        raise UserError(f"{path} has format version {found}; this release reads {newest}. Upgrade personbench.")


def read_stored(path: Path, model: type[ModelT]) -> ModelT:
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {first_line(error)}.") from error
    found = fields.get("schema_version") if isinstance(fields, dict) else None
    check_version(found, model.model_fields["schema_version"].default, path)
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise UserError(f"{path} is damaged at {place or 'its top'}: {problem['msg']}.") from error
