"""The transformer encoder's options."""

from typing import Literal

from pydantic import Field

from harness import Options


class TransformerOptions(Options):
    model: str
    revision: str | None = None
    pooling: Literal["words", "messages"] = "words"
    window: int | None = Field(None, ge=8)
    batch_tokens: int | None = Field(None, ge=1)
