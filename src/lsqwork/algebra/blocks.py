"""Constant matrices as factors of words: ones, unit vectors, and the embeddings that position blocks.

A partition of a dimension has one embedding Jₖ per part: the columns of the identity that belong to that part. A block
matrix is Σ Jᵣ Aᵣₖ Jₖᵀ, and block arithmetic follows from the rewrite rules JᵣᵀJₖ = δᵣₖ I and Σ JₖJₖᵀ = I.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations

import sympy as sp

from lsqwork.algebra.atoms import Delta, Expr
from lsqwork.algebra.inverses import InverseAlgebra
from lsqwork.algebra.noncommutative import MatrixFactor, get_sympy_bounds, size_to_sympy
from lsqwork.terms import Dimension, Shape, add_dimensions

type Partition = tuple[Dimension, ...]


class BlockAlgebra(InverseAlgebra):
    """A word algebra with ones, unit vectors and block matrices."""

    def __init__(self) -> None:
        super().__init__()
        self.unit_vectors: dict[MatrixFactor, Expr] = {}  # the index of the nonzero entry
        self.partitions: dict[MatrixFactor, Partition] = {}  # by embedding

    def make_ones(self, size: Dimension) -> Expr:
        """Return the column of `size` ones."""
        if size == 1:
            return sp.S.One
        ones = _make_constant("1", size)
        self.add_rule((ones.T, ones), size_to_sympy(size))
        return self.factor_to_expr(ones)

    def make_unit_vector(self, index: Expr, size: Dimension) -> MatrixFactor:
        """Return the column whose entry at `index` is 1. Its name hides `index`, which therefore must not be bound."""
        unit = _make_constant(f"[{index}]", size)
        if unit not in self.unit_vectors:
            self.unit_vectors[unit] = index
            row = unit.T
            self.add_rule((row, _make_constant("1", size)), sp.S.One)
            for other, other_index in self.unit_vectors.items():
                if other.shape == unit.shape:
                    self.add_rule((row, other), Delta(other_index, index, *get_sympy_bounds(size)))
        return unit

    def make_embeddings(self, sizes: Partition) -> list[Expr]:
        """Return the embedding of each part of the partition `sizes`."""
        if len(sizes) == 1:
            return [sp.S.One]
        total = add_dimensions(sizes)
        if set(sizes) == {1}:
            embeddings = [self.make_unit_vector(sp.Integer(k + 1), total) for k in range(len(sizes))]
        else:
            label = ",".join(map(str, sizes))
            embeddings = [_make_constant(f"[{k} of {label}]", total, size) for k, size in enumerate(sizes)]
        if embeddings[0] not in self.partitions:
            self.partitions |= dict.fromkeys(embeddings, sizes)
            self._add_embedding_rules(embeddings)
        return [self.factor_to_expr(embedding) for embedding in embeddings]

    def _add_embedding_rules(self, embeddings: list[MatrixFactor]) -> None:
        for first, second in combinations(embeddings, 2):
            self.add_rule((first.T, second), sp.S.Zero)
        for embedding in embeddings:
            total, size = embedding.shape
            self.add_rule((embedding.T, embedding), sp.S.One)
            self.add_rule((embedding.T, _make_constant("1", total)), self.make_ones(size))
        # A rule for a column times a row would seldom match, because 1×1 subwords are extracted first.
        *others, widest = ((e, e.T) for e in sorted(embeddings, key=lambda e: e.shape.columns != 1))
        self.add_rule(widest, 1 - sp.Add(*map(self.word_to_expr, others)))

    def join_blocks(self, blocks: Sequence[Sequence[Expr]], heights: Partition, widths: Partition) -> Expr:
        """Return the matrix with the rows of `blocks`."""
        lefts = self.make_embeddings(heights)
        rights = [self.transpose(embedding) for embedding in self.make_embeddings(widths)]
        products = (self.multiply(left, b, right) for left, row in zip(lefts, blocks) for b, right in zip(row, rights))
        return sp.Add(*products)

    def get_blocks(self, matrix: Expr, heights: Partition, widths: Partition) -> list[list[Expr]]:
        """Return the rows of blocks of `matrix`. The inverse of `join_blocks`."""
        lefts = [self.transpose(embedding) for embedding in self.make_embeddings(heights)]
        return [[self.multiply(left, matrix, right) for right in self.make_embeddings(widths)] for left in lefts]

    def split_blocks(self, matrix: Expr) -> list[tuple[Expr, bool]]:
        """Return each block of `matrix` and whether it is a scalar, or an empty list if `matrix` is not partitioned."""
        if not (words := [word for word in self.get_coefficients(matrix) if word]):
            return []
        heights = self.find_partition(word[0] for word in words)
        widths = self.find_partition(word[-1].T for word in words)
        if len(heights) == len(widths) == 1:
            return []
        rows = zip(self.get_blocks(matrix, heights, widths), heights)
        return [(block, height == width == 1) for row, height in rows for block, width in zip(row, widths)]

    def find_partition(self, factors: Iterable[MatrixFactor]) -> Partition:
        """Return the partition of which all `factors` are embeddings, or else their row count as the only part."""
        first, *others = factors
        sizes = self.partitions.get(first)
        return sizes if sizes and all(self.partitions.get(f) == sizes for f in others) else (first.shape.rows,)


def _make_constant(name: str, rows: Dimension, columns: Dimension = 1) -> MatrixFactor:
    return MatrixFactor(name, Shape(rows, columns), frozenset())
