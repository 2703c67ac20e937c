"""Two forms of an address that hold none of its private parts, and still tell one query from another.

For "https://ann:password@host/v1?model=small&key=secret", they are these.

    hashed:    https://host/v1?query-hash=3fa9c1d27b0e4a58
    withheld:  https://**********@host/v1?query-hash=3fa9c1d27b0e4a58

Fingerprints have the hashed form, which stays the same when a password or a key changes. Stored requests and saved
models have the withheld form. Its mask shows that the whole address must be given again before it can be used.
"""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from pydantic_core import to_jsonable_python

from .addresses import Address, private_addresses, replace_addresses
from .errors import UserError
from .names import digest
from .secrets import MASK, is_secret_parameter

_HASHED_QUERY = re.compile(r"\?query-hash=[0-9a-f]{16}")


def _hashed_query(address: Address) -> str:
    """Return a query that holds only a hash of the parameters that are not secret, or "" if there are none."""
    if _HASHED_QUERY.fullmatch(address.query):
        return address.query
    parameters = [unquote_plus(item) for item in address.parameters if not is_secret_parameter(item)]
    # The order of different parameters means nothing, but that of a repeated one's values may.
    parameters.sort(key=lambda item: item.partition("=")[0])
    return f"?query-hash={digest(parameters)[:16]}" if parameters else ""


def with_hashed_addresses(value: Any) -> Any:
    """Put each address that has a private part into the hashed form, at any depth of a JSON value."""
    return replace_addresses(value, lambda address: address.public + _hashed_query(address))


def with_withheld_addresses(value: Any) -> Any:
    """Put each address that has a private part into the withheld form. A value without one is returned as it is."""
    # An address may be an object, such as pydantic's `HttpUrl`.
    as_json = as_json_value(value)
    if not private_addresses(as_json):
        return value
    return replace_addresses(as_json, lambda address: f"{address.scheme}{MASK}@{address.place}{_hashed_query(address)}")


def with_restored_addresses(value: Any, sources: Iterable[Any]) -> Any:
    """Replace each withheld address in a value by an address from `sources` that has the same hashed form.

    Only a whole address is taken, so a model from a stranger cannot send the user's password to another host.
    """
    if not _withheld_in(value):
        return value
    # Of several that match, the first is taken.
    candidates = reversed(private_addresses(as_json_value(list(sources))))
    whole = {_identity(address): address for address in candidates if address.login != MASK}
    return replace_addresses(
        as_json_value(value),
        lambda address: str(whole.get(_identity(address), address) if address.login == MASK else address),
    )


def refuse_withheld_address(value: Any, owner: str, option: str, variable: str) -> None:
    """Raise `UserError` if an option's value still has a withheld address. `variable` is where it was looked for."""
    if withheld := _withheld_in(value):
        raise UserError(
            f"{owner} needs the whole address in its {option}: {withheld[0].public} was stored without its user, "
            f"password and query. Put it in the environment as {variable}. Only its user, password and keys may "
            "have changed."
        )


def _withheld_in(value: Any) -> list[Address]:
    return [address for address in private_addresses(as_json_value(value)) if address.login == MASK]


def _identity(address: Address) -> tuple[str, str]:
    """Return what two addresses share if they differ only in secrets. pydantic adds a slash after a bare host."""
    return address.public.rstrip("/"), _hashed_query(address)


def as_json_value(value: Any) -> Any:
    """Return a value as JSON. What has no such form, such as a DataFrame, becomes None."""
    return to_jsonable_python(value, fallback=lambda _: None)
