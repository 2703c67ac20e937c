"""Why a model could not be loaded. The libraries raise many kinds of error, and often name the wrong cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from textwrap import shorten
from typing import Any

from harness import UserError

REFUSALS = {401: "private or misspelt", 403: "forbidden here, or misspelt", 404: "not found"}


@contextmanager
def loading(model: str, part: str = "model", *, revision: str | None = None) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = shorten(str(error).strip().partition("\n")[0], 160)
        raise UserError(
            next(filter(None, (_explained(model, revision, cause) for cause in _chain(error))), None)
            or f"Cannot load the {part} {model!r}: {reason}\n"
            "Check the name and your connection, or pass a folder that holds the whole model."
        ) from error


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _explained(model: str, revision: str | None, error: BaseException) -> str | None:
    kind, status = type(error).__name__, getattr(getattr(error, "response", None), "status_code", None)
    if kind == "GatedRepoError":
        return f"The model {model!r} is gated. Accept its terms on the hub, then log in with `hf auth login`."
    if kind == "RevisionNotFoundError":
        return f"The model {model!r} has no such revision. Check the one that --set or its card names."
    if kind.endswith("EntryNotFoundError") and status == 404:
        return f"{model!r} is on the hub, but lacks a file that transformers needs. Is it such a model?"
    if "trust_remote_code" in str(error):
        return needs_remote_code(model)
    if status == 404 and revision and kind != "RepositoryNotFoundError":
        return f"The hub has no revision {revision!r} of the model {model!r}. Check both."
    if status in REFUSALS:
        return (
            f"The hub answered {status} for the model {model!r}: it is {REFUSALS[status]}. "
            "Check the name and your access, or pass a local folder."
        )
    return None


def needs_remote_code(model: str) -> str:
    return (
        f"The model {model!r} needs remote code of its own, which personbench never runs. "
        "If you trust it, load it in a plugin: `bench plugin new NAME --kind message-encoder`."
    )


def refuse_missing_weights(model: str, config: Any, missing: Iterable[str]) -> None:
    """A pooler is not read, and nor is an encoder-decoder's second half. A decoder alone may call itself `decoder`."""
    unread = ("pooler.", "decoder.") if getattr(config, "is_encoder_decoder", False) else ("pooler.",)
    if lacking := sorted(key for key in missing if not key.startswith(unread)):
        if getattr(config, "auto_map", None):
            raise UserError(needs_remote_code(model))
        raise UserError(f"{model} lacks {len(lacking)} weights, such as {lacking[0]}; they would be random.")


def refuse_unembedded(model: str, config: Any, tokenizer: Any, highest: int) -> None:
    """Only once such a token turns up, since many tokenizers have spare ones that no text gives."""
    if highest >= (getattr(config, "vocab_size", None) or float("inf")):
        raise UserError(
            f"The tokenizer of {model} has {len(tokenizer):,} tokens, and its model has embeddings for "
            f"{config.vocab_size:,}. Save the tokenizer that it was trained with."
        )
