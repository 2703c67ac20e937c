"""Checks that a folder can take a saved model, and writes the model there."""

from itertools import count
from pathlib import Path

from ..api.context import log
from ..base.errors import UserError
from ..base.files import cannot_write, private_folder, write_private
from ..results.model import CARD, MODEL, MODEL_FILES, WEIGHTS, StoredModel


def check_model_folder(folder: Path, out: Path | None) -> None:
    """Refuse a folder that holds other files, or that would hold the run's folder `out`."""
    if out is not None and out.resolve().is_relative_to(folder.resolve()):
        raise UserError("A run's folder holds ids and labels, so it cannot be the model's or lie in it.")
    if Path.cwd().is_relative_to(folder.resolve()) or _holds_other_files(folder):
        raise UserError(f"{folder} is in use for other files. Save the model in a folder of its own.")


def _holds_other_files(folder: Path) -> bool:
    """Tell whether `folder` is a file, or holds anything but an earlier model. Hidden files are ignored."""
    names = {path.name for path in folder.glob("[!.]*")}
    # A README alone is somebody else's file, since a model's weights are written before its README.
    return folder.is_file() or not names <= set(MODEL_FILES) or names == {CARD}


def make_model_folder(folder: Path) -> None:
    """Create the folder before the run, so that one which cannot be written is refused before any work."""
    private_folder(folder)


def write_model(stored: StoredModel, folder: Path, card: str) -> None:
    """Write the weights, the model card `card`, and last of all the record.

    If the folder holds a different model, it is renamed to `NAME.earlier-N`. The old model is not kept inside the
    new folder, where it would be shared too.
    """
    contents = {WEIGHTS: stored.weights, CARD: card.encode(), MODEL: stored.record.as_json().encode()}
    unchanged = all(
        (folder / name).is_file() and (folder / name).read_bytes() == contents[name] for name in (CARD, WEIGHTS)
    )
    if any((folder / name).exists() for name in MODEL_FILES) and not unchanged:
        resolved = folder.resolve()
        aside = next(path for number in count(1) if not (path := Path(f"{resolved}.earlier-{number}")).exists())
        try:
            resolved.rename(aside)
        except OSError as error:
            raise cannot_write(folder, error) from error
        log.warning("%s held another model, which is now in %s.", folder, folder.with_name(aside.name))
    for name, content in contents.items():
        write_private(folder / name, content)
