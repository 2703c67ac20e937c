"""Remembers the secrets, such as API keys, that this process was given, so that no error or warning repeats one."""

import re
from typing import Any
from urllib.parse import unquote

from .addresses import private_addresses, public_text

MASK = "**********"
# Masking a value with fewer characters would blot out ordinary words, and so short a value is no secret.
SHORTEST_SECRET = 4
# A user's name or a query's item that is this long may be a token. A shorter one, such as "admin", is a common word.
SHORTEST_TOKEN = 8
_KEY_LIKE = re.compile(
    r"(^|_)(api_?key|secret|password|passwd|credentials?|bearer|authorization)$"
    r"|(^|_)(access|secret|private|auth|licen[cs]e|subscription|service|app|openai)_?key$"
    r"|(^|_)(access|api|auth|bearer|hf|hub|secret)_?token$|^(key|token)$"
)
# Further names of secrets in a query. A name that might choose a model, such as "code", must not be here: features
# would then be reused after it changed.
_SECRET_PARAMETER = re.compile(
    r"sig|signature|auth|pass|pwd|passphrase|jwt|user_?name|(session|id|refresh|private)_?token|x_(amz|goog)_\w+"
)

_known: set[str] = set()


def remember_secret(secret: str) -> None:
    """Have `mask_secrets` hide this value from now on."""
    if len(secret) >= SHORTEST_SECRET:
        _known.add(secret)


def remember_addresses(value: Any) -> None:
    """Have `mask_secrets` hide the private parts of a JSON value's addresses, where a message quotes one alone."""
    for address in private_addresses(value):
        user, _, password = address.login.partition(":")
        keys = [item.partition("=")[2] for item in address.parameters if is_secret_parameter(item)]
        others = [user, *(item for item in address.parameters if not is_secret_parameter(item))]
        for part in (password, *keys, *(part for part in others if len(part) >= SHORTEST_TOKEN)):
            remember_secret(part)
            remember_secret(unquote(part))


def mask_secrets(text: str) -> str:
    """Replace each remembered secret in a text by `MASK`, and remove the private parts of any address."""
    # The longest go first, since one may contain another.
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return public_text(text)


def looks_like_a_key(option: str) -> bool:
    """Tell whether an option's name, such as `api_key` or `hf_token`, suggests that its value is a secret."""
    return bool(_KEY_LIKE.search(option.lower().replace("-", "_")))


def is_secret_parameter(item: str) -> bool:
    """Tell whether an item of an address's query, such as "key=abc", holds a secret."""
    name = item.partition("=")[0].lower().replace("-", "_")
    return looks_like_a_key(name) or bool(_SECRET_PARAMETER.fullmatch(name))
