"""The secrets that this process has been given, so that no error or warning repeats one."""

import re

MASK = "**********"
# A shorter one is no secret, and would blot out ordinary words.
SHORTEST = 4
_KEY_LIKE = re.compile(
    r"(^|_)(api_?key|secret|password|passwd|credentials?|bearer|authorization)$"
    r"|(^|_)(access|secret|private|auth|licen[cs]e|subscription|service|app|openai)_?key$"
    r"|(^|_)(access|api|auth|bearer|hf|hub|secret)_?token$|^(key|token)$"
)

_known: set[str] = set()


def remember_secret(secret: str) -> None:
    if len(secret) >= SHORTEST:
        _known.add(secret)


def mask_secrets(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def looks_like_a_key(option: str) -> bool:
    return bool(_KEY_LIKE.search(option.lower().replace("-", "_")))
