"""What a plugin may ask of the run around it: the device, a progress bar, a warning, scratch space."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from ..base.errors import UserError, first_line
from ..base.files import scratch_file
from ..base.secrets import mask_secrets

log = logging.getLogger("harness")


@dataclass(eq=False)
class Progress:
    label: str
    total: float
    done: float = 0
    tokens: int = 0
    closed: bool = False


class Context:
    def __init__(self, device: str = "auto", on_progress: Callable[[Progress], None] | None = None) -> None:
        self.warnings: list[str] = []
        self._asked_device = device
        self._on_progress = on_progress or (lambda progress: None)
        self._bars: list[Progress] = []
        self._about = ""

    @cached_property
    def device(self) -> str:
        """A torch device: the one asked for, or else the first of CUDA, MPS and CPU that is here."""
        if self._asked_device == "cpu":
            return "cpu"
        import torch

        if self._asked_device == "auto":
            if torch.cuda.is_available():
                return "cuda"
            return "mps" if torch.backends.mps.is_available() else "cpu"
        try:
            torch.zeros(1, device=self._asked_device).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise UserError(
                f"The device {self._asked_device!r} cannot be used ({first_line(error)[:80]}). "
                "Pass --device cpu, or leave it out."
            ) from error
        return self._asked_device

    def apart(self, about: str = "") -> "Context":
        """The same device and display, with warnings of its own, which are shown as being `about` something."""
        context = type(self)(self._asked_device, self._on_progress)
        context._about = about and f"{about}: "
        return context

    def warn(self, message: str) -> None:
        """Tell the user once, and keep it in the record. So it must hold no text and no id."""
        message = mask_secrets(message)
        if message not in self.warnings:
            self.warnings.append(message)
            log.warning("%s%s", self._about, message)

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Progress]:
        bar = Progress(label, total)
        self._bars.append(bar)
        self._on_progress(bar)
        try:
            yield bar
        finally:
            self._bars.remove(bar)
            bar.closed = True
            self._on_progress(bar)

    def advance(self, amount: float = 1, *, tokens: int = 0) -> None:
        """Move the innermost bar. Within `Encoder.encode`, the amount is in characters."""
        if self._bars:
            bar = self._bars[-1]
            bar.done += amount
            bar.tokens += tokens
            self._on_progress(bar)

    def scratch_file(self, *, in_memory: int = 0) -> IO[bytes]:
        """A private file that vanishes with the process. It moves to disk once it passes `in_memory` bytes."""
        return scratch_file(in_memory)


class QuietContext(Context):
    """For runs made only to check something, whose warnings are not the user's to act on."""

    def warn(self, message: str) -> None:
        pass
