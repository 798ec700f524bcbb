"""The worked solution of least squares subject to Cx = d."""

from collections.abc import Callable

from lsqwork.document import Block, Row
from lsqwork.fitting.constrained import ConstrainedSystem
from lsqwork.numeric import Value, linalg
from lsqwork.quantities import MATRICES, QUANTITIES, QuantityFamily
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.normal_equations import MAX_STEPWISE_SIZE, WorkedEquations
from lsqwork.terms import ZERO, Adjoint, Call, Matrix, Symbol, Term, substitute

_FAMILY = QuantityFamily(f"{MATRICES}; C: matrix k x p; d, z: vector k")


def build_constrained_blocks(system: ConstrainedSystem, builder: SolutionBuilder) -> list[Block]:
    """Return the sections from the KKT system to the result. `builder` has X and y bound."""
    builder.family = _FAMILY
    adjoints: dict[Term, Term] = {builder(f"{name}^T"): Adjoint(builder(name)) for name in "XCz" if system.is_complex}

    def parse(text: str) -> Term:
        return substitute(builder(text), adjoints)

    c, d = system.constraints.sides
    constraint_blocks: list[Block] = [
        build_paragraph(translate("constrained.constraints", equation=builder("C w = d"))),
        build_chain(builder.build_value_line("C", c), builder.build_value_line("d", d)),
    ]
    if system.redundant_rows:
        key = "redundant" if len(system.redundant_rows) == 1 else "redundant-rows"
        numbers = [i + 1 for i in system.redundant_rows]
        constraint_blocks.append(build_paragraph(translate(f"constrained.{key}", rows=numbers)))
        if system.independent_rows:
            c, d = c[system.independent_rows], d[system.independent_rows]
            constraint_blocks.append(build_chain(builder.build_value_line("C", c), builder.build_value_line("d", d)))
    return [
        *build_section("constraints", constraint_blocks),
        *build_section("kkt", _build_kkt_system(system, builder, parse)),
        *_solve_kkt_system(system, builder),
        *build_section("result", _build_result(system, builder, parse)),
    ]


def _build_kkt_system(system: ConstrainedSystem, builder: SolutionBuilder, parse: Callable[[str], Term]) -> list[Block]:
    constraint_term = parse("z^T (C w - d)")
    lagrangian = parse("||X w - y||^2") + (Call("Re", constraint_term) if system.is_complex else constraint_term)
    products = [
        builder.build_value_line(parse(text), value)
        for text, value in zip(("X^T X", "X^T y"), system.objective.normal_equations)
    ]
    matrix = Matrix((parse("2 X^T X"), parse("C^T"), parse("C"), ZERO), 2)
    unknowns, right = Matrix((parse("w_hat"), parse("z"))), Matrix((parse("2 X^T y"), parse("d")))
    return [
        build_paragraph(translate("constrained.lagrangian", z=parse("z"))),
        build_chain([Row(Symbol("L"), "=", lagrangian)]),
        build_paragraph(translate("constrained.conditions", x=parse("w"))),
        build_chain([Row(matrix * unknowns, "=", right)]),
        build_paragraph(translate("constrained.numbers")),
        build_chain(*products),
        build_chain(*map(builder.build_value_line, (matrix, right), system.kkt.sides)),
    ]


def _solve_kkt_system(system: ConstrainedSystem, builder: SolutionBuilder) -> list[Block]:
    kkt, unknowns = system.kkt, Matrix((builder("w_hat"), builder("z")))
    if kkt.null_vectors or len(kkt.a) > MAX_STEPWISE_SIZE:
        sentence = (
            translate("constrained.singular", X=builder("X"), C=builder("C"))
            if kkt.null_vectors
            else translate("elimination.long", count=len(kkt.a))
        )
        line = builder.build_value_line(unknowns, kkt.solution)
        return build_section("elimination", [build_paragraph(sentence), build_chain(line)])
    symbols = [Symbol(f"w_hat_{j + 1}") for j in range(len(system.solution))]
    symbols += [Symbol(f"z_{i + 1}") for i in range(len(system.independent_rows))]
    order = _order_rows(kkt.sides[0])
    matrix, right = (side[order] for side in kkt.sides)
    equations = WorkedEquations(builder, None, None, matrix, right, kkt.solution, {}, (), unknown_symbols=symbols)
    return equations.solve_by_elimination(translate(f"constrained.{'rows' if order == sorted(order) else 'reordered'}"))


def _order_rows(matrix: Value) -> list[int]:
    """Return an order of the rows of an invertible `matrix` in which elimination meets no zero pivot."""
    order: list[int] = []
    for size in range(1, len(matrix) + 1):
        ranks = {i: len(linalg.row_reduce(matrix[[*order, i], :size])[1]) for i in range(len(matrix))}
        order.append(next(i for i, rank in ranks.items() if rank == size))
    return order


def _build_result(system: ConstrainedSystem, builder: SolutionBuilder, parse: Callable[[str], Term]) -> list[Block]:
    rows = system.independent_rows
    answer = [builder.build_value_line("w_hat", system.solution)]
    checks = [
        builder.build_line("e", "y - X w_hat", builder.build_elided_matrix(system.residual[builder.row_indices])),
        builder.build_value_line("||e||^2", system.rss, QUANTITIES["rss"].name),
    ]
    if rows:
        answer.append(builder.build_value_line("z", system.multipliers[rows]))
        feasibility = translate("constrained.feasible", d=parse("d"))
        checks.insert(0, builder.build_line("C w_hat", "C w_hat", system.constraints.sides[1][rows], feasibility))
    minimum = translate(
        "constrained.minimum", x=parse("w"), identity=parse("||X w - y||^2 = ||e||^2 + ||X (w - w_hat)||^2")
    )
    unconstrained = translate(
        "constrained.unconstrained", rss=builder.format_equality(parse("||X w - y||^2"), system.objective.rss)
    )
    directions = [
        builder.build_value_line(Symbol(f"v_{k + 1}"), vector)
        for k, vector in enumerate(list(system.null_vectors.values())[:MAX_STEPWISE_SIZE])
    ]
    blocks: list[Block] = [
        build_paragraph(translate("constrained.least-norm" if directions else "constrained.unique")),
        build_chain(*answer, boxed=True),
        build_paragraph(translate("constrained.check")),
        build_chain(*checks),
        build_paragraph(minimum, unconstrained),
    ]
    if directions:
        is_truncated = len(system.null_vectors) > MAX_STEPWISE_SIZE
        truncation = translate("singular.first", count=MAX_STEPWISE_SIZE) if is_truncated else None
        blocks += [
            build_paragraph(translate("constrained.family", x=parse("w_hat")), truncation),
            build_chain(*directions),
        ]
    return blocks
