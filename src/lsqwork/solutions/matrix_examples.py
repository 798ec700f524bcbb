"""The numerical examples of the lessons that constrain, partition, extend or shrink a least-squares fit."""

from flint import fmpq

from lsqwork.document import Block
from lsqwork.errors import InputError, LimitError
from lsqwork.fitting import Fit
from lsqwork.fitting.design_rows import Observation
from lsqwork.fitting.normal_equations import NormalEquations, dot, get_submatrix, make_column_vector, to_object_array
from lsqwork.fitting.svd import compute_singular_values
from lsqwork.i18n import Message
from lsqwork.numeric.conversions import get_decimal_exponent, get_midpoint
from lsqwork.quantities import MATRICES, QuantityFamily
from lsqwork.solutions import matrices
from lsqwork.solutions.builder import build_chain, build_paragraph, build_section
from lsqwork.solutions.normal_equations import MAX_INVERSE_SIZE
from lsqwork.solutions.penalty_plots import MAX_LEGEND_ENTRIES, plot_shrinkage
from lsqwork.solutions.solution import Solution
from lsqwork.solutions.statistics import get_decimal_places
from lsqwork.solutions.table_rounding import Column
from lsqwork.terms import ZERO, Call, Symbol, make_sum

_CONSTRAINED = QuantityFamily(f"{MATRICES}; G: matrix p x p; C: matrix 1 x p; w_tilde: vector p; d, z: scalar")
_PARTITIONED = QuantityFamily(
    """X_1: matrix n x p; X_2, y, X_tilde_2, y_tilde: vector n
    Gamma, w_tilde_1, w_hat_1: vector p; w_hat_2: scalar"""
)
_RECURSIVE = QuantityFamily("P_n, P_{n+1}: matrix p x p; w_n, w_{n+1}, phi, k: vector p; y_{n+1}, e: scalar")


def validate_constrained(fit: Fit) -> None:
    """Raise InputError unless the example of `constrained` applies to `fit`."""
    _require_inverse("constrained", fit)
    if not any(_get_last_row(fit).x):
        raise InputError("lessons/constrained.example.zero-row")


def validate_partitioned(fit: Fit) -> None:
    """Raise InputError unless the example of `frisch-waugh` applies to `fit`."""
    _require_inverse("frisch-waugh", fit)
    if fit.design.p < 2:
        raise InputError("lessons/frisch-waugh.example.one-column")


def validate_recursive(fit: Fit) -> None:
    """Raise InputError unless the example of `recursive` applies to `fit`."""
    _require_inverse("recursive", fit)
    if _build_previous_equations(fit).null_vectors:
        raise InputError("lessons/recursive.example.singular")


def _require_inverse(lesson: str, fit: Fit) -> None:
    """These examples have their own calculation, which displays the inverse of XᵀX."""
    for name in ("method", "predict"):
        if getattr(fit.options, name):
            raise InputError("fitting.lesson.option", lesson=lesson, option=f"--{name}")
    if fit.design.p > MAX_INVERSE_SIZE:
        raise LimitError("lessons/list.size-limit", lesson=lesson, limit=MAX_INVERSE_SIZE)
    if fit.rank < fit.design.p:
        raise InputError("lessons/list.singular", lesson=lesson)


def _get_last_row(fit: Fit) -> Observation:
    return fit.design.get_observations([fit.design.n - 1])[0]


def _build_previous_equations(fit: Fit) -> NormalEquations:
    """Return XᵀX without the last row."""
    row = make_column_vector(_get_last_row(fit).x)
    return NormalEquations(fit.gram.xtx - row * row.transpose(), fit.exact)


def _build_design(solution: Solution) -> list[Block]:
    equations = matrices.build_equations(solution.builder, solution.fit)
    return [*solution.build_problem(), *matrices.build_design_matrix(equations, solution.fit)]


