"""The encoder for `st:ID`. sentence-transformers is imported only when the model is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import MessageEncoder

from .options import SentenceOptions

if TYPE_CHECKING:
    from .checkpoint import Checkpoint
    from .sentence_model import SentenceModel

# Raise this with any change to the numbers, so that stored features are not reused.
METHOD_VERSION = 1


class SentenceEncoder(MessageEncoder[SentenceOptions]):
    # Enough to be sorted into batches of like length.
    batch_size = 2048

    def embed(self, texts: list[str]) -> Any:
        return self._model.embed(texts)

    def fingerprint(self) -> Mapping[str, Any]:
        return {"method": METHOD_VERSION, "weights": self._checkpoint.identity, "prefix": self.options.prefix}

    def describe(self) -> Mapping[str, Any]:
        return {"revision": self._checkpoint.identity, **self._model.facts()}

    def count_tokens(self, messages: Sequence[str]) -> int:
        return int(self.tally([messages])["tokens"][0])

    def tally(self, units: Sequence[Sequence[str]]) -> Mapping[str, Sequence[int]]:
        return self._model.cutter.tally(units)

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        from .checkpoint import locate

        return locate(self.options.model, self.options.revision, with_modules=True)

    @cached_property
    def _model(self) -> SentenceModel:
        from .sentence_model import SentenceModel

        return SentenceModel(self._checkpoint, self.options, self.context)
