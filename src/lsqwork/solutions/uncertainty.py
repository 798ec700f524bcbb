"""The standard errors, tests and intervals of the coefficients."""

from collections.abc import Sequence

from flint import fmpq
from msgspec.structs import replace

from lsqwork.document import Block, Inline, Row
from lsqwork.fitting import Fit
from lsqwork.fitting.fit import Interval
from lsqwork.fitting.leverage import Sandwich
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.numeric.conversions import Real
from lsqwork.quantities import INFERENCE, INFLUENCE, LINE, MATRIX, QUANTITIES, SUMMARY
from lsqwork.solutions.builder import (
    SolutionBuilder,
    build_chain,
    build_paragraph,
    build_section,
    instantiate_quantity,
    translate,
)
from lsqwork.solutions.normal_equations import MAX_INVERSE_SIZE
from lsqwork.solutions.number_format import format_rounded
from lsqwork.solutions.statistics import (
    TSS,
    build_coefficient_table,
    build_inverse_symbol,
    format_percentage,
    get_coefficient_symbols,
    shows_tests,
)
from lsqwork.solutions.table_rounding import Column
from lsqwork.terms import Element, Mul, Symbol, Term, make_equation, make_index_symbol, make_number, substitute

MAX_WORKED_COEFFICIENTS = 6


def apply_standard_error(estimate: Term) -> Term:
    return substitute(INFERENCE.parse_term("SE(b)"), {INFERENCE.parse_term("b"): estimate})


def build_uncertainty(builder: SolutionBuilder, fit: Fit, with_anova: bool = False) -> list[Block]:
    """Return the section on the standard errors. It has the overall F test unless an ANOVA table follows."""
    builder, level = builder.restrict_fractions(), format_percentage(fit.options.confidence)
    if fit.kind == "bayes":
        introduction = build_paragraph(translate("uncertainty.bayes", level=level))
        return build_section("uncertainty", [introduction, build_coefficient_table(builder, fit)])
    if fit.noise_variance is None:
        return build_section("uncertainty", [build_paragraph(translate(f"uncertainty.none.{fit.kind}"))])
    builder.bind(SUMMARY.parse_term("p"), fmpq(fit.rank))
    lines: list[list[Row]]
    if fit.sandwich:
        blocks, lines = _build_sandwich(builder, fit, fit.sandwich), []
    elif fit.options.sigma:
        blocks, lines = [build_paragraph(translate("sigma.assumptions"))], []
    else:
        blocks, lines = _build_residual_variance(builder, fit)
    has_errors = fit.std_errors is not None and bool(fit.rss or fit.options.sigma)
    if fit.std_errors and builder.family is LINE:
        lines += _build_line_errors(builder, fit, fit.std_errors)
    blocks += [build_chain(*lines)] * bool(lines)
    if not has_errors:
        blocks.append(build_paragraph(translate(f"uncertainty.none.{'perfect' if fit.std_errors else 'singular'}")))
    else:
        blocks += [] if builder.family is LINE else _build_matrix_errors(builder, fit)
        key = "sigma.reach" if fit.options.sigma else "uncertainty.reach"
        paragraph = build_paragraph(
            translate("sigma.tests") if fit.options.sigma and shows_tests(builder, fit) else None,
            translate(key, level=level, quantile=builder.format_decimal(fit.critical_value)),
        )
        blocks += [paragraph, *_build_coefficient_intervals(builder, fit), build_coefficient_table(builder, fit)]
    if not (fit.options.sigma or fit.sandwich):
        blocks += _build_overall_test(builder, fit, with_anova or fit.options.anova)
    return build_section("uncertainty", blocks)


def _build_residual_variance(builder: SolutionBuilder, fit: Fit) -> tuple[list[Block], list[list[Row]]]:
    is_line = builder.family is LINE and fit.design.p == 2
    lines = [
        builder.build_quantity("residual_variance" if is_line else "unbiased_noise", fit.variance),
        builder.build_quantity("residual_sd", fit.residual_sd),
    ]
    divisor = make_equation(make_number(fit.design.n) - make_number(fit.rank), make_number(fit.degrees_of_freedom))
    assumption = translate("uncertainty.weighted" if fit.design.weights else "uncertainty.assumptions")
    return [build_paragraph(assumption, translate("uncertainty.divisor", divisor=divisor))], lines


