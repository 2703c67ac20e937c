"""A run's encoder as a recipe. It travels to another process as a name and options, since a class may not."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import SecretStr

from ..api.context import Context
from ..api.encoders import Encoder
from ..api.options import secret_fields
from ..base.errors import UserError
from .inline import InlinePlugin, files_of
from .plan import ConfiguredPlugin
from .registry import Registry


@dataclass(frozen=True)
class EncoderRecipe:
    name: str
    """As it is shown: a hub id, say, where `card` is the plugin that claims it."""
    card: str
    options: str
    secrets: tuple[tuple[str, SecretStr], ...]
    """Apart from the options, whose JSON would mask them."""
    plugins: tuple[Path, ...]
    part: ConfiguredPlugin | None = field(default=None, compare=False)
    """Stays in this process."""

    @classmethod
    def of(cls, part: ConfiguredPlugin, plugins: tuple[Path | InlinePlugin, ...]) -> Self:
        files = tuple(path.resolve() for path in files_of(plugins))
        names = secret_fields(type(part.options))
        secrets = tuple(
            (name, getattr(part.options, name)) for name in names if getattr(part.options, name) is not None
        )
        return cls(part.name, part.entry.name, part.options.model_dump_json(exclude=set(names)), secrets, files, part)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.card, self.options, self.secrets, self.plugins)

    def build(self, context: Context) -> Encoder[Any]:
        encoder: Encoder[Any] = (self.part or self._found_again()).build(context)
        return encoder

    def _found_again(self) -> ConfiguredPlugin:
        registry = Registry(self.plugins)
        if self.card not in registry.names("encoder"):
            raise UserError(f"It lacks the plugin that provides the encoder {self.card!r}. Install it on every worker.")
        entry = registry.find("encoder", self.card)
        return ConfiguredPlugin(entry, entry.configure(json.loads(self.options) | dict(self.secrets)))
