"""A block of rows of a design, stored by column."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork.fitting.column_evaluation import make_constant, multiply_columns, to_rationals
from lsqwork.fitting.exact_products import compute_inner_products
from lsqwork.fitting.gram import Gram
from lsqwork.tables import RationalColumn


class Observation(NamedTuple):
    x: list[fmpq]  # the row of the design matrix
    y: fmpq
    weight: fmpq


class Rows(Struct, frozen=True):
    indices: Any  # an array: the zero-based position of each row among the fitted rows
    x: list[RationalColumn]
    y: RationalColumn
    weights: RationalColumn | None
    inputs: Mapping[str, RationalColumn]  # the numeric columns, before any transformation
    exact: bool

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, selector: Any) -> Rows:
        weights = None if self.weights is None else self.weights[selector]
        x, inputs = [column[selector] for column in self.x], {k: v[selector] for k, v in self.inputs.items()}
        return Rows(self.indices[selector], x, self.y[selector], weights, inputs, self.exact)

    def compute_gram(self) -> Gram:
        columns = [make_constant(1, len(self)), *self.x, self.y]
        weighted = columns if self.weights is None else [multiply_columns(self.weights, column) for column in columns]
        return Gram(compute_inner_products(weighted, columns), len(self))

    def to_observations(self) -> list[Observation]:
        weights = [fmpq(1)] * len(self) if self.weights is None else to_rationals(self.weights)
        return list(map(Observation, map(list, zip(*map(to_rationals, self.x))), to_rationals(self.y), weights))

    def to_floats(self) -> tuple[Any, Any, Any]:
        """Return X, y and the weights as arrays of floats."""
        weights = np.ones(len(self)) if self.weights is None else self.weights.to_floats()
        return np.column_stack([column.to_floats() for column in self.x]), self.y.to_floats(), weights
