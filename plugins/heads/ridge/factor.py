"""Cholesky factors of everyone's Gram matrix plus alpha, for shared layers bordered by each candidate.

When a layer joins the shared ones, each candidate gains one block and keeps the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from ...streams import in_streams
from .problem import cholesky_in_place

# Symmetric and triangular work is cut into strips of this width, so that most of it is plain matrix products.
STRIP = 256


@dataclass
class Border:
    """One layer's block row of the factor. All but `x` are `[alpha, width, width]`, and are updated in place."""

    x: Tensor
    remainder: Tensor
    """The layer's Gram matrix plus alpha, less what the shared layers explain. Only the upper half is kept."""
    diagonal: Tensor
    """The remainder's own factor."""
    blocks: list[Tensor] = field(default_factory=list)


class BorderedFactor:
    def __init__(self, alphas: Tensor) -> None:
        self._alphas = alphas
        self._borders: dict[int, Border] = {}
        self._shared: list[int] = []
        self._candidates: list[int] = []

    def prepare(self, shared: Sequence[int], candidates: Sequence[int], x: Mapping[int, Tensor]) -> None:
        """`x` holds each layer's features."""
        update = partial(self._bring_up_to_date, x)
        if list(shared[: len(self._shared)]) != self._shared:
            self._borders, self._shared = {}, []
        for layer in shared[len(self._shared) :]:
            update(layer)
            self._shared.append(layer)
        list(in_streams(update, list(dict.fromkeys(candidates)), self._alphas.device))
        self._candidates = list(candidates)

    def _bring_up_to_date(self, features: Mapping[int, Tensor], layer: int) -> None:
        border = self._borders.get(layer)
        if border is None:
            x = features[layer]
            gram = x.new_zeros(x.shape[1], x.shape[1])
            _add_upper_gram(gram, x.T, 1)
            remainder = gram.repeat(len(self._alphas), 1, 1)
            remainder.diagonal(dim1=1, dim2=2).add_(self._alphas[:, None])
            border = self._borders[layer] = Border(x, remainder, torch.empty_like(remainder).mT)
        elif len(border.blocks) == len(self._shared):
            return
        for joined in self._shared[len(border.blocks) :]:
            above = self._borders[joined]
            blocks = (border.x.T @ above.x).repeat(len(self._alphas), 1, 1)
            for alpha, block in enumerate(blocks):
                for ours, theirs in zip(border.blocks, above.blocks, strict=True):
                    block.addmm_(ours[alpha], theirs[alpha].T, alpha=-1)
                _divide(block, above.diagonal[alpha])
                _add_upper_gram(border.remainder[alpha], block, -1)
            border.blocks.append(blocks)
        cholesky_in_place(border.diagonal.copy_(border.remainder.mT))

    def solve(self, vectors: Tensor) -> Tensor:
        """`(Gram + alpha)^-1 vectors`, which are `[alpha, candidate, fold, layer, width]` for the first alphas."""
        solved = torch.empty_like(vectors)
        list(in_streams(lambda at: self._solve(at, vectors[at], solved[at]), range(len(vectors)), vectors.device))
        return solved

    def _solve(self, alpha: int, vectors: Tensor, solved: Tensor) -> None:
        shared = [self._borders[layer] for layer in self._shared]
        parts = [vectors[:, :, at].flatten(0, 1).clone() for at in range(len(shared))]
        for at, border in enumerate(shared):
            parts[at] = _forward(border, alpha, parts[at], parts)
        folds = vectors.shape[1]
        for at, layer in enumerate(self._candidates):
            border, own = self._borders[layer], [part[at * folds : (at + 1) * folds] for part in parts]
            solved[at, :, -1] = _backward(border, alpha, _forward(border, alpha, vectors[at, :, -1].clone(), own), own)
        for at, border in reversed(list(enumerate(shared))):
            solved[:, :, at] = _backward(border, alpha, parts[at], parts).unflatten(0, (-1, folds))


def _strips(width: int) -> list[slice]:
    return [slice(start, start + STRIP) for start in range(0, width, STRIP)]


def _add_upper_gram(total: Tensor, rows: Tensor, sign: int) -> None:
    """`total += sign * rows rows'`, on and above the diagonal."""
    for strip in _strips(len(rows)):
        total[strip, strip.start :].addmm_(rows[strip], rows[strip.start :].T, alpha=sign)


def _divide(rows: Tensor, lower: Tensor) -> None:
    """`rows = rows lower'^-1`."""
    for strip in _strips(len(lower)):
        rows[:, strip].addmm_(rows[:, : strip.start], lower[strip, : strip.start].T, alpha=-1)
        rows[:, strip] = solve_triangular(lower[strip, strip], rows[:, strip].T, upper=False).T


def _forward(border: Border, alpha: int, rows: Tensor, earlier: list[Tensor]) -> Tensor:
    for block, solved in zip(border.blocks, earlier, strict=False):
        rows.addmm_(solved, block[alpha].T, alpha=-1)
    return torch.as_tensor(solve_triangular(border.diagonal[alpha], rows.T, upper=False).T)


def _backward(border: Border, alpha: int, rows: Tensor, earlier: list[Tensor]) -> Tensor:
    """Solves this layer's part, and takes its share out of the `earlier` parts in place."""
    solved: Tensor = solve_triangular(border.diagonal[alpha].T, rows.T, upper=True).T
    for block, part in zip(border.blocks, earlier, strict=False):
        part.addmm_(solved, block[alpha], alpha=-1)
    return solved