def build_constrained(solution: Solution) -> list[Block]:
    """Constrain the fit to pass through the last observation."""

    def translate(key: str, **values: object) -> Message:
        return Message(f"lessons/constrained.example.{key}", **values)

    builder, fit, parse = solution.builder, solution.fit, _CONSTRAINED.parse_term
    blocks, row = _build_design(solution), _get_last_row(fit)
    inverse, constraint = fit.equations.inverse, make_column_vector(row.x)
    violation, leverage = -fit.compute_residual(row), fit.equations.compute_inverse_form(row.x)
    correction = inverse * constraint * (violation / leverage)
    coefficients = (make_column_vector(fit.coefficients) - correction).entries()
    builder.bind(parse("C^T"), to_object_array(row.x))
    calculation: list[Block] = [
        build_paragraph(translate("constraint", X=builder("X"))),
        build_chain(
            builder.build_value_line(parse("C"), to_object_array(row.x).T), builder.build_value_line(parse("d"), row.y)
        ),
        build_paragraph(translate("solve")),
        build_chain(
            builder.build_value_line("X^T X", to_object_array(fit.gram.xtx)),
            builder.build_line(parse("G"), "(X^T X)^-1", to_object_array(inverse), pattern=ZERO),
            builder.build_value_line("X^T y", to_object_array(fit.gram.xty)),
            builder.build_line(
                parse("w_tilde"),
                parse("G X^T y"),
                to_object_array(fit.coefficients),
                pattern=parse("G") * parse("X^T y"),
            ),
            builder.build_line(parse("C w_tilde - d"), parse("C w_tilde - d"), violation),
            builder.build_value_line(parse("C G C^T"), leverage),
            builder.build_line(parse("z"), parse("(2 (C w_tilde - d))/(C G C^T)"), 2 * violation / leverage),
        ),
        build_chain(
            builder.build_line("w_hat", parse("w_tilde - (z/2) G C^T"), to_object_array(coefficients)), boxed=True
        ),
        build_paragraph(translate("check")),
        build_chain(
            builder.build_line(parse("C w_hat"), parse("C w_hat"), dot(row.x, coefficients)),
            builder.build_value_line(
                "||X w_hat - y||^2", fit.remove_rounding_error(fit.gram.compute_rss(coefficients))
            ),
            builder.build_value_line(parse("||X w_tilde - y||^2"), fit.rss),
        ),
    ]
    plot = solution.figures.plot_alternatives(
        (translate("unconstrained"), fit.coefficients), (translate("constrained"), coefficients)
    )
    figure = solution.figures.build_captioned_figure("constrained", translate("figure"), plot)
    return [*blocks, *build_section("result", [*calculation, *figure], translate("title"))]


def build_partitioned(solution: Solution) -> list[Block]:
    """Find the last coefficient from the residuals of its column and of the response."""
    builder, fit, parse = solution.builder, solution.fit, _PARTITIONED.parse_term

    def translate(key: str, **values: object) -> Message:
        names = {name: parse(name) for name in ("X_1", "X_2", "y")}
        return Message(f"lessons/frisch-waugh.example.{key}", **names, **values)

    last, (*other_terms, last_term) = fit.design.p - 1, (regressor.term for regressor in fit.design.regressors)
    gram, moments, slope = to_object_array(fit.gram.xtx), to_object_array(fit.gram.xty), fit.coefficients[last]
    inverse = to_object_array(get_submatrix(fit.gram.xtx, range(last), range(last)).inv())
    auxiliary, short = inverse @ gram[:last, last:], inverse @ moments[:last]
    column_weights, short_weights = [*(-auxiliary).flat, fmpq(1)], [*short.flat, fmpq(0)]  # of the columns of X
    squares, rows = dot(gram[last], column_weights), fit.design.get_observations(builder.row_indices)
    columns = [
        Column(parse("X_2"), [row.x[last] for row in rows], decimal_places=get_decimal_places(fit, last_term)),
        Column(parse("y"), [row.y for row in rows], decimal_places=get_decimal_places(fit, fit.design.response)),
        Column(parse("X_tilde_2"), [dot(row.x, column_weights) for row in rows]),
        Column(parse("y_tilde"), [row.y - dot(row.x, short_weights) for row in rows]),
    ]
    factors = parse("(X_1^T X_1)^-1"), parse("X_1^T X_2"), parse("X_1^T y")
    blocks = [
        *solution.build_data(),
        build_paragraph(translate("split", last=last_term, others=other_terms, response=fit.design.response)),
        build_paragraph(translate("regress")),
        build_chain(
            *map(builder.build_value_line, factors, (inverse, gram[:last, last:], moments[:last])),
            builder.build_line(parse("Gamma"), factors[0] * factors[1], auxiliary),
            builder.build_line(parse("w_tilde_1"), factors[0] * factors[2], short),
        ),
        build_paragraph(
            translate(
                "residuals", first=parse("X_tilde_2 = X_2 - X_1 Gamma"), second=parse("y_tilde = y - X_1 w_tilde_1")
            )
        ),
        *builder.build_table(columns, 2),
        build_chain(
            builder.build_value_line(parse("X_tilde_2^T X_tilde_2"), squares),
            builder.build_value_line(parse("X_tilde_2^T y_tilde"), dot(fit.gram.xty, column_weights)),
            builder.build_line(parse("w_hat_2"), parse("(X_tilde_2^T y_tilde)/(X_tilde_2^T X_tilde_2)"), slope),
        ),
        build_paragraph(translate("compare")),
        build_chain(
            builder.build_line(
                parse("w_hat_1"), parse("w_tilde_1 - w_hat_2 Gamma"), to_object_array(fit.coefficients[:last])
            )
        ),
    ]
    plot = solution.figures.plot_added_variable(column_weights, short_weights, (parse("X_tilde_2"), parse("y_tilde")))
    return [*blocks, *solution.figures.build_captioned_figure("added-variable", translate("figure"), plot)]


