"""The heads' options, apart from their code so that listing them imports nothing heavy."""

from pydantic import Field, FilePath, PositiveFloat, field_validator

from harness import Options

PER_DECADE = 3
FINE = tuple(10 ** (step / PER_DECADE) for step in range(-2 * PER_DECADE, 7 * PER_DECADE + 1))


class RidgeOptions(Options):
    alphas: tuple[PositiveFloat, ...] = Field((1e1, 1e2, 1e3, 1e4, 1e5, 1e6), min_length=1)
    """The default is the paper's grid, and `fine` stands for `FINE`."""
    standardise: bool = True

    @field_validator("alphas", mode="before")
    @classmethod
    def _named_grid(cls, value: object) -> object:
        return FINE if isinstance(value, str | list) and value in ("fine", ["fine"]) else value


class LogisticOptions(Options):
    alphas: tuple[PositiveFloat, ...] = Field((1e0, 1e1, 1e2, 1e3, 1e4, 1e5), min_length=1)


class FinetuneOptions(Options):
    """The defaults are the recipe of Rancourt, Maupomé & Meurs."""

    blocks: int = Field(1, ge=1)
    epochs: int = Field(30, ge=1)
    batch_size: int = Field(32, ge=1)
    learning_rate: PositiveFloat = 5e-5
    weight_decay: float = Field(1e-5, ge=0)
    memory_mb: int = Field(2000, ge=0)


class OpenRidgeOptions(Options):
    alphas: tuple[PositiveFloat, ...] = Field((0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100), min_length=1)
    topics: int | None = Field(None, ge=0)
    lexica: tuple[FilePath, ...] = ()
    min_people: int = Field(1, ge=1)
    """An n-gram needs this many of the training people."""
