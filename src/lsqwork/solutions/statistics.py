"""Sections common to all fits: the fitted equation, the residuals, the coefficient table and the cross-check."""

from collections.abc import Mapping
from fractions import Fraction
from math import isfinite

from flint import fmpq

from lsqwork.document import Block, Inline, Row, Table
from lsqwork.fitting import CrossCheck, Fit
from lsqwork.fitting.model import Regressor
from lsqwork.numeric.conversions import Real, compute_sqrt, from_fraction
from lsqwork.quantities import KNOWN_SIGMA, LINE, MATRIX, QUANTITIES, SUMMARY
from lsqwork.solutions import number_format
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.fitted_equation import build_linear_combination, round_coefficients
from lsqwork.solutions.table_rounding import Column
from lsqwork.terms import ONE, Element, Relation, Sum, Symbol, Term, make_index_symbol

MAX_EQUATION_TERMS = 8
SIGNIFICANCE = 0.05  # the tail probability below which χ² is called too large or too small
RSS, TSS = Symbol("RSS"), Symbol("TSS")


def get_coefficient_symbols(builder: SolutionBuilder, fit: Fit, base: str = "w_hat") -> list[Term]:
    """Return the symbols of the coefficients: a and b for a line, otherwise `base` with subscripts."""
    first = int(not fit.design.has_intercept)
    if builder.family is LINE:
        return [builder("a"), builder("b")][first : first + fit.design.p]
    return [Symbol(f"{base}_{j + first}") for j in range(fit.design.p)]


def get_model_terms(builder: SolutionBuilder, fit: Fit) -> list[Term]:
    """Return the terms that the coefficients multiply."""
    terms = [regressor.term for regressor in fit.design.regressors]
    return [*terms[:-1], builder("x")] if has_abscissa(builder, fit) else terms


def has_abscissa(builder: SolutionBuilder, fit: Fit) -> bool:
    """Return whether the solution calls the last regressor x."""
    return builder.family is LINE and fit.design.p > fit.design.has_intercept


def get_decimal_places(fit: Fit, source: Term) -> Mapping[fmpq, int]:
    """Return the decimal places of the readings with a trailing zero, if `source` is a column."""
    return fit.design.decimal_places.get(source.name[1:-1], {}) if isinstance(source, Symbol) else {}


def build_reading_columns(builder: SolutionBuilder, fit: Fit) -> list[Column]:
    """Return the displayed rows of any x, of y and of any σ, with the trailing zeros that they were typed with."""
    design, rows = fit.design, fit.design.get_observations(builder.row_indices)

    def build_column(heading: Term, source: Term, values: list[Real]) -> Column:
        return Column(heading, values, decimal_places=get_decimal_places(fit, source))

    columns = [build_column(Element(builder("y"), (make_index_symbol("i"),)), design.response, [row.y for row in rows])]
    if has_abscissa(builder, fit):
        columns.insert(0, build_column(builder("x_i"), design.regressors[-1].term, [row.x[-1] for row in rows]))
    if design.weighting and design.weighting.is_sigma:
        sigmas = [compute_sqrt(1 / row.weight) for row in rows]
        columns.append(build_column(KNOWN_SIGMA.parse_term("sigma_i"), design.weighting.term, sigmas))
    return columns


def get_weight_symbol(builder: SolutionBuilder) -> Term:
    return builder("w_i") if builder.family is LINE else Element(builder("W"), (make_index_symbol("i"),) * 2)


def build_inverse_symbol(fit: Fit) -> Term:
    return MATRIX.parse_term("(X^T W X)^-1" if fit.design.weights else "(X^T X)^-1")


def order_terms(builder: SolutionBuilder, terms: list[Term]) -> list[Term]:
    """Reverse `terms` in the school notation, which writes a line as ax + b."""
    return terms[::-1] if builder.family is LINE and builder.options.notation == "school" else terms


def get_regressor_name(regressor: Regressor) -> Inline:
    return regressor.term if regressor.factors else translate("intercept")


