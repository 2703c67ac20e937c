"""Heads: the models that learn the outcome."""

from collections.abc import Iterator

from harness import Plugin, hookimpl

from .options import RidgeOptions


@hookimpl
def register_heads() -> Iterator[Plugin]:
    yield Plugin(
        "ridge",
        "Ridge regression on pooled layers",
        f"{__name__}.ridge.head:Ridge",
        options=RidgeOptions,
        needs=["regression", "encoder", "layers"],
        provides=["scorer"],
        default=True,
    )
    yield Plugin("mean", "The training mean, or the classes' training shares", f"{__name__}.mean:Mean")
