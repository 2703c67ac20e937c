"""The errors that a user can fix, and functions that help to word their messages."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from .secrets import mask_secrets


class UserError(Exception):
    """A mistake in the data or the arguments, which the user can fix.

    The message names the cause and the remedy. `bench` prints it without a traceback, and exits with status 2.
    Plugins should raise it too, for their users' mistakes.

    Args:
        *args: The message. Any secret in it is masked, and any address loses its user, password and query.
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*(mask_secrets(part) if isinstance(part, str) else part for part in args))


class WrongResult(UserError):
    """A plugin returned something that its contract does not allow."""


class InDoubt(UserError):
    """A corpus is refused because of something that is probably a mistake, but may be meant.

    Attributes:
        as_it_is: The fields of the corpus's card that say that it is meant.
    """

    def __init__(self, message: str, as_it_is: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.as_it_is = as_it_is or {}


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a space and a sentence that suggests the known name closest to `name`, or "" if none is close."""
    close = get_close_matches(name, list(known), n=1, cutoff=0.7)
    return f" Did you mean {close[0]!r}?" if close else ""


def list_names(names: Iterable[object], most: int = 12, longest: int = 40) -> str:
    """List the first `most` names for a message, each cut to `longest` characters, and count the rest."""
    shown = [str(name)[:longest] for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def first_line(error: BaseException) -> str:
    """Return the first line of an exception's message, or its class's name if it has no message."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