def build_recursive(solution: Solution) -> list[Block]:
    """Fit all rows but the last, and add that one by the update."""
    builder, fit, parse = solution.builder, solution.fit, _RECURSIVE.parse_term

    def translate(key: str) -> Message:
        return Message(f"lessons/recursive.example.{key}")

    blocks, row, equations = _build_design(solution), _get_last_row(fit), _build_previous_equations(fit)
    previous = equations.solve([total - x * row.y for total, x in zip(fit.gram.xty, row.x)])
    gain = to_object_array(fit.equations.inverse * make_column_vector(row.x))
    calculation: list[Block] = [
        build_paragraph(translate("start")),
        build_chain(
            builder.build_value_line(parse("P_n"), to_object_array(equations.inverse)),
            builder.build_value_line(parse("w_n"), to_object_array(previous)),
        ),
        build_paragraph(translate("update")),
        build_chain(
            builder.build_value_line(parse("phi"), to_object_array(row.x)),
            builder.build_value_line(parse("y_{n+1}"), row.y),
            builder.build_line(parse("P_n phi"), parse("P_n phi"), to_object_array(equations.solve(row.x))),
            builder.build_value_line(parse("phi^T P_n phi"), equations.compute_inverse_form(row.x)),
            builder.build_line(parse("k"), parse("1/(1 + phi^T P_n phi)") * parse("P_n phi"), gain),
            builder.build_line(parse("e"), parse("y_{n+1} - phi^T w_n"), row.y - dot(row.x, previous)),
        ),
        build_paragraph(translate("result")),
        build_chain(
            builder.build_line(parse("w_{n+1}"), parse("w_n + e k"), to_object_array(fit.coefficients)), boxed=True
        ),
    ]
    plot = solution.figures.plot_alternatives((translate("before"), previous), (translate("after"), fit.coefficients))
    figure = solution.figures.build_captioned_figure("update", translate("figure"), plot)
    return [*blocks, *build_section("result", [*calculation, *figure], translate("title"))]


def build_shrinkage(solution: Solution) -> list[Block]:
    """Return the shrinkage factors and the effective degrees of freedom, for a λ that shrinks one direction visibly."""
    builder, fit, penalty_symbol = solution.builder, solution.fit, solution.builder("lambda")

    def translate(key: str, **values: object) -> Message:
        return Message(f"lessons/svd.example.{key}", **values)

    if not 0 < fit.rank <= MAX_LEGEND_ENTRIES:
        return []
    values = compute_singular_values(fit.gram.xtx, fit.rank, fit.rank)
    penalty = fmpq(10) ** get_decimal_exponent(3 * get_midpoint(values[-1]) ** 2)
    builder.bind(penalty_symbol, penalty)
    factors, lines = [Symbol(f"f_{j + 1}") for j in range(fit.rank)], []
    for j, (factor, value) in enumerate(zip(factors, values), 1):
        builder.bind(sigma := Symbol(f"sigma_{j}"), value)
        lines.append(builder.build_line(factor, sigma**2 / (sigma**2 + penalty_symbol)))
    lines.append(builder.build_line(Call("tr", Symbol("F")), make_sum(factors), reason=translate("freedom")))
    introduction = translate(
        "penalty",
        penalty=builder.format_equality(penalty_symbol, penalty),
        sigma=Symbol("sigma_i"),
        factor=Symbol("f_i"),
    )
    plot = plot_shrinkage(dict(zip(factors, values)), penalty)
    figure = solution.figures.build_captioned_figure("shrinkage", translate("figure"), plot)
    return build_section("shrinkage", [build_paragraph(introduction), build_chain(*lines), *figure], translate("title"))
