"""Recognises the errors by which torch says that a GPU's memory is full."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness import UserError

# CUDA's allocator raises `torch.OutOfMemoryError`. Apple's MPS, CUDA's driver and its libraries raise a plain
# `RuntimeError`, which holds one of these phrases.
PHRASES = ("out of memory", "invalid buffer size", "_status_alloc_failed")


def is_out_of_memory(error: BaseException) -> bool:
    """Say whether this error, or the one that it was raised from, means that the device's memory is full."""
    import torch

    has_phrase = isinstance(error, RuntimeError) and any(phrase in str(error).lower() for phrase in PHRASES)
    is_direct = has_phrase or isinstance(error, torch.OutOfMemoryError)
    return is_direct or (error.__cause__ is not None and is_out_of_memory(error.__cause__))


@contextmanager
def refusing_a_full_device(work: str, advice: str = "Pass --device cpu.") -> Iterator[None]:
    """Raise a `UserError` if the device's memory runs out within the block. `work` is a noun, such as "fine-tuning"."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(f"The device has too little memory for {work}. {advice}") from error
