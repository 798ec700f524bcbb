"""Least squares by QR, by the pseudo-inverse and by the singular value decomposition."""

import numpy as np
from flint import ctx, fmpq, fmpq_mat

from lsqwork.document import Block, Row
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.fitting.svd import compute_eigenvectors, compute_singular_values
from lsqwork.numeric import Value, linalg
from lsqwork.numeric.conversions import PRECISION_BITS, Real, compute_sqrt, with_working_precision
from lsqwork.numeric.linalg import as_2d_array
from lsqwork.quantities import QUANTITIES, SVD
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.fitted_equation import build_linear_combination
from lsqwork.solutions.normal_equations import MAX_INVERSE_SIZE, MAX_STEPWISE_SIZE, WorkedEquations
from lsqwork.solutions.number_format import Surd, format_exact, is_zero
from lsqwork.terms import ONE, ZERO, Adjoint, Inverse, Mul, Norm, Relation, Symbol, Transpose, make_product, make_sum


def solve_by_method(equations: WorkedEquations, method: str) -> list[Block]:
    solvers = {
        "matrix": WorkedEquations.solve_by_inverse,
        "elimination": WorkedEquations.solve_by_elimination,
        "qr": solve_by_qr,
        "pseudo-inverse": solve_by_pseudo_inverse,
        "svd": solve_by_svd,
    }
    return [*solvers[method](equations), *equations.build_solution_family()]


def solve_by_qr(equations: WorkedEquations) -> list[Block]:
    """Solve by Gram–Schmidt. Its multipliers equal those of elimination on the Gram matrix."""
    builder = equations.builder
    if equations.size > MAX_INVERSE_SIZE:
        return build_section(
            "qr", [build_paragraph(translate("qr.long", count=equations.size)), equations.build_solution()]
        )
    triangle, steps = equations.compute_elimination_stages()[-1], []
    displayed = np.array([row for row in equations.x if row[0] is not None], dtype=object)
    columns, bases = ([Symbol(f"{letter}_{j + 1}") for j in range(equations.size)] for letter in "av")
    for j, (a, v) in enumerate(zip(columns, bases)):
        builder.bind(a, equations.x[:, [j]])
        multipliers = [(Transpose(u) * a) / (Transpose(u) * u) for u in bases[:j]]
        for i, multiplier in enumerate(multipliers):
            builder.bindings.update(zip(multiplier.children, (triangle[i, j], triangle[i, i])))
            displayed[:, j] -= displayed[:, i] * (triangle[i, j] / triangle[i, i])
        formula = make_sum([a, *(-(multiplier * u) for multiplier, u in zip(multipliers, bases))])
        if j < MAX_STEPWISE_SIZE:
            steps += [
                builder.build_line(v, formula, builder.build_elided_matrix(displayed[:, [j]])),
                builder.build_value_line(Norm(v) ** 2, triangle[j, j]),
            ]
    surds = np.frompyfunc(Surd, 2, 1)
    squares = triangle.diagonal()
    scaled = surds(triangle, squares[:, None])
    factor_lines = [
        builder.build_value_line("Q", builder.build_elided_matrix(surds(displayed, squares))),
        builder.build_value_line("R", scaled[:, :-1]),
    ]
    builder.bind("Q^T", builder.bindings[builder("Q")].T)
    factor_lines.append(builder.build_line("Q^T y", "Q^T y", scaled[:, -1:]))
    blocks: list[Block] = [
        build_paragraph(translate("qr.orthogonalise", a=columns[0], X=builder("X"), v=bases[0])),
        build_chain(*steps),
    ]
    blocks += [
        build_paragraph(
            translate("qr.factors", Q=builder("Q"), R=builder("R = Q^T X"), equation=builder("R w_hat = Q^T y"))
        ),
        build_chain(*factor_lines),
    ]
    ending: list[Block] = (
        [build_paragraph(translate("elimination.back")), equations.build_back_substitution(scaled)]
        if equations.size <= MAX_STEPWISE_SIZE
        else [equations.build_solution()]
    )
    return build_section("qr", [*blocks, *ending])


