"""The analyses' options, apart from their code so that listing them imports nothing heavy."""

from typing import Literal

from pydantic import Field, FilePath, PositiveFloat

from harness import Options


class PairedOptions(Options):
    corrected: bool = True
    """For the training people that folds share. Without it, the test rejects too often under cross-validation."""


class PairedTOptions(PairedOptions):
    errors: Literal["squared", "absolute"] = "squared"


class InfluenceOptions(Options):
    solver: Literal["auto", "exact", "cg", "lissa"] = "auto"
    damping: PositiveFloat = 5e-3
    preset: Literal["fastif"] | None = None
    cg_iterations: int = Field(2000, ge=1)
    lissa_depth: int = Field(1000, ge=1)
    lissa_scale: PositiveFloat = 1e4
    lissa_batch: int = Field(8, ge=1)
    retrain: bool = False
    retrain_seeds: int = Field(3, ge=1)


class SubgroupOptions(Options):
    by: tuple[str, ...] = Field(("gender", "age"), min_length=1)


class ScreeningOptions(Options):
    cutoff: float | None = None
    """On the observed scores."""
    threshold: float | None = None
    """On the predictions. By default the cut-off, or for two classes an even chance."""


class WordsOptions(Options):
    min_share: float = Field(0.05, ge=0, le=1)
    lexica: tuple[FilePath, ...] = ()
