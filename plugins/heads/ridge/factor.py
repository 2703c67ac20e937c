"""Cholesky factors L L' = X'X + alpha I, for several alphas and for sets of layers that differ only in their last.

X holds the features of all units: some shared layers side by side, and then one candidate layer. L is lower
triangular, with one block row for each layer. A block row depends only on the rows above it, so the shared layers'
rows serve every candidate, and a candidate adds only the last row, which borders them. When a layer joins the shared
ones, each candidate's row gains one block and keeps the others.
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
class BlockRow:
    """One layer's block row of L. All its matrices but `x` are `[alpha, feature, feature]`, and change in place.

    Attributes:
        x: The layer's features, `[unit, feature]`.
        schur: The Schur complement, which is x'x + alpha I less B B' for each B in `blocks`. Only its upper half is
            kept up to date.
        diagonal: The block on the diagonal of L, which is the Cholesky factor of `schur`.
        blocks: The blocks to the left of the diagonal, one for each shared layer that comes before this layer.
    """

    x: Tensor
    schur: Tensor
    diagonal: Tensor
    blocks: list[Tensor] = field(default_factory=list)


class BorderedFactor:
    """Keeps the block rows from one step of a search for layers to the next. Call `prepare`, and then `solve`."""

    def __init__(self, alphas: Tensor) -> None:
        self._alphas = alphas
        self._rows: dict[int, BlockRow] = {}
        self._shared: list[int] = []
        self._candidates: list[int] = []

    def prepare(self, shared: Sequence[int], candidates: Sequence[int], features: Mapping[int, Tensor]) -> None:
        """Factor the shared layers with each candidate. Earlier work is reused if `shared` extends the previous one."""
        update_row = partial(self._update_row, features)
        if list(shared[: len(self._shared)]) != self._shared:
            self._rows, self._shared = {}, []
        for layer in shared[len(self._shared) :]:
            update_row(layer)
            self._shared.append(layer)
        # A layer that is a candidate twice is updated once, since two threads must not write to the same row.
        list(in_streams(update_row, list(dict.fromkeys(candidates)), self._alphas.device))
        self._candidates = list(candidates)

    def _update_row(self, features: Mapping[int, Tensor], layer: int) -> None:
        """Make a layer's row if it is new, give it a block for each shared layer that it lacks, and factor the rest."""
        row = self._rows.get(layer)
        if row is None:
            x = features[layer]
            gram = x.new_zeros(x.shape[1], x.shape[1])
            _add_upper_gram(gram, x.T, 1)
            schur = gram.repeat(len(self._alphas), 1, 1)
            schur.diagonal(dim1=1, dim2=2).add_(self._alphas[:, None])
            row = self._rows[layer] = BlockRow(x, schur, torch.empty_like(schur).mT)
        elif len(row.blocks) == len(self._shared):
            return
        for shared_layer in self._shared[len(row.blocks) :]:
            # With i for this row and j for the one above, L[i, j] = (x_i' x_j - sum_k L[i, k] L[j, k]') L[j, j]'^-1.
            above = self._rows[shared_layer]
            new_block = (row.x.T @ above.x).repeat(len(self._alphas), 1, 1)
            for alpha_index, block in enumerate(new_block):
                for left, left_above in zip(row.blocks, above.blocks, strict=True):
                    block.addmm_(left[alpha_index], left_above[alpha_index].T, alpha=-1)
                _divide_by_transpose(block, above.diagonal[alpha_index])
                _add_upper_gram(row.schur[alpha_index], block, -1)
            row.blocks.append(new_block)
        cholesky_in_place(row.diagonal.copy_(row.schur.mT))

    def solve(self, vectors: Tensor) -> Tensor:
        """Return (X'X + alpha I)^-1 times each of the vectors `[alpha, candidate, fold, layer, feature]`.

        The layers are the shared ones and then the candidate. Vectors may be given for only the first few alphas.
        """
        solved = torch.empty_like(vectors)
        list(in_streams(partial(self._solve_alpha, vectors, solved), range(len(vectors)), vectors.device))
        return solved

    def _solve_alpha(self, vectors: Tensor, solved: Tensor, alpha_index: int) -> None:
        """Fill one alpha's part of `solved`, by forward substitution down the block rows and then back up them."""
        vectors, solved, folds = vectors[alpha_index], solved[alpha_index], vectors.shape[2]
        shared_rows = [self._rows[layer] for layer in self._shared]
        # A shared layer's part of every vector is `[candidate * fold, feature]`, so that one product serves them all.
        parts = [vectors[:, :, position].flatten(0, 1).clone() for position in range(len(shared_rows))]
        for position, row in enumerate(shared_rows):
            parts[position] = _forward(row, alpha_index, parts[position], parts)
        for candidate, layer in enumerate(self._candidates):
            earlier = [part[candidate * folds : (candidate + 1) * folds] for part in parts]
            last_part = _forward(self._rows[layer], alpha_index, vectors[candidate, :, -1].clone(), earlier)
            solved[candidate, :, -1] = _backward(self._rows[layer], alpha_index, last_part, earlier)
        for position, row in reversed(list(enumerate(shared_rows))):
            solved[:, :, position] = _backward(row, alpha_index, parts[position], parts).unflatten(0, (-1, folds))


def _strips(width: int) -> list[slice]:
    return [slice(start, start + STRIP) for start in range(0, width, STRIP)]


def _add_upper_gram(total: Tensor, matrix: Tensor, sign: int) -> None:
    """Add sign * matrix matrix' to `total` in place. Only the entries on and above the diagonal are sure to be set."""
    for strip in _strips(len(matrix)):
        total[strip, strip.start :].addmm_(matrix[strip], matrix[strip.start :].T, alpha=sign)


def _divide_by_transpose(matrix: Tensor, lower: Tensor) -> None:
    """Multiply `matrix` in place, from the right, by the inverse of the transpose of the triangular matrix `lower`."""
    for strip in _strips(len(lower)):
        matrix[:, strip].addmm_(matrix[:, : strip.start], lower[strip, : strip.start].T, alpha=-1)
        matrix[:, strip] = solve_triangular(lower[strip, strip], matrix[:, strip].T, upper=False).T


def _forward(row: BlockRow, alpha_index: int, part: Tensor, earlier: list[Tensor]) -> Tensor:
    """Solve one block row of L z = b, and return this layer's part of z.

    `part` is this layer's part of b, `[vector, feature]`, and is overwritten. `earlier` holds z for the rows above.
    """
    for block, earlier_part in zip(row.blocks, earlier, strict=False):
        part.addmm_(earlier_part, block[alpha_index].T, alpha=-1)
    return torch.as_tensor(solve_triangular(row.diagonal[alpha_index], part.T, upper=False).T)


def _backward(row: BlockRow, alpha_index: int, part: Tensor, earlier: list[Tensor]) -> Tensor:
    """Return this layer's part of w in L'w = z, and subtract its terms, in place, from the `earlier` parts of z."""
    solved: Tensor = solve_triangular(row.diagonal[alpha_index].T, part.T, upper=True).T
    for block, earlier_part in zip(row.blocks, earlier, strict=False):
        earlier_part.addmm_(solved, block[alpha_index], alpha=-1)
    return solved
