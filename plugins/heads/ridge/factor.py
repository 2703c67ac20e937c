"""Cholesky factors of everyone's Gram matrix plus alpha, for shared layers bordered by each candidate.

When a layer joins the shared ones, each candidate gains one block and keeps the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from .problem import cholesky


@dataclass
class Border:
    """One layer's block row of the factor. Every tensor is `[alpha, width, width]`."""

    x: Tensor
    remainder: Tensor
    """The layer's own Gram matrix plus alpha, less what the shared layers explain."""
    blocks: list[Tensor] = field(default_factory=list)
    diagonal: Tensor | None = None


class BorderedFactor:
    def __init__(self, layer: Callable[[int], Tensor], alphas: Tensor) -> None:
        self._layer, self._alphas = layer, alphas
        self._borders: dict[int, Border] = {}
        self._shared: list[int] = []
        self._candidates: list[int] = []

    def prepare(self, shared: Sequence[int], candidates: Sequence[int]) -> None:
        if list(shared[: len(self._shared)]) != self._shared:
            self._borders, self._shared = {}, []
        for layer in shared[len(self._shared) :]:
            self._bring_up_to_date(layer)
            self._shared.append(layer)
        for layer in candidates:
            self._bring_up_to_date(layer)
        self._candidates = list(candidates)

    def _bring_up_to_date(self, layer: int) -> None:
        if layer not in self._borders:
            x = self._layer(layer)
            gram = _gram(x).repeat(len(self._alphas), 1, 1)
            gram.diagonal(dim1=1, dim2=2).add_(self._alphas[:, None])
            self._borders[layer] = Border(x, gram)
        border = self._borders[layer]
        for joined in self._shared[len(border.blocks) :]:
            above = self._borders[joined]
            assert above.diagonal is not None
            block = (border.x.T @ above.x).repeat(len(self._alphas), 1, 1)
            for ours, theirs in zip(border.blocks, above.blocks, strict=True):
                block.baddbmm_(ours, theirs.mT, alpha=-1)
            block = solve_triangular(above.diagonal, block.mT, upper=False).mT
            border.remainder -= _gram(block.mT)
            border.blocks.append(block)
            border.diagonal = None
        if border.diagonal is None:
            border.diagonal = cholesky(border.remainder)

    def solve(self, vectors: Tensor) -> Tensor:
        """`(Gram + alpha)^-1 vectors`, which are `[alpha, candidate, fold, layer, width]` for the first alphas."""
        count, width = len(vectors), vectors.shape[-1]
        shared = [self._borders[layer] for layer in self._shared]
        parts = [vectors[:, :, :, at].reshape(count, -1, width).clone() for at in range(len(shared))]
        for at, border in enumerate(shared):
            parts[at] = _forward(border, parts[at], parts)
        solved = torch.empty_like(vectors)
        folds = vectors.shape[2]
        for at, layer in enumerate(self._candidates):
            border, own = self._borders[layer], [part[:, at * folds : (at + 1) * folds] for part in parts]
            solved[:, at, :, -1] = _backward(border, _forward(border, vectors[:, at, :, -1].clone(), own), own)
        for at, border in reversed(list(enumerate(shared))):
            solved[:, :, :, at] = _backward(border, parts[at], parts).unflatten(1, (-1, folds))
        return solved


def _gram(x: Tensor) -> Tensor:
    """`x'x`. torch has no symmetric product, so leave out one quarter and mirror it."""
    half = x.shape[-1] // 2
    gram = x.new_empty(*x.shape[:-2], x.shape[-1], x.shape[-1])
    gram[..., :half] = x.mT @ x[..., :half]
    gram[..., half:, half:] = x[..., half:].mT @ x[..., half:]
    gram[..., :half, half:] = gram[..., half:, :half].mT
    return gram


def _forward(border: Border, rows: Tensor, earlier: list[Tensor]) -> Tensor:
    assert border.diagonal is not None
    for block, solved in zip(border.blocks, earlier, strict=False):
        rows -= solved @ block[: len(rows)].mT
    return torch.as_tensor(solve_triangular(border.diagonal[: len(rows)], rows.mT, upper=False).mT)


def _backward(border: Border, rows: Tensor, earlier: list[Tensor]) -> Tensor:
    """Solves this layer's part, and takes its share out of the `earlier` parts in place."""
    assert border.diagonal is not None
    solved: Tensor = solve_triangular(border.diagonal[: len(rows)].mT, rows.mT, upper=True).mT
    for block, part in zip(border.blocks, earlier, strict=False):
        part -= solved @ block[: len(rows)]
    return solved
