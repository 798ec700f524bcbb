"""The coefficients that a student reaches by solving the equations on the sheet, wrong or rounded ones included."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from lsqwork.checker.numeric.fit_quantities import MAX_MANUAL_COEFFICIENTS
from lsqwork.checker.numeric.rounding import are_equal, list_entries
from lsqwork.checker.numeric.value_history import Candidate
from lsqwork.checker.numeric.values import Problem
from lsqwork.numeric import Complex, Undefined, Value
from lsqwork.numeric.conversions import get_midpoint
from lsqwork.terms import Term, depends_on

MAX_SYSTEMS = 10  # that contain one wrong equation
MAX_WRONG_EQUATIONS = 3


class Equation(NamedTuple):
    """`row` holds the multiplier of each coefficient, then the right side."""

    row: tuple[fmpq, ...]
    error_line: int | None = None


class EquationHistory:
    """The linear equations in the coefficients that a sheet has written, the latest first."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.coefficients = problem, problem.quantities.coefficients
        self.equations: list[Equation] = []
        self._pending: list[tuple[Term, int | None]] = []  # recorded, and not yet converted to `equations`
        self._has_inexact_equation = False
        self._solutions: list[tuple[dict[str, Value], int | None]] | None = []

    def extract_rows(self, difference: Term) -> list[tuple[fmpq, ...]]:
        """Return the rows of `difference = 0`, or none if it is not linear in the coefficients."""
        count = len(self.coefficients)
        if count > MAX_MANUAL_COEFFICIENTS or not depends_on(difference, self.coefficients):
            return []

        def evaluate_at(point: Sequence[int]) -> list[Value]:
            return list_entries(
                self.problem.evaluate(difference, {c.name: fmpq(x) for c, x in zip(self.coefficients, point)})
            )

        with suppress(Undefined):
            units = [evaluate_at([j == k for k in range(count)]) for j in range(count)]
            origin, far = evaluate_at([0] * count), evaluate_at([3] * count)
            rows = [(*(unit[k] - base for unit in units), -base) for k, base in enumerate(origin)]
            is_real = not any(isinstance(entry, Complex) for entry in origin)
            if is_real and all(are_equal(3 * sum(row[:-1]) - row[-1], value) for row, value in zip(rows, far)):
                return [tuple(map(get_midpoint, row)) for row in rows]
        return []

    def record(self, difference: Term, error_line: int | None) -> None:
        """Note the equation `difference = 0`."""
        if not depends_on(difference, self.coefficients):
            return
        with suppress(Undefined):
            self._pending.append((difference, error_line))
            self._has_inexact_equation |= not are_equal(self.problem.evaluate(difference), fmpq(0))

    def _add_rows(self, difference: Term, error_line: int | None) -> None:
        """Of a system, only the rows that the fit violates carry the error."""
        true = [get_midpoint(self.problem.evaluate(coefficient)) for coefficient in self.coefficients]
        for row in self.extract_rows(difference)[: 2 * MAX_MANUAL_COEFFICIENTS]:
            if any(row[:-1]):
                is_satisfied = are_equal(sum(a * x for a, x in zip(row, true)), row[-1])
                self.equations.insert(0, Equation(row, None if is_satisfied else error_line))
                self._solutions = None

    def list_candidates(self, term: Term) -> Iterator[Candidate]:
        """Yield the value of `term` at each solution."""
        if not (self._has_inexact_equation and depends_on(term, self.coefficients)):
            return
        while self._pending:
            self._add_rows(*self._pending.pop(0))
        if self._solutions is None:
            self._solutions = list(self._solve_systems())
        for point, error_line in self._solutions:
            with suppress(Undefined):
                yield Candidate(self.problem.evaluate(term, point), error_line)

    def _solve_systems(self) -> Iterator[tuple[dict[str, Value], int | None]]:
        q, count = self.problem.quantities, len(self.coefficients)
        wrong = [equation for equation in self.equations if equation.error_line is not None]
        systems = [list(system) for system in islice(combinations(self.equations, count), 3)]
        if wrong:
            layout = q.default_layout
            normal = q.build_penalised_gram(layout) * q.build_vector(q.coefficients, layout) - q.build_moments(layout)
            pool = list(dict.fromkeys([*self.equations[: 2 * count + 2], *map(Equation, self.extract_rows(normal))]))
            for equation in dict.fromkeys([*wrong[: MAX_WRONG_EQUATIONS - 1], wrong[-1]]):
                others = combinations([other for other in pool if other != equation], count - 1)
                systems += [[equation, *rest] for rest in islice(others, MAX_SYSTEMS * (count - 1) or 1)]
        solutions: dict[tuple[fmpq, ...], int | None] = {}
        for system in systems:
            with suppress(ZeroDivisionError):
                solution = fmpq_mat([list(e.row[:-1]) for e in system]).solve(fmpq_mat([[e.row[-1]] for e in system]))
                error_lines = [e.error_line for e in system if e.error_line is not None]
                solutions.setdefault(tuple(solution.entries()), min(error_lines, default=None))
        for solution, error_line in solutions.items():
            yield {c.name: x for c, x in zip(self.coefficients, solution)}, error_line
