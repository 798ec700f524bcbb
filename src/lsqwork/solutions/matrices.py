"""A fit in matrix form, and multiple regression from tables of sums or deviations."""

from collections.abc import Sequence
from itertools import combinations_with_replacement, cycle

from msgspec.structs import replace

from lsqwork.document import Block, Row
from lsqwork.fitting import Fit
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.numeric import Value
from lsqwork.numeric.conversions import from_fraction
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.normal_equations import MAX_STEPWISE_SIZE, WorkedEquations
from lsqwork.solutions.number_format import format_at_exponent
from lsqwork.solutions.statistics import get_coefficient_symbols, get_decimal_places
from lsqwork.solutions.table_rounding import Column
from lsqwork.terms import Matrix, Mean, Symbol, Term, get_rational_value, make_index_symbol, make_product, make_sum

MAX_TABULATED_PREDICTORS = 3


def build_equations(builder: SolutionBuilder, fit: Fit) -> WorkedEquations:
    design, rows = fit.design, fit.design.get_observations(builder.row_indices)
    key = "coefficients"
    if fit.kind == "ridge":
        key = "free_ridge_coefficients" if fit.has_unpenalized_intercept else "ridge_coefficients"
    return WorkedEquations(
        builder,
        builder.build_elided_matrix([row.x for row in rows]),
        builder.build_elided_matrix([[row.y] for row in rows]),
        to_object_array(fit.equations.matrix),
        to_object_array(fit.gram.xty),
        to_object_array(fit.coefficients),
        {j: to_object_array(null) for j, null in fit.equations.null_vectors.items()},
        [regressor.term for regressor in design.regressors],
        int(not design.has_intercept),
        key,
        {builder("X^T"): builder("X^T W")} if design.weights else {},
    )


def build_design_matrix(equations: WorkedEquations, fit: Fit) -> list[Block]:
    builder, others = equations.builder, []
    sentences = [translate("matrix.design", X=builder("X"), y=builder("y"))]
    if fit.design.has_intercept:
        sentences.append(translate("matrix.ones"))
    if fit.design.weights:
        sentences.append(translate("matrix.weights", W=builder("W")))
        others.append(
            builder.build_value_line(
                "diag(W)",
                builder.build_elided_matrix([[row.weight] for row in fit.design.get_observations(builder.row_indices)]),
            )
        )
    if 1 < fit.design.p <= MAX_STEPWISE_SIZE:
        unknowns = get_coefficient_symbols(builder, fit, "w")
        sentences.append(translate("matrix.unknowns", w=builder("w"), coefficients=unknowns))
    x, y = builder.build_value_line("X", equations.x), builder.build_value_line("y", equations.y)
    x[0] = _restore_trailing_zeros(x[0], fit, [regressor.term for regressor in fit.design.regressors])
    y[0] = _restore_trailing_zeros(y[0], fit, [fit.design.response])
    return build_section("matrices", [build_paragraph(*sentences), build_chain(x, y, *others)])


def _restore_trailing_zeros(row: Row, fit: Fit, sources: Sequence[Term]) -> Row:
    """Return `row`, a matrix whose columns are `sources`, with its readings as they were typed."""
    if row.sign != "=" or not isinstance(row.right, Matrix) or len(row.right.rows[0]) != len(sources):
        return row
    entries = []
    for entry, source in zip(row.right.entries, cycle(sources)):
        decimal_places, value = get_decimal_places(fit, source), get_rational_value(entry)
        count = None if value is None else decimal_places.get(reading := from_fraction(value))
        entries.append(entry if count is None else format_at_exponent(reading, -count))
    return replace(row, right=Matrix(tuple(entries), len(sources)))


def can_tabulate(fit: Fit) -> bool:
    is_ordinary = fit.kind == "ordinary" and not fit.design.weights and fit.rank == fit.design.p
    return is_ordinary and 0 < fit.design.p - fit.design.has_intercept <= MAX_TABULATED_PREDICTORS


def _get_columns(builder: SolutionBuilder, fit: Fit) -> dict[int, tuple[Term, list[Value]]]:
    """Map the index of each predictor and of the response to its symbol and displayed values."""
    rows, first = fit.design.get_observations(builder.row_indices), int(fit.design.has_intercept)
    predictors: dict[int, tuple[Term, list[Value]]] = {
        j: (Symbol(f"u_{j + 1 - first}"), [row.x[j] for row in rows]) for j in range(first, fit.design.p)
    }
    return predictors | {fit.design.p: (Symbol("y"), [row.y for row in rows])}


