"""Checks that a folder can take a saved model, and writes the model there."""

from pathlib import Path

from ..base.errors import UserError
from ..base.outputs import prepare_folder, unused_earlier_path, writing
from ..base.staging import clear_leftovers
from ..planning.inputs import refuse_inside_model
from ..results.model import CARD, MODEL, MODEL_FILES, WEIGHTS, StoredModel


def check_model_folder(folder: Path, out: Path | None) -> None:
    """Refuse a folder that holds other files, lies in another model's, or would hold the run's folder `out`."""
    refuse_inside_model(folder.resolve().parent)
    if out is not None and out.resolve().is_relative_to(folder.resolve()):
        raise UserError("A run's folder holds ids and labels, so it cannot be the model's or lie in it.")
    if Path.cwd().is_relative_to(folder.resolve()) or _holds_other_files(folder):
        raise UserError(f"{folder} is in use for other files. Save the model in a folder of its own.")


def _holds_other_files(folder: Path) -> bool:
    """Tell whether `folder` is a file, or holds anything but an earlier model. Hidden files are ignored."""
    names = {path.name for path in folder.glob("[!.]*")}
    # A README alone is somebody else's file.
    return folder.is_file() or not names <= set(MODEL_FILES) or names == {CARD}


def make_model_folder(folder: Path) -> None:
    """Create the folder before the run, so that one which cannot be written is refused before any work."""
    # A command that was killed while it replaced a model has its leftovers beside the model's folder.
    clear_leftovers(folder.resolve().parent)
    prepare_folder(folder)


def write_model(stored: StoredModel, folder: Path, card: str) -> None:
    """Write the weights, the model card `card`, and last of all the record.

    If the folder holds a different model, that one moves to the folder `NAME.earlier-N`. It is not kept inside the
    new model's folder, where it would be shared too.
    """
    contents = {WEIGHTS: stored.weights, CARD: card.encode(), MODEL: stored.record.as_json().encode()}
    unchanged = all(
        (folder / name).is_file() and (folder / name).read_bytes() == contents[name] for name in (CARD, WEIGHTS)
    )
    earlier_files = [name for name in reversed(MODEL_FILES) if (folder / name).exists()]
    replaces_another = earlier_files and not unchanged
    home = folder.resolve() if replaces_another else folder
    with writing(home.parent if replaces_another else home) as outputs:
        if replaces_another:
            archive = unused_earlier_path(home.parent, f"{home.name}.")
            shown = archive if folder.is_symlink() else folder.with_name(archive.name)
            line = f"{folder} held another model, which is now in {shown}."
            outputs.keep_in(archive, [home / name for name in earlier_files], home, line)
        else:
            outputs.discard(home / name for name in earlier_files)
        for name, content in contents.items():
            outputs.write(home / name, content)
