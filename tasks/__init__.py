"""The built-in tasks: a card for each, a loader for each corpus, and the suites."""

from pathlib import Path

from harness import Plugin, hookimpl

from .studies.options import AnnotationOptions


@hookimpl
def register_tasks() -> list[Path]:
    return sorted(Path(__file__).parent.glob("cards/*.toml"))


@hookimpl
def register_suites() -> list[Path]:
    return sorted(Path(__file__).parent.glob("suites/*.toml"))


@hookimpl
def register_studies() -> list[Plugin]:
    return [
        Plugin(
            "layers", "Which encoder and which layers (Matero, Hung & Schwartz)", f"{__name__}.studies.layers:Layers"
        ),
        Plugin(
            "annotation",
            "How expert and crowd labels influence a classifier (Rancourt, Maupomé & Meurs)",
            f"{__name__}.studies.annotation:Annotation",
            options=AnnotationOptions,
        ),
    ]