def _build_legend(fit: Fit, columns: dict[int, tuple[Term, list[Value]]]) -> list[object]:
    terms = [*(regressor.term for regressor in fit.design.regressors), fit.design.response]
    return [translate("stands-for", letter=symbol, meaning=terms[j]) for j, (symbol, _) in columns.items()]


def _build_product_table(
    builder: SolutionBuilder, columns: dict[int, Column], totals: dict[tuple[int, int], Value]
) -> list[Block]:
    """Return a table of `columns` and their pairwise products."""
    products = []
    for (j, k), total in totals.items():
        left, right = columns[j], columns[k]
        heading = left.heading**2 if j == k else make_product([left.heading, right.heading])
        products.append(Column(heading, [a * b for a, b in zip(left.values, right.values)], heading, total))
    return builder.build_table([*columns.values(), *products], len(columns))


def _list_column_pairs(fit: Fit, columns: dict[int, tuple[Term, list[Value]]]) -> list[tuple[int, int]]:
    return [pair for pair in combinations_with_replacement(columns, 2) if pair[0] != fit.design.p]


def solve_by_sums(equations: WorkedEquations, fit: Fit) -> list[Block]:
    builder, gram, columns = equations.builder, fit.gram, _get_columns(equations.builder, fit)
    inputs = {j: Column(symbol, values, total=gram.sum_column(j)) for j, (symbol, values) in columns.items()}
    table = _build_product_table(
        builder, inputs, {(j, k): gram.sums[j + 1, k + 1] for j, k in _list_column_pairs(fit, columns)}
    )
    paragraph = build_paragraph(
        translate("several.letters", letters=_build_legend(fit, columns)), translate("several.sums")
    )
    return [*build_section("sums", [paragraph, *table]), *equations.solve_by_elimination()]


def solve_by_deviations(equations: WorkedEquations, fit: Fit) -> list[Block]:
    """Solve the centred normal equations for the slopes, then compute the intercept from the means."""
    builder, gram, last = equations.builder, fit.gram, fit.design.p
    columns = _get_columns(builder, fit)
    means = {j: Mean(symbol, make_index_symbol("i"), builder("n")) for j, (symbol, _) in columns.items()}
    mean_lines = [
        builder.build_line(
            means[j], means[j], gram.compute_mean(j), pattern=_build_mean_formula(builder, gram.sum_column(j))
        )
        for j in columns
    ]
    deviations = {
        j: Column(symbol - means[j], [value - gram.compute_mean(j) for value in values])
        for j, (symbol, values) in columns.items()
    }
    totals = {pair: gram.sum_centred_products(*pair) for pair in _list_column_pairs(fit, columns)}
    sums = [
        builder.build_value_line(Symbol(f"S_{j}{'y' if k == last else k}"), total) for (j, k), total in totals.items()
    ]
    slopes = range(1, last)
    centred = to_object_array([gram.sum_centred_products(j, k) for j in slopes for k in range(1, last + 1)]).reshape(
        -1, last
    )
    reduced = WorkedEquations(builder, None, None, centred[:, :-1], centred[:, -1:], equations.solution[1:], {}, ())
    solved = reduced.solve_by_elimination()
    formula = make_sum([means[last], *(-(w * means[j]) for j, w in zip(slopes, reduced.unknowns))])
    intercept: list[Row] = builder.build_line(equations.unknowns[0], formula, fit.coefficients[0])
    builder.bind("w_hat", equations.solution)
    return [
        *build_section(
            "means",
            [
                build_paragraph(translate("several.letters", letters=_build_legend(fit, columns))),
                build_chain(*mean_lines),
            ],
        ),
        *build_section(
            "deviations",
            [
                build_paragraph(translate("several.deviations")),
                *_build_product_table(builder, deviations, totals),
                build_chain(*sums),
            ],
        ),
        *solved,
        *build_section("intercept", [build_paragraph(translate("several.intercept")), build_chain(intercept)]),
    ]


def _build_mean_formula(builder: SolutionBuilder, total: Value) -> Term:
    builder.bind(Symbol("entry_total"), total)
    return Symbol("entry_total") / builder("n")
