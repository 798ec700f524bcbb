"""Solve the normal equations step by step, by inversion or elimination, including singular systems."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from flint import fmpq
from msgspec import Struct

from lsqwork.document import Block, Inline, ItemList, Row
from lsqwork.numeric import Value, linalg
from lsqwork.numeric.linalg import as_2d_array
from lsqwork.numeric.scalars import is_nonzero, real, reciprocal
from lsqwork.quantities import QUANTITIES
from lsqwork.solutions import number_format
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.display_precision import MAX_LINE_WIDTH, flatten_products
from lsqwork.solutions.fitted_equation import build_linear_combination
from lsqwork.terms import DOTS, ONE, ZERO, Adjoint, Call, Inverse, Mul, Relation, Symbol, Term, make_sum, substitute

MAX_STEPWISE_SIZE = 6  # unknowns; above this, steps are omitted
MAX_INVERSE_SIZE = 12


class WorkedEquations(Struct):
    """The system G ŵ = c, its solution, and the displayed rows of X and y."""

    builder: SolutionBuilder
    x: Value
    y: Value
    matrix: Value
    right: Value
    solution: Value
    null_vectors: Mapping[int, Value]
    column_names: Sequence[Term]
    first_subscript: int = 1
    quantity_key: str = "coefficients"  # the solution's entry in QUANTITIES
    substitutions: dict[Term, Term] = {}  # such as Xᵀ to X† or to XᵀW
    unknown_symbols: Sequence[Term] = ()  # if they are not the entries of ŵ

    @property
    def size(self) -> int:
        return len(self.matrix)

    def parse_term(self, text: str | Term) -> Term:
        return flatten_products(substitute(self.builder(text), self.substitutions))

    @property
    def unknowns(self) -> list[Term]:
        return [*self.unknown_symbols] or [Symbol(f"w_hat_{j + self.first_subscript}") for j in range(self.size)]

    @property
    def left(self) -> Term:
        """The term for G in the solution's formula."""
        formula = self.parse_term(QUANTITIES[self.quantity_key].formula)
        return next(part.body for part in formula.walk() if isinstance(part, Inverse))

    def build_products(self, gram: Value = None) -> list[Block]:
        """Return XᵀX and Xᵀy. For a penalised fit, `gram` is XᵀX, and G follows."""
        builder, xtx, xty = self.builder, self.parse_term("X^T X"), self.parse_term("X^T y")
        builder.bind(Adjoint(builder("X")) if builder("X^T") not in xtx.walk() else "X^T", self.adjoint)
        rows = [
            builder.build_line(xtx, xtx, self.matrix if gram is None else gram),
            builder.build_line(xty, xty, self.right),
        ]
        if gram is not None:
            rows.append(builder.build_line(self.left, self.left, self.matrix))
        equation = Relation(flatten_products(self.left * builder("w_hat")), "=", xty)
        return [build_paragraph(translate("matrix.products", equation=equation)), build_chain(*rows)]

    @property
    def adjoint(self) -> Value:
        return as_2d_array(linalg.adjoint(self.x)) if self.builder.shows_all_rows else self.x.T

    def solve_by_inverse(self) -> list[Block]:
        builder, inverse = self.builder, Inverse(self.left)
        if self.size == 1:
            quotient = self.parse_term("X^T y") / self.left
            line = self._build_solution_line(quotient, quotient)
            return build_section(
                "inverse",
                [build_paragraph(translate("matrix.one-unknown")), build_chain(line)],
                translate("title.division"),
            )
        steps: list[list[Row]] = []
        if self.size == 2:
            steps += self._invert_two_by_two(inverse)
        elif self.size <= MAX_INVERSE_SIZE:
            steps.append(builder.build_value_line(inverse, as_2d_array(linalg.inverse(self.matrix))))
        quantity = QUANTITIES[self.quantity_key]
        steps.append(
            self._build_solution_line(self.parse_term(quantity.formula), Mul((inverse, self.parse_term("X^T y"))))
        )
        return build_section(
            "inverse", [build_paragraph(translate("matrix.inverse", matrix=self.left)), build_chain(*steps)]
        )

    def _build_solution_line(self, formula: Term, grouped: Term) -> list[Row]:
        """Return the line for ŵ, substituting into the already computed factors of `grouped`."""
        return self.builder.build_line("w_hat", formula, self.solution, QUANTITIES[self.quantity_key].name, grouped)

    def _invert_two_by_two(self, inverse: Inverse) -> list[list[Row]]:
        builder, ((a, b), (c, d)) = self.builder, self.matrix
        entries = [Symbol(f"entry_{k}") for k in range(5)]
        builder.bindings.update(zip(entries, (a, b, c, d, np.array([[d, -b], [-c, a]], dtype=object))))
        det = Call("det", self.left)
        crossed = entries[0] * entries[3] - entries[1] * entries[2]
        return [
            builder.build_line(det, det, real(a * d - b * c), translate("matrix.determinant"), crossed),
            builder.build_line(
                inverse,
                inverse,
                as_2d_array(linalg.inverse(self.matrix)),
                translate("matrix.adjugate"),
                (ONE / det) * entries[4],
            ),
        ]

    def build_scalar_equations(self) -> list[Block]:
        """Return one equation per row, if all are short and exact."""
        entries = [[number_format.format_exact(value) for value in row] for row in np.hstack([self.matrix, self.right])]
        if self.size > MAX_STEPWISE_SIZE or not all(map(all, entries)):
            return []
        terms = [[entry.term for entry in row if entry] for row in entries]
        rows = [Row(build_linear_combination(row[:-1], self.unknowns), "=", row[-1]) for row in terms]
        is_narrow = all(
            number_format.estimate_width(row.left or ZERO) + number_format.estimate_width(row.right) < MAX_LINE_WIDTH
            for row in rows
        )
        return [build_chain(rows)] if is_narrow else []

    def compute_elimination_stages(self) -> list[Value]:
        """[G c] before elimination and after each pivot. G is semidefinite, so no rows are exchanged."""
        stages = [np.hstack([self.matrix, self.right])]
        for j in range(self.size):
            rows = stages[-1].copy()
            if j in self.null_vectors:
                rows[j] = fmpq(0)
            else:
                rows[j + 1 :] -= rows[j + 1 :, [j]] * (rows[j] * reciprocal(rows[j, j]))
            stages.append(rows)
        return stages

    def solve_by_elimination(self, introduction: Inline | None = None) -> list[Block]:
        builder = self.builder
        if self.size > MAX_STEPWISE_SIZE:
            return build_section(
                "elimination", [build_paragraph(translate("elimination.long", count=self.size)), self.build_solution()]
            )
        stages, names = self.compute_elimination_stages(), [Symbol(f"R_{i + 1}") for i in range(self.size)]
        rows = [builder.build_value_line(name, row[None]) for name, row in zip(names, stages[0])]
        blocks: list[Block] = [
            build_paragraph(introduction or translate("elimination.rows")),
            *self.build_scalar_equations(),
            build_chain(*rows),
        ]
        for j, (before, after) in enumerate(pairwise(stages)):
            steps = []
            for i in range(j + 1, self.size):
                if j not in self.null_vectors and is_nonzero(before[i, j]):
                    factor = Symbol(f"ell_{i + 1}{j + 1}")
                    builder.bindings.update({_ENTRY: before[i, j], _PIVOT: before[j, j]})
                    steps.append(
                        builder.build_line(
                            factor,
                            factor,
                            before[i, j] * reciprocal(before[j, j]),
                            translate("elimination.multiplier"),
                            _ENTRY / _PIVOT,
                        )
                    )
                    change = names[i] - factor * names[j]
                    steps.append(
                        builder.build_line(change, change, after[i][None], translate("elimination.new", row=names[i]))
                    )
                    del builder.bindings[change]
                    builder.bind(names[i], after[i][None])
            if steps:
                blocks += [
                    build_paragraph(translate("elimination.clear", unknown=self.unknowns[j], row=names[j])),
                    build_chain(*steps),
                ]
        if self.null_vectors:
            free = [self.unknowns[j] for j in self.null_vectors]
            return build_section(
                "elimination",
                [*blocks, build_paragraph(translate("elimination.free", unknowns=free)), self.build_solution()],
            )
        return build_section(
            "elimination",
            [*blocks, build_paragraph(translate("elimination.back")), self.build_back_substitution(stages[-1])],
        )

    def build_solution(self) -> Block:
        name = QUANTITIES["least_norm_coefficients" if self.null_vectors else self.quantity_key].name
        return build_chain(self.builder.build_value_line("w_hat", self.solution, name))

    def build_back_substitution(self, triangle: Value) -> Block:
        """Back substitution in the augmented triangular matrix."""
        builder, steps = self.builder, []
        for i in reversed(range(self.size)):
            entries = [Symbol(f"entry_{j}") for j in range(self.size + 1)]
            builder.bindings.update(zip(entries, triangle[i]))
            later = [-(entries[j] * self.unknowns[j]) for j in range(i + 1, self.size)]
            unknown = self.unknowns[i]
            steps.append(
                builder.build_line(
                    unknown,
                    unknown,
                    self.solution[i, 0],
                    translate("elimination.row", row=i + 1),
                    make_sum([entries[-1], *later]) / entries[i],
                )
            )
        builder.bind("w_hat", self.solution)
        return build_chain(*steps)

    def build_solution_family(self) -> list[Block]:
        """Return the column dependencies and the general solution of a singular system."""
        builder = self.builder
        if not self.null_vectors:
            return []
        dependences: list[Inline] = []
        for j, null in list(self.null_vectors.items())[:MAX_INVERSE_SIZE]:
            weights = [number_format.format_value(-value, builder.digits + 2) for value in null[:j, 0]]
            right = build_linear_combination([weight.term for weight in weights], self.column_names)
            exact = all(weight.exact for weight in weights)
            if number_format.estimate_width(right) < 2 * MAX_LINE_WIDTH:
                dependences.append(Relation(self.column_names[j], "=" if exact else "≈", right))
            else:
                dependences.append(translate("singular.combination", name=self.column_names[j]))
        count = len(self.null_vectors)
        constants, vectors = ([Symbol(f"{letter}_{k + 1}") for k in range(count)] for letter in "cz")
        free = [c * z for c, z in zip(constants, vectors)]
        general = make_sum([builder("w_hat"), *(free if count <= 3 else [free[0], DOTS, free[-1]])])
        nulls = [
            builder.build_value_line(z, null)
            for z, null in list(zip(vectors, self.null_vectors.values()))[:MAX_STEPWISE_SIZE]
        ]
        named = [self.column_names[j] for j in self.null_vectors][:MAX_INVERSE_SIZE] + [DOTS] * (
            count > MAX_INVERSE_SIZE
        )
        return build_section(
            "singular",
            [
                build_paragraph(translate("singular.rank", count=self.size, rank=self.size - count, names=named)),
                ItemList(tuple(dependences)),
                build_paragraph(
                    translate("singular.family", c=Symbol("c_k"), w=builder("w_hat")),
                    translate("singular.first", count=MAX_STEPWISE_SIZE) if count > MAX_STEPWISE_SIZE else None,
                ),
                build_chain([Row(builder("w"), "=", general)], *nulls),
            ],
        )


_ENTRY, _PIVOT = Symbol("entry_top"), Symbol("entry_pivot")
