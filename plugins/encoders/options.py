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


def describe_pooling(options: TransformerOptions) -> str:
    """Say how token vectors are averaged, for a paper's methods paragraph."""
    if options.pooling == "words":
        return "The vectors were averaged over each {unit}'s tokens."
    return "The vectors were averaged over each message's tokens, and then over each {unit}'s messages."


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
