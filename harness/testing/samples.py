"""The suite's texts, and how it tells that two answers agree."""

from typing import Any

import numpy as np

PEOPLE = [
    ["I slept well.", "The bus was late again, so I walked the whole way along the river."],
    ["tired"],
    ["Tea with an old friend!", "Rain.", "Why does nothing ever get done on a Monday?"],
    ["A quiet week, with little to report apart from the garden, which is doing better than I am."],
]
AWKWARD = {
    "empty text": [[""], ["  \n"], ["", "fine"]],
    "long text": [["The long road wound on and on. " * 400], ["x" * 5000]],
    "non-English text": [["今日はとても疲れました"], ["Я устал \U0001f614"], ["أنا متعب"], ["déjà vu, naïve"]],
}
TOLERANCE = 1e-4


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def require_same(first: Any, second: Any, problem: str) -> None:
    first, second = np.asarray(first, float), np.asarray(second, float)
    require(first.shape == second.shape, f"{problem}: the shapes are {first.shape} and {second.shape}")
    gap = np.nanmax(abs(first - second), initial=0)
    require(gap <= TOLERANCE * np.nanmax(abs(first), initial=0), f"{problem}, by up to {gap:.2g}")