def solve_by_pseudo_inverse(equations: WorkedEquations) -> list[Block]:
    builder, rank = equations.builder, equations.size - len(equations.null_vectors)
    case = "columns" if rank == equations.size else "rows" if rank == builder.n else "general"
    blocks: list[Block] = [
        build_paragraph(translate(f"pseudo-inverse.{case}", X=builder("X"), pinv=builder("pinv(X)")))
    ]
    if equations.size > MAX_INVERSE_SIZE or not (builder.shows_all_rows or case == "columns"):
        return build_section("pseudo-inverse", [*blocks, equations.build_solution()])
    if case == "columns":
        inverse = as_2d_array(linalg.inverse(equations.matrix))
        displayed = np.array([row for row in equations.x if row[0] is not None], dtype=object)
        pinv = builder.build_elided_matrix((inverse @ as_2d_array(linalg.adjoint(displayed))).T).T
        steps = [
            builder.build_value_line(Inverse(equations.left), inverse),
            _build_pseudo_inverse_line(equations, "left_inverse", pinv),
        ]
    elif case == "rows":
        outer, product = equations.x @ equations.adjoint, equations.parse_term("X X^T")
        steps = [
            builder.build_line(product, product, outer),
            builder.build_value_line(Inverse(product), as_2d_array(linalg.inverse(outer))),
        ]
        steps.append(
            _build_pseudo_inverse_line(
                equations, "right_inverse", equations.adjoint @ builder.bindings[Inverse(product)]
            )
        )
    else:
        steps = _build_rank_factorisation(equations) if rank else []
    if builder("pinv(X)") not in builder.bindings:
        return build_section("pseudo-inverse", [blocks[0], equations.build_solution()])
    steps.append(builder.build_line("w_hat", QUANTITIES["least_norm_coefficients"].formula, equations.solution))
    return build_section("pseudo-inverse", [*blocks, build_chain(*steps)])


def _build_pseudo_inverse_line(equations: WorkedEquations, key: str, value: Value) -> list[Row]:
    quantity = QUANTITIES[key]
    return equations.builder.build_line(quantity.symbol, equations.parse_term(quantity.formula), value, quantity.name)


def _build_rank_factorisation(equations: WorkedEquations) -> list[list[Row]]:
    builder, basis = equations.builder, [j for j in range(equations.size) if j not in equations.null_vectors]
    combinations = linalg.identity(equations.size)
    for j, null in equations.null_vectors.items():
        combinations[:, j] = -null[:, 0]
    c, f = Symbol("C"), Symbol("F")
    left, right = equations.x[:, basis], combinations[basis]
    adjoint_type = Transpose if builder("X^T") in equations.parse_term("X^T").walk() else Adjoint
    formula = make_product(
        [adjoint_type(f), Inverse(f * adjoint_type(f)), Inverse(adjoint_type(c) * c), adjoint_type(c)]
    )
    pinv = as_2d_array(linalg.pseudo_inverse(right)) @ as_2d_array(linalg.pseudo_inverse(left))
    factor_lines = [
        builder.build_value_line(c, left, translate("pseudo-inverse.independent")),
        builder.build_value_line(f, right, Relation(builder("X"), "=", c * f)),
    ]
    return [*factor_lines, builder.build_line("pinv(X)", formula, pinv, QUANTITIES["left_inverse"].name, ZERO)]


