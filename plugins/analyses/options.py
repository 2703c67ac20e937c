"""The analyses' options, apart from their code so that listing them imports nothing heavy."""

from typing import Literal

from harness import Options


class PairedTOptions(Options):
    errors: Literal["squared", "absolute"] = "squared"
