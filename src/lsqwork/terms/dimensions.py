"""The dimensions of vectors and matrices: numeric, symbolic, or not yet inferred."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct


class SymbolicDimension(Struct, frozen=True):
    """The length `sum(names) + offset`, indexed from `first_index`. `0..M` has offset 1 and first index 0."""

    names: tuple[str, ...]  # sorted, so that m + n equals n + m
    offset: int = 0
    first_index: int = 1

    def __str__(self) -> str:
        """Return the spelling in a declaration."""
        return self.format_length() if self.first_index else f"0..{'+'.join(self.names)}"

    def format_length(self) -> str:
        return "+".join(self.names) + (f"{self.offset:+}" if self.offset else "")


class UnknownDimension(Struct, frozen=True):
    """A variable of shape inference, identified by `key`."""

    key: str = ""

    def __str__(self) -> str:
        return f"?{self.key}"


type Dimension = int | SymbolicDimension | UnknownDimension


class Shape(NamedTuple):
    rows: Dimension
    columns: Dimension

    @property
    def axes(self) -> list[Dimension]:
        """The dimensions that take an index: none for a scalar, one for a vector and two for a matrix."""
        return [dimension for dimension in self if dimension != 1]

    @property
    def is_square(self) -> bool:
        return self.rows == self.columns

    def __str__(self) -> str:
        lengths = (d.format_length() if isinstance(d, SymbolicDimension) else str(d) for d in self)
        return "×".join(f"({length})" if "+" in length else length for length in lengths)


def make_dimension(name: str, first_index: int = 1) -> SymbolicDimension:
    """Return the dimension whose indices run from `first_index`, 0 or 1, to the size `name`."""
    return SymbolicDimension((name,), 1 - first_index, first_index)


def add_dimensions(dimensions: Sequence[Dimension]) -> Dimension:
    """Return the total length in normal form. A sum of several is indexed from 1, and is unknown if any one is."""
    if len(dimensions) == 1:
        return dimensions[0]
    if any(isinstance(d, UnknownDimension) for d in dimensions):
        return UnknownDimension(" and ".join(sorted(map(str, dimensions))))
    symbolic = [d for d in dimensions if isinstance(d, SymbolicDimension)]
    offset = sum(d for d in dimensions if isinstance(d, int)) + sum(d.offset for d in symbolic)
    return SymbolicDimension(tuple(sorted(*d.names for d in symbolic)), offset) if symbolic else offset


SCALAR = Shape(1, 1)
DEFAULT_DIMENSION = make_dimension("n")  # of a sum or an identity whose size nothing determines
