"""The worked solution of Ax = b, and the projection onto the column space."""

import numpy as np
from flint import fmpq

from lsqwork.document import Block, Document, Figure, Row
from lsqwork.fitting import cross_check
from lsqwork.fitting.constrained import ConstrainedSystem
from lsqwork.fitting.linear_system import LinearSystem
from lsqwork.numeric import Value, linalg
from lsqwork.numeric.conversions import to_float
from lsqwork.options import Options
from lsqwork.quantities import MATRIX, QUANTITIES
from lsqwork.solutions import figures, statistics
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.constrained import build_constrained_blocks
from lsqwork.solutions.factorisations import solve_by_method
from lsqwork.solutions.normal_equations import MAX_STEPWISE_SIZE, WorkedEquations
from lsqwork.solutions.symbol_renaming import rename_symbols
from lsqwork.terms import Adjoint, Symbol, Term


def build_projection(
    equations: WorkedEquations, fitted: Value, residual: Value, rss: fmpq, with_matrix: bool = False
) -> list[Block]:
    """Return p, e and the orthogonality check. `with_matrix` adds P for small systems."""
    builder, orthogonal = equations.builder, equations.parse_term("X^T e")
    lines: list[list[Row]] = []
    if with_matrix and builder.n <= MAX_STEPWISE_SIZE and not equations.null_vectors:
        quantity = QUANTITIES["projection_matrix"]
        value = equations.x @ linalg.as_2d_array(linalg.pseudo_inverse(equations.x))
        lines.append(builder.build_line(quantity.symbol, equations.parse_term(quantity.formula), value, quantity.name))
    lines += [builder.build_quantity("projection", fitted), builder.build_quantity("residuals", residual)]
    checks = [
        builder.build_line(orthogonal, orthogonal, linalg.zeros(equations.size, 1)),
        builder.build_value_line("||e||^2", rss, QUANTITIES["rss"].name),
    ]
    introduction = translate("projection.intro", p=builder("y_hat"), b=builder("y"), A=builder("X"))
    return build_section(
        "projection",
        [
            build_paragraph(introduction),
            build_chain(*lines),
            build_paragraph(translate("projection.orthogonal", A=builder("X"))),
            build_chain(*checks),
        ],
    )


def build_system_document(system: LinearSystem | ConstrainedSystem, method: str | None, options: Options) -> Document:
    """Return the worked solution of `system`, by `method` if it applies and otherwise by the default one."""
    is_constrained = isinstance(system, ConstrainedSystem)
    objective = system.objective if isinstance(system, ConstrainedSystem) else system
    builder = SolutionBuilder(MATRIX, options, len(objective.a))
    (rows, size), rank = objective.a.shape, objective.rank
    substitutions: dict[Term, Term] = {builder("X^T"): Adjoint(builder("X"))} if system.is_complex else {}
    names = [Symbol(f"a_{j + 1}") for j in range(size)]
    solved = (*objective.normal_equations, objective.solution, objective.null_vectors)
    a, b = (builder.build_elided_matrix(side[builder.row_indices]) for side in objective.sides)
    equations = WorkedEquations(builder, a, b, *solved, names, substitutions=substitutions)
    suitable = ["elimination"] if is_constrained else _get_suitable_methods(objective)
    selected = method if method in suitable else suitable[0]
    aim = translate(
        "system.aim", rows=rows, columns=size, rank=rank, A=builder("X"), loss=builder("||X w - y||^2"), x=builder("w")
    )
    notes = [
        translate("system.columns", a=Symbol("a_j"), A=builder("X")) if rank < size and not is_constrained else None,
        translate("system.complex", adjoint=Adjoint(builder("X"))) if system.is_complex else None,
        translate("model.unsuited", method=method) if method not in (None, selected) else None,
    ]
    data = build_chain(builder.build_value_line("X", a), builder.build_value_line("y", b))
    blocks = build_section("system", [build_paragraph(aim, *notes), data])
    if isinstance(system, ConstrainedSystem):
        blocks += build_constrained_blocks(system, builder)
    else:
        blocks += _build_unconstrained_blocks(system, equations, selected)
    omission_key = "dependent" if system.null_vectors else None
    blocks += statistics.build_cross_check(
        cross_check(system), "exact" if system.exact else "precise", False, omission_key
    )
    title = translate("heading.constrained" if is_constrained else "heading.system")
    return Document(title, tuple(rename_symbols(blocks, MATRIX, options.notation or "strang")))


def _get_suitable_methods(system: LinearSystem) -> list[str]:
    is_full_rank, is_real = not system.null_vectors, not system.is_complex
    return [*["matrix"] * is_full_rank, "pseudo-inverse", "elimination", *["svd", *["qr"] * is_full_rank] * is_real]


def _build_unconstrained_blocks(system: LinearSystem, equations: WorkedEquations, method: str) -> list[Block]:
    builder, blocks = equations.builder, []
    if method != "qr" and (method != "pseudo-inverse" or not system.null_vectors):
        blocks += build_section("normal-equations", equations.build_products())
    blocks += solve_by_method(equations, method)
    fitted, residual = (
        builder.build_elided_matrix(vector[builder.row_indices]) for vector in (system.projection, system.residual)
    )
    blocks += build_projection(equations, fitted, residual, system.rss, builder.options.detail == "full")
    verdict = translate(f"system.{'consistent' if not system.rss else 'inconsistent'}", equation=builder("X w = y"))
    answer = build_chain(builder.build_value_line("w_hat", system.solution), boxed=True)
    kind = translate("system.least-norm" if system.null_vectors else "system.unique")
    return blocks + build_section("result", [build_paragraph(verdict, kind), answer, *_build_figure(builder, system)])


def _build_figure(builder: SolutionBuilder, system: LinearSystem) -> list[Block]:
    both, size = np.hstack(system.sides), system.a.shape[1]
    if system.is_complex or not size == system.rank <= 2 or not system.rss:
        return []
    if not all(z == 0 or 1e-70 < abs(to_float(z)) < 1e70 for z in both.flat):
        return []
    names = figures.get_vector_labels(size, builder("y"), builder("y_hat"), builder("e"))
    if len(both) == 3:
        panel = figures.build_column_space(np.vectorize(to_float)(both), names)
    else:
        panel = figures.embed_column_space(both.T @ both, names)
    return [Figure(translate("figure.space" if len(both) == 3 else "figure.span"), (panel,), "figure-space")]
