"""The encoders' options."""

from typing import Literal

from pydantic import Field, field_validator

from harness import Options


class TransformerOptions(Options):
    model: str
    revision: str | None = None
    pooling: Literal["words", "messages"] = "words"
    prefix: str = ""
    window: int | None = Field(None, ge=8)
    batch_tokens: int | None = Field(None, ge=1)


class SentenceOptions(Options):
    model: str
    revision: str | None = None
    prefix: str | None = None
    """In place of the model's default prompt."""
    batch_tokens: int | None = Field(None, ge=1)

    @field_validator("model")
    @classmethod
    def _without_scheme(cls, model: str) -> str:
        if model == "st:":
            raise ValueError("Put a hub id or a folder after it")
        return model.removeprefix("st:")
