"""The base class that all kinds of plugin share."""

from typing import Generic, TypeVar

from .context import Context
from .options import Options

OptionsT = TypeVar("OptionsT", bound=Options)


class Component(Generic[OptionsT]):
    """A plugin, which the harness builds from its options and the run's context."""

    def __init__(self, options: OptionsT, context: Context) -> None:
        """Keep the arguments as attributes. Building a plugin must be cheap, so load a model when it is first used.

        Args:
            options: The validated values of the options that the plugin's card declares.
            context: The run's device, warnings, progress bars and scratch files.
        """
        self.options = options
        self.context = context
