"""The heads' options, apart from their code so that listing them imports nothing heavy."""

from pydantic import Field, PositiveFloat

from harness import Options


class RidgeOptions(Options):
    alphas: tuple[PositiveFloat, ...] = Field((1e1, 1e2, 1e3, 1e4, 1e5, 1e6), min_length=1)
    standardise: bool = True
