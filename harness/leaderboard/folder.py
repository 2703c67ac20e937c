"""The entries on disk: `<board>/entries/<method>.json`, a file each, so that pull requests do not conflict."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..base.errors import UserError
from ..base.files import cannot_write, write_private
from .audit import EntryValidator
from .entry import Entry

ROOT = "leaderboards"
ENTRIES = "*/entries/*.json"


def path_of(entry: Entry, root: Path) -> Path:
    return root / entry.board.folder / "entries" / entry.method.file_name


def read_boards(root: Path) -> tuple[dict[str, list[Entry]], list[str]]:
    """As `read_entries`, and it reads every other file too, for entries that are out of place."""
    boards, problems = read_entries(root)
    strays = [f"{path} is misplaced or misnamed. An entry is BOARD/entries/METHOD.json." for path in _strays(root)]
    return boards, strays + problems


def read_entries(root: Path) -> tuple[dict[str, list[Entry]], list[str]]:
    """Each board's sound entries, best first, and what is wrong with the others."""
    boards: dict[str, list[Entry]] = defaultdict(list)
    problems = []
    for path in sorted(root.glob(ENTRIES)):
        try:
            entry = Entry.read(path)
        except UserError as error:
            problems.append(str(error))
            continue
        home, others = path_of(entry, root), boards[entry.board.folder]
        if path != home:
            problems.append(f"{path} is a duplicate of {home}." if home.exists() else f"{path} belongs at {home}.")
        elif others and (difference := others[0].board.difference(entry.board)):
            problems.append(f"{path} does not belong on its board: it has {difference}.")
        else:
            others.append(entry)
    return {
        name: sorted(entries, key=lambda entry: entry.loss) for name, entries in boards.items() if entries
    }, problems


def _strays(root: Path) -> Iterator[Path]:
    """Files that someone took for entries, and that no board would show."""
    read = set(root.glob(ENTRIES))
    for path in sorted(root.rglob("*")):
        if path in read or not path.is_file() or any(part[0] == "." for part in path.relative_to(root).parts):
            continue
        if path.parent.name.lower() == "entries" or b'"self_reported":' in path.read_bytes():
            yield path


def sound_boards(root: Path, auditor: EntryValidator | None = None) -> dict[str, list[Entry]]:
    boards, problems = read_boards(root)
    if problems := problems or (audited(boards, root, auditor) if auditor else []):
        raise UserError(f"{problems[0]}\n`bench leaderboard check` lists every problem.")
    return boards


def audited(boards: Mapping[str, Sequence[Entry]], root: Path, auditor: EntryValidator) -> list[str]:
    entries = [entry for own in boards.values() for entry in own]
    return [f"{path_of(entry, root)}: {fault}." for entry in entries for fault in auditor.faults(entry, boards)]


def publish(files: Mapping[Path, str]) -> None:
    """Unlike a run's files, these are for everyone to read."""
    for path, content in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(path, error) from error
        write_private(path, content)
        path.chmod(0o644)