def get_line_prefix(fit: Fit) -> str:
    """Return the prefix of the keys in QUANTITIES of the standard errors of a line."""
    return "known_" if fit.options.sigma else "weighted_" if fit.design.weights else ""


def _build_line_errors(builder: SolutionBuilder, fit: Fit, errors: list[Real]) -> list[list[Row]]:
    prefix = get_line_prefix(fit)
    if not fit.design.has_intercept:
        squares = builder("sum(w_i x_i^2)" if fit.design.weights else "sum(x_i^2)")
        return [builder.build_quantity(f"{prefix}se_slope", errors[0], {"S_xx": squares})]
    if len(errors) == 1:
        return [builder.build_quantity(f"{prefix}se_mean", errors[0], {"y_bar_w": builder("a")})]
    return [builder.build_quantity(f"{prefix}se_{name}", errors[j]) for j, name in ((1, "slope"), (0, "intercept"))]


def build_inverse_line(builder: SolutionBuilder, fit: Fit) -> list[list[Row]]:
    """Return the line for (XᵀWX)⁻¹, unless it has been displayed or is too large."""
    if (inverse := build_inverse_symbol(fit)) in builder.bindings or not fit.rank == fit.design.p <= MAX_INVERSE_SIZE:
        return []
    return [builder.build_value_line(inverse, to_object_array(fit.equations.inverse))]


