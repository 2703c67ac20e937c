"""What every plugin's class starts from."""

from typing import Generic, TypeVar

from .context import Context
from .options import Options

OptionsT = TypeVar("OptionsT", bound=Options)


class Component(Generic[OptionsT]):
    """Building a plugin must be cheap: load models when they are first used."""

    def __init__(self, options: OptionsT, context: Context) -> None:
        self.options = options
        self.context = context
