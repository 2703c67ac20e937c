"""Remembers the secrets, such as API keys, that this process was given, so that no error or warning repeats one."""

import re

MASK = "**********"
# Masking a value with fewer characters would blot out ordinary words, and so short a value is no secret.
SHORTEST_SECRET = 4
_KEY_LIKE = re.compile(
    r"(^|_)(api_?key|secret|password|passwd|credentials?|bearer|authorization)$"
    r"|(^|_)(access|secret|private|auth|licen[cs]e|subscription|service|app|openai)_?key$"
    r"|(^|_)(access|api|auth|bearer|hf|hub|secret)_?token$|^(key|token)$"
)

_known: set[str] = set()


def remember_secret(secret: str) -> None:
    """Have `mask_secrets` hide this value from now on."""
    if len(secret) >= SHORTEST_SECRET:
        _known.add(secret)


def mask_secrets(text: str) -> str:
    """Replace each remembered secret in a text by `MASK`. The longest go first, since one may contain another."""
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def looks_like_a_key(option: str) -> bool:
    """Tell whether an option's name, such as `api_key` or `hf_token`, suggests that its value is a secret."""
    return bool(_KEY_LIKE.search(option.lower().replace("-", "_")))