def solve_by_svd(equations: WorkedEquations) -> list[Block]:
    """Solve by the thin SVD, computed from the eigenvectors of XᵀX."""
    builder, gram = equations.builder, fmpq_mat(equations.matrix.tolist())
    rank, parse = equations.size - len(equations.null_vectors), SVD.parse_term
    if not rank:
        return build_section("svd", [build_paragraph(translate("svd.zero")), equations.build_solution()])
    if equations.size > MAX_STEPWISE_SIZE:
        values = to_object_array(compute_singular_values(gram, rank, rank))
        line = builder.build_value_line(parse("diag(Sigma)"), values, QUANTITIES["singular_value"].name)
        sentence = translate("svd.long", count=equations.size, formula=QUANTITIES["svd_coefficients"].relation)
        return build_section("svd", [build_paragraph(sentence), build_chain(line), equations.build_solution()])
    eigenvalues, vectors = zip(*compute_eigenvectors(gram, rank))
    sigma, lines = linalg.zeros(rank, rank), _build_characteristic_polynomial(builder, gram)
    for j, eigenvalue in enumerate(eigenvalues):
        symbols = {"lambda": Symbol(f"lambda_{j + 1}"), "sigma": Symbol(f"sigma_{j + 1}")}
        sigma[j, j] = _divide_by_root(eigenvalue, eigenvalue)
        lines += [
            builder.build_value_line(symbols["lambda"], eigenvalue, translate("svd.eigenvalue")),
            builder.build_quantity("singular_value", sigma[j, j], symbols),
        ]
    displayed = np.array([row for row in equations.x if row[0] is not None], dtype=object)
    with ctx.workprec(4 * PRECISION_BITS):
        directions, normalise = np.array(vectors).T, np.frompyfunc(_divide_by_root, 2, 1)
        squared_norms = (directions * directions).sum(axis=0)
        right = normalise(directions, squared_norms)
        left = normalise(displayed @ directions, squared_norms * eigenvalues)
        coordinates = normalise(equations.right.T @ directions, squared_norms * eigenvalues).T
        scaled = normalise(equations.right.T @ directions / eigenvalues, squared_norms).T
    builder.bind(parse("U^T"), builder.build_elided_matrix(left).T)
    factor_lines = [
        builder.build_value_line(parse("V"), right, translate("svd.eigenvectors")),
        builder.build_value_line(parse("Sigma"), sigma),
        builder.build_quantity("left_singular_vectors", builder.build_elided_matrix(left), pattern=ZERO),
    ]
    quotients = parse("Sigma^-1 U^T y")
    solution_lines = [
        builder.build_line(parse("U^T y"), parse("U^T y"), coordinates),
        builder.build_line(quotients, quotients, scaled, pattern=Mul((parse("Sigma^-1"), parse("U^T y")))),
        builder.build_quantity("svd_coefficients", equations.solution, pattern=Mul((parse("V"), quotients))),
    ]
    pseudo_inverse: list[Block] = []
    if builder.n <= MAX_STEPWISE_SIZE:
        line = builder.build_quantity("svd_pseudo_inverse", as_2d_array(linalg.pseudo_inverse(equations.x)))
        pseudo_inverse = [build_paragraph(translate("svd.pseudo-inverse", y=builder("y"))), build_chain(line)]
    return build_section(
        "svd",
        [
            build_paragraph(translate("svd.values", X=builder("X"), gram=builder("X^T X"))),
            build_chain(*lines),
            build_paragraph(translate("svd.factors", V=parse("V"), equation=parse("X = U Sigma V^T"))),
            build_chain(*factor_lines),
            build_paragraph(translate("svd.solution", y=builder("y"), U=parse("U"), V=parse("V"))),
            build_chain(*solution_lines),
            *pseudo_inverse,
        ],
    )


@with_working_precision
def _divide_by_root(numerator: Real, radicand: Real) -> Real | Surd:
    if is_zero(numerator):
        return fmpq(0)
    is_rational = isinstance(numerator, fmpq) and isinstance(radicand, fmpq)
    return Surd(numerator, radicand) if is_rational else numerator / compute_sqrt(radicand)


def _build_characteristic_polynomial(builder: SolutionBuilder, gram: fmpq_mat) -> list[list[Row]]:
    """Return the line for det(λI − XᵀX), if its coefficients are short."""
    coefficients = [format_exact(value) for value in gram.charpoly().coeffs()[::-1]]
    if not all(coefficients):
        return []
    variable = Symbol("lambda")
    powers = [*(variable**k for k in range(gram.ncols(), 1, -1)), variable, ONE]
    polynomial = build_linear_combination([value.term for value in coefficients if value], powers)
    return [[Row(builder("det(lambda I - X^T X)"), "=", polynomial, translate("svd.polynomial"))]]