def _build_matrix_errors(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return each standard error, from a diagonal entry of the inverse or of the sandwich estimate."""
    matrix, letter = (INFLUENCE.parse_term("V"), "V") if fit.sandwich else (build_inverse_symbol(fit), "c")
    is_scaled = not (fit.sandwich or fit.options.sigma)
    if fit.design.p > MAX_WORKED_COEFFICIENTS or builder.options.detail == "brief":
        covariance = Symbol("s") ** 2 * matrix if is_scaled else matrix
        return [build_paragraph(translate("uncertainty.diagonal", matrix=covariance))]
    lines = [] if fit.sandwich else build_inverse_line(builder, fit)
    first, key = int(not fit.design.has_intercept), "standard_error" if is_scaled else "unscaled_standard_error"
    for j, (symbol, error) in enumerate(zip(get_coefficient_symbols(builder, fit), fit.std_errors or ())):
        entry = Element(Symbol(letter), (make_number(j + first),) * 2)
        builder.bind(entry, fit.get_covariance(j, j) if fit.sandwich else fit.equations.inverse[j, j])
        lines.append(builder.build_quantity(key, error, {"b": symbol, "v": entry}))
    entry = Element(Symbol(letter), (make_index_symbol("j"),) * 2)
    return [
        build_paragraph(translate("uncertainty.entries", entry=entry, matrix=matrix, first=first)),
        build_chain(*lines),
    ]


def _build_sandwich(builder: SolutionBuilder, fit: Fit, sandwich: Sandwich) -> list[Block]:
    parse, indices, kind = INFLUENCE.parse_term, builder.row_indices, fit.options.robust or ""
    omega = QUANTITIES[kind]
    columns = [Column(parse("e_i"), [fit.residuals[i] for i in indices])]
    if uses_leverage := parse("h_i") in omega.formula.walk():
        columns.append(Column(parse("h_i"), [sandwich.leverages[i] for i in indices]))
    counts = {parse("n"): make_number(fit.design.n), parse("p"): make_number(fit.rank)}
    columns.append(Column(omega.symbol, [sandwich.variances[i] for i in indices], substitute(omega.formula, counts)))
    inverse, middle = build_inverse_symbol(fit), parse("X^T W Omega W X" if fit.design.weights else "X^T Omega X")
    key = "weighted_sandwich" if fit.design.weights else "sandwich"
    lines = [
        *build_inverse_line(builder, fit),
        builder.build_value_line(middle, to_object_array(sandwich.middle)),
        builder.build_quantity(key, to_object_array(sandwich.covariance), pattern=Mul((inverse, middle, inverse))),
    ]
    leverage_note = translate("robust.leverage", h=parse("h_i"), hat=build_hat_matrix(fit)) if uses_leverage else None
    return [
        build_paragraph(translate("robust.assumptions"), leverage_note),
        build_chain([Row(omega.symbol, "=", omega.formula, omega.name)]),
        *builder.build_table(columns, 1),
        build_paragraph(translate("robust.sandwich", Omega=parse("Omega"), omega=omega.symbol, w=builder("w_hat"))),
        build_chain(*lines),
    ]


def build_hat_matrix(fit: Fit) -> Term:
    return MATRIX.parse_term("X (X^T W X)^-1 X^T W" if fit.design.weights else "X (X^T X)^-1 X^T")


def build_critical_value(builder: SolutionBuilder, fit: Fit) -> Inline:
    """Bind t*, and return the sentence that defines it."""
    builder.bind(symbol := INFERENCE.parse_term("t_star"), fit.critical_value)
    return translate(
        "uncertainty.critical-z" if fit.options.sigma else "uncertainty.critical-t",
        value=builder.format_equality(symbol, fit.critical_value),
        significance=format_percentage(1 - fit.options.confidence),
        freedom=fit.degrees_of_freedom,
    )


def build_interval(
    builder: SolutionBuilder, centre: Term, error: Term, bounds: Interval, digits: int
) -> list[list[Row]]:
    """Return the lines for centre ∓ t* error, with results of `digits` significant digits."""
    precise = replace(builder, options=replace(builder.options, digits=digits))
    symbols = {"b": centre, "SE(b)": error}
    formulas = {key: instantiate_quantity(key, symbols)[1] for key in ("lower_bound", "upper_bound")}
    for formula in formulas.values():
        builder.bindings.pop(formula, None)  # an earlier prediction has bound it
    return [precise.build_line(f, f, bound, QUANTITIES[key].name) for (key, f), bound in zip(formulas.items(), bounds)]


def count_distinguishing_digits(bounds: Sequence[Real], min_digits: int) -> int:
    """Return the number of significant digits at which the rounded `bounds` all differ."""
    for digits in range(min_digits, min_digits + 20):
        if len({format_rounded(bound, digits).term for bound in bounds}) == len(bounds):
            return digits
    return min_digits


def _build_coefficient_intervals(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the test statistic and the interval of each coefficient, at full detail only."""
    if builder.options.detail != "full" or fit.design.p > MAX_WORKED_COEFFICIENTS or not fit.t_values:
        return []
    blocks: list[Block] = [build_paragraph(build_critical_value(builder, fit))]
    symbols = get_coefficient_symbols(builder, fit)
    for symbol, value, t, bounds in zip(symbols, fit.coefficients, fit.t_values, fit.intervals or ()):
        builder.bind(symbol, value)
        statistic = builder.build_quantity(
            "t_statistic", t, {"b": symbol, "t": Symbol("z" if fit.options.sigma else "t")}
        )
        digits = count_distinguishing_digits(bounds, builder.digits)
        blocks.append(
            build_chain(statistic, *build_interval(builder, symbol, apply_standard_error(symbol), bounds, digits))
        )
    return blocks


def _build_overall_test(builder: SolutionBuilder, fit: Fit, has_anova: bool) -> list[Block]:
    if fit.f_p_value is None:
        return []
    kind = "" if fit.design.has_intercept else "uncentred_"
    total = make_equation(TSS, s_yy) if (s_yy := LINE.parse_term("S_yy")) in builder.bindings else TSS
    counts = translate(
        "uncertainty.overall",
        p=builder.format_equality(SUMMARY.parse_term("p"), fmpq(fit.rank)),
        TSS=builder.format_equality(total, fit.tss),
    )
    adjusted = builder.build_quantity(f"{kind}adjusted_r_squared", fit.adjusted_r_squared)
    if has_anova:
        return [build_paragraph(counts), build_chain(adjusted)]
    test = translate(
        "uncertainty.test",
        model=fit.model_degrees_of_freedom,
        freedom=fit.degrees_of_freedom,
        p=builder.format_p_value(fit.f_p_value),
    )
    return [
        build_paragraph(counts),
        build_chain(adjusted, builder.build_quantity(f"{kind}f_statistic", fit.f_statistic)),
        build_paragraph(describe_overall_hypothesis(fit), test),
    ]


def describe_overall_hypothesis(fit: Fit) -> Inline:
    return translate("uncertainty.hypothesis" if fit.design.has_intercept else "uncertainty.uncentred-hypothesis")