def build_fitted_equation(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the fitted equation, or a coefficient table if it exceeds MAX_EQUATION_TERMS."""
    design = fit.design
    if design.p > MAX_EQUATION_TERMS:
        return [
            build_paragraph(translate("result.tabulated")),
            build_coefficient_table(builder, fit, estimates_only=True),
        ]
    equation = build_equation_row(builder, fit)
    key = "constant" if not design.formula.predictors else "equation" if equation.sign == "=" else "rounded"
    return [build_paragraph(translate(f"result.{key}", response=design.response)), build_chain([equation], boxed=True)]


def build_equation_row(builder: SolutionBuilder, fit: Fit) -> Row:
    design = fit.design
    rows = [row.x for row in design.get_observations([*builder.row_indices, *range(0, design.n, design.n // 64 + 1)])]
    formatted = round_coefficients(fit.coefficients, rows, builder.digits, builder.fraction_digits)
    terms = get_model_terms(builder, fit)
    right = build_linear_combination(order_terms(builder, [w.term for w in formatted]), order_terms(builder, terms))
    return Row(builder("y_hat"), "=" if all(w.exact for w in formatted) else "≈", right)


def build_residuals(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the section with the residual table, and RSS and R², or χ² if the uncertainties are known."""
    builder, design, i = builder.restrict_fractions(), fit.design, make_index_symbol("i")
    rows = design.get_observations(builder.row_indices)
    residual_values = list(map(fit.compute_residual, rows))
    y, fitted, e = (Element(builder(name), (i,)) for name in ("y", "y_hat", "e"))
    weight = get_weight_symbol(builder)
    square = weight * e**2 if design.weights else e**2
    square = (e / KNOWN_SIGMA.parse_term("sigma_i")) ** 2 if fit.options.sigma else square
    sums_to_zero = fit.has_unpenalized_intercept and not design.weights
    columns = [
        *build_reading_columns(builder, fit),
        *([Column(weight, [row.weight for row in rows])] if fit.options.weights else []),
        Column(fitted, [row.y - residual for row, residual in zip(rows, residual_values)]),
        Column(e, residual_values, y - fitted, fmpq(0) if sums_to_zero else None),
        Column(square, [row.weight * residual**2 for row, residual in zip(rows, residual_values)], square, fit.rss),
    ]
    paragraph = build_paragraph(translate("residuals.intro", fitted=fitted, e=Relation(e, "=", y - fitted)))
    table = builder.build_table(columns, len(columns) - 3)
    builder.bind(SUMMARY.parse_term("p"), fmpq(fit.rank))
    if fit.options.sigma:
        return build_section("residuals", [paragraph, *table, *_build_chi_squared(builder, fit)])
    total = Sum(square, i, ONE, builder("n"))
    lines = [builder.build_line(RSS, total, fit.rss, QUANTITIES["weighted_rss" if design.weights else "rss"].name)]
    note = translate("residuals.constant") if fit.r_squared is None else None
    if fit.r_squared is not None and builder("S_yy") in builder.bindings:
        lines.append(builder.build_quantity("r_squared", fit.r_squared))
    elif fit.r_squared is not None:
        mean = Symbol("y_bar_w") if design.weights else LINE.parse_term("ybar")
        squared_deviation = (y - mean if design.has_intercept else y) ** 2
        total_squares = Sum(weight * squared_deviation if design.weights else squared_deviation, i, ONE, builder("n"))
        lines += [
            builder.build_line(TSS, total_squares, fit.tss, translate("residuals.total"), ONE),
            builder.build_quantity("determination", fit.r_squared),
        ]
        note = None if design.has_intercept else translate("residuals.uncentred")
    builder.bind(TSS, fit.tss)
    return build_section(
        "residuals", [paragraph, *table, build_chain(*lines), *([build_paragraph(note)] if note else [])]
    )


def _build_chi_squared(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    lines = [builder.build_quantity("chi_squared", fit.chi_squared), builder.build_quantity("degrees_of_freedom")]
    counts = {name: builder.format_equality(Symbol(name), builder.bindings[SUMMARY.parse_term(name)]) for name in "np"}
    introduction = build_paragraph(translate("sigma.counts", **counts))
    if fit.chi_squared_p_value is None:
        return [introduction, build_chain(*lines), build_paragraph(translate("sigma.no-freedom"))]
    lines.append(builder.build_quantity("reduced_chi_squared", fit.reduced_chi_squared))
    p = fit.chi_squared_p_value
    verdict = "large" if p < SIGNIFICANCE else "small" if p > 1 - SIGNIFICANCE else "consistent"
    probability = translate("sigma.probability", p=builder.format_p_value(p))
    return [introduction, build_chain(*lines), build_paragraph(probability, translate(f"sigma.{verdict}"))]


def format_percentage(probability: Fraction) -> str:
    """Return text and not a term, which a line break could separate from its percent sign."""
    return f"{float(100 * probability):.10g}"


def shows_tests(builder: SolutionBuilder, fit: Fit) -> bool:
    """Return whether each coefficient is tested against 0, which a laboratory report does only at full detail."""
    return not fit.options.sigma or builder.options.detail == "full"


def build_coefficient_table(builder: SolutionBuilder, fit: Fit, estimates_only: bool = False) -> Table:
    bayes, names = fit.kind == "bayes", list(map(get_regressor_name, fit.design.regressors))
    columns: dict[Inline, list[Inline]] = {
        translate("column.term"): names if fit.design.formula.predictors else [translate("constant")],
        "": list(get_coefficient_symbols(builder, fit, "w" if bayes else "w_hat")),
        translate("column.posterior-mean" if bayes else "column.estimate"): list(
            map(builder.format_decimal, fit.coefficients)
        ),
    }
    if not estimates_only and fit.coefficient_sds and fit.intervals:
        key = "posterior-sd" if bayes else "uncertainty" if fit.options.sigma else "std-error"
        columns[translate(f"column.{key}")] = list(map(builder.format_decimal, fit.coefficient_sds))
        if fit.t_values and fit.p_values and shows_tests(builder, fit):
            columns[translate("column.z" if fit.options.sigma else "column.t")] = list(
                map(builder.format_decimal, fit.t_values)
            )
            columns[translate("column.p")] = list(map(builder.format_p_value, fit.p_values))
        for end, values in zip(("lower", "upper"), zip(*fit.intervals)):
            columns[translate(f"column.{end}")] = list(map(builder.format_decimal, values))
    return Table(tuple(columns), tuple(zip(*columns.values())), given_column_count=2)


def build_cross_check(result: CrossCheck, precision_key: str, centred: bool, omission_key: str | None) -> list[Block]:
    """Return the cross-check section. The keys select the sentences on the arithmetic and on any omitted columns."""

    def format_magnitude(value: float) -> Term:
        return number_format.format_rounded(from_fraction(Fraction(value)), 2).term

    sentences = [translate(f"check.{precision_key}"), translate(f"check.{omission_key}") if omission_key else None]
    if isfinite(result.condition):
        sentences.append(
            translate("check.centred" if centred else "check.scaled", condition=format_magnitude(result.condition))
        )
    if result.verdict == "unconfirmed":
        sentences.append(translate("check.unconfirmed"))
    else:
        sentences.append(translate(f"check.{result.verdict}", tolerance=format_magnitude(result.tolerance)))
    return build_section("check", [build_paragraph(*sentences)])
