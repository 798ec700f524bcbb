"""Least squares subject to Cx = d, solved by its KKT system."""

from functools import cached_property

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.numeric import Value, linalg
from lsqwork.numeric.conversions import RELATIVE_TOLERANCE
from lsqwork.numeric.scalars import squared_modulus


class ConstrainedSystem(Struct, frozen=True, eq=False, dict=True):
    """Minimise ‖Ax − b‖² subject to Cx = d. The Lagrangian is ‖Ax − b‖² + Re z†(Cx − d)."""

    objective: LinearSystem
    constraints: LinearSystem

    @classmethod
    def create(cls, objective: LinearSystem, c: Value, d: Value) -> ConstrainedSystem:
        """Raises InputError if `c` or `d` has the wrong shape, or if no x satisfies the constraints."""
        size = objective.a.shape[1]
        c = c.T if c.shape == (size, 1) and d.size == 1 else c  # one constraint, typed as a flat list
        if c.shape[1] != size or d.shape != (len(c), 1):
            shapes = ["×".join(map(str, side.shape)) for side in (c, d)]
            raise InputError("fitting.constraint-shape", c=shapes[0], d=shapes[1], columns=size)
        system = cls(objective, LinearSystem(c, d))
        if contradictions := set(system.redundant_rows) - system._find_dependent_rows(*system.constraints.sides):
            row = min(contradictions)
            raise InputError(f"fitting.inconsistent{'-first' * (row == 0)}", row=row + 1)
        return system

    def _find_dependent_rows(self, *blocks: Value) -> set[int]:
        columns = np.hstack(blocks).T
        return set(LinearSystem(columns, linalg.zeros(len(columns), 1), not self.exact).null_vectors)

    @cached_property
    def redundant_rows(self) -> list[int]:
        """The indices of the constraints that follow from those before them."""
        return sorted(self._find_dependent_rows(self.constraints.sides[0]))

    @property
    def independent_rows(self) -> list[int]:
        return [i for i in range(len(self.constraints.a)) if i not in self.redundant_rows]

    @property
    def exact(self) -> bool:
        return self.objective.exact and self.constraints.exact

    @property
    def is_complex(self) -> bool:
        return self.objective.is_complex or self.constraints.is_complex

    @property
    def rank(self) -> int:
        return self.objective.rank

    @cached_property
    def kkt(self) -> LinearSystem:
        """[2A†A C†; C 0] [x; z] = [2A†b; d], without the redundant constraints."""
        gram, right = self.objective.normal_equations
        c, d = (side[self.independent_rows] for side in self.constraints.sides)
        matrix = np.block([[gram * 2, linalg.as_2d_array(linalg.adjoint(c))], [c, linalg.zeros(len(c), len(c))]])
        return LinearSystem(matrix, np.vstack([right * 2, d]), not self.exact)

    @property
    def solution(self) -> Value:
        """The minimiser, or the one of minimum norm if there are several."""
        return self.kkt.solution[: self.objective.a.shape[1]]

    @property
    def multipliers(self) -> Value:
        """One for each constraint. That of a redundant constraint is 0."""
        values = linalg.zeros(len(self.constraints.a), 1)
        values[self.independent_rows] = self.kkt.solution[len(self.solution) :]
        return values

    @property
    def null_vectors(self) -> dict[int, Value]:
        """The solutions of Ax = 0 and Cx = 0."""
        return {j: vector[: len(self.solution)] for j, vector in self.kkt.null_vectors.items()}

    @cached_property
    def residual(self) -> Value:
        a, b = self.objective.sides
        residual = b - a @ self.solution
        threshold = 0 if self.exact else RELATIVE_TOLERANCE**2 * sum(map(squared_modulus, b.flat))
        return linalg.map_entries(lambda e: e if squared_modulus(e) >= threshold else e * 0, residual)

    @property
    def projection(self) -> Value:
        """Ax, the nearest point to b that the constraints allow."""
        return self.objective.sides[1] - self.residual

    @property
    def rss(self) -> fmpq:
        return sum(map(squared_modulus, self.residual.flat))
