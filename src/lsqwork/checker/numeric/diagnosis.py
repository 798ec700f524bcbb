"""Wrong formulas for the quantities of a fit, and the search for the mistake in a line of numbers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain, islice

from lsqwork.checker.buggy_rules import CORRECTIONS, ERRORS, inject_errors, list_corrections
from lsqwork.checker.numeric.chains import ChainChecker, Operand
from lsqwork.checker.numeric.fit_quantities import PENALTY, ROW_COUNT, T_QUANTILE, FitQuantities, build_root
from lsqwork.checker.numeric.rounding import are_equal
from lsqwork.checker.numeric.slips import (
    differs_in_one_digit,
    differs_in_one_term,
    find_slip,
    list_other_bases,
    list_slipped_terms,
    list_transpositions,
)
from lsqwork.checker.numeric.value_history import Candidate
from lsqwork.checker.numeric.values import Problem
from lsqwork.errors import InputError
from lsqwork.numeric import Undefined
from lsqwork.numeric.conversions import with_working_precision
from lsqwork.terms import (
    ONE,
    TWO,
    Apply,
    Element,
    Matrix,
    Term,
    get_free_symbols,
    get_shape,
    make_matrix,
    make_number,
    substitute,
)

MAX_ATTEMPTS = 160  # wrong formulas tried for one line

_FIT_MISTAKES = """slope_inverted x_on_y uncentred_sums deviation_for_variance swapped_means swapped_coefficients
    r_for_r_squared centred_through_origin missing_n_in_shortcut variance_for_sum wrong_count n_for_weights
    residual_sign r2_complement residual_dof ridge_lambda_on_all_entries forgot_penalty wrong_critical_value
    mixed_divisors mixed_means mixed_column_order data_miscopied truncation decimal_point digits_transposed
    one_digit one_term dropped_factor extra_factor wrong_weights ridge_lambda_squared
    row_omitted square_as_double logarithm_base not_transformed_back arithmetic_slip""".split()
MISTAKES = tuple(dict.fromkeys([*(name for name, _ in ERRORS + CORRECTIONS), *_FIT_MISTAKES]))


def list_wrong_formulas(q: FitQuantities) -> Iterator[tuple[str, Term, Term]]:
    """Yield (mistake id, quantity, what is computed in its place)."""
    w, x, y, layout = q.w, q.columns[-1], q.y, q.default_layout
    xx, xy, yy = q.build_products(x, x, w), q.build_products(x, y, w), q.build_products(y, y, w)
    r_squared = q.build_summary("determination")
    if q.p == 2 and q.first_slope:
        a, b = q.coefficients
        yield "slope_inverted", b, xx / xy
        yield "x_on_y", b, xy / yy
        yield "uncentred_sums", b, q.build_sum(w, x, y) / q.build_sum(w, x, x)
        for ddof in (0, 1):
            yield "mixed_divisors", b, q.build_covariance(x, y, w, ddof) / q.build_covariance(x, x, w, 1 - ddof)
        yield "deviation_for_variance", b, q.build_covariance(x, y, w, 0) / q.build_sd(x, w, 0)
        yield "slope_inverted", b, q.build_correlation(x, y, w) * build_root(xx) / build_root(yy)
        yield "sign", a, q.build_mean(y, w) + b * q.build_mean(x, w)
        yield "swapped_means", a, q.build_mean(x, w) - b * q.build_mean(y, w)
        yield "swapped_coefficients", a, b
        yield "swapped_coefficients", b, a
        yield "r_for_r_squared", r_squared, q.build_correlation(x, y, w)
    if q.p == 1 and not q.first_slope:
        yield "slope_inverted", q.coefficients[0], q.build_sum(w, x, x) / q.build_sum(w, x, y)
        yield "centred_through_origin", q.coefficients[0], xy / xx
    for u, v in dict.fromkeys([(x, y), (x, x), (y, y)]):
        products, raw, covariance = q.build_products(u, v, w), q.build_sum(w, u, v), q.build_covariance(u, v, w, 0)
        yield "missing_n_in_shortcut", products, raw - q.build_mean(u, w) * q.build_mean(v, w)
        yield "missing_n_in_shortcut", products, raw - q.build_sum(w, u) * q.build_sum(w, v)
        yield "uncentred_sums", products, raw
        yield "variance_for_sum", products, covariance
        yield "variance_for_sum", covariance, products
    for u in (x, y):
        yield from (
            ("wrong_count", q.build_mean(u, w), q.build_sum(w, u) / (q.build_sum(w) + make_number(k))) for k in (-1, 1)
        )
        if w != q.ones:
            yield "n_for_weights", q.build_mean(u, w), q.build_sum(w, u) / ROW_COUNT
    yield "residual_sign", q.residuals, -q.residuals
    yield "r2_complement", r_squared, q.rss / q.tss
    for count in (count for count in (0, 1, 2) if count != q.fit.rank):
        yield "residual_dof", q.variance, q.rss / (ROW_COUNT - make_number(count))
        yield "residual_dof", build_root(q.variance), build_root(q.rss / (ROW_COUNT - make_number(count)))
    if q.p > 1:
        yield "swapped_coefficients", q.build_vector(q.coefficients, layout), Matrix(tuple(q.coefficients[::-1]))
    if q.p > q.first_slope:
        yield "variance_for_sum", q.build_summary("f_statistic"), q.ess / q.rss
    if q.fit.kind == "ridge" and q.p > 1:
        for other in (other for other in q.layouts if other.order[1:]):
            filled = make_matrix([[PENALTY] * len(other.order)] * len(other.order))
            yield "ridge_lambda_on_all_entries", q.build_penalised_gram(other), q.build_gram(other) + filled
        yield "forgot_penalty", q.build_vector(q.coefficients, layout), q.build_unpenalised_solution(layout)


@with_working_precision
def list_distinguishable_mistakes(problem: Problem) -> list[tuple[str, bool]]:
    """For each wrong formula that applies to this fit, return its id and whether it changes the quantity's value."""
    q = problem.quantities
    sums = [q.build_sum(q.w, u, v) for u in q.columns[q.first_slope :] for v in (u, q.y)]
    outcomes = []
    for name, right, wrong in chain(
        list_wrong_formulas(q), ((name, s, wrong) for s in sums for name, wrong in inject_errors(s))
    ):
        with suppress(Undefined):
            outcomes.append((name, not are_equal(problem.evaluate(right), problem.evaluate(wrong))))
    return outcomes


def diagnose_numbers(
    checker: ChainChecker, earlier: Sequence[Term], candidates: list[Candidate], operand: Operand
) -> tuple[str | None, Term | None]:
    """Return the first known mistake that turns the sides `earlier` into `operand`, and the corrected operand, if any.

    `candidates` are the values that the chain may have before `operand`.
    """
    values, before = checker.values, earlier[-1]

    def list_true(term: Term, _: bool = False) -> list[Candidate]:
        return [Candidate(values.evaluate(term))]

    def reproduces(left: Term | None, right: Operand) -> bool:
        with suppress(Undefined, InputError):
            get_shape(right.term), left and get_shape(left)
            return checker.compare(
                checker.history.list_candidates(left)[:3] if left else candidates, right, list_true
            ).holds
        return False

    def is_significant(name: str, term: Term) -> bool:
        """Some one of many wrong formulas rounds to a short decimal by chance, so that has to be matched exactly."""
        literals = operand.literals or []
        is_short = 0 < sum(x.digit_count for x in literals) < (2 if name in _FIT_MISTAKES else 3)
        return not is_short or len(literals) > 1 or are_equal(values.evaluate(term), literals[0].value)

    q = values.quantities if isinstance(values, Problem) else None
    is_data = q and (before in q.data.values() or before == q.build_design(q.default_layout))
    if operand.literals and (slip := find_slip(operand.literals, values.evaluate(before), bool(is_data))):
        return slip, None
    wrong_terms = islice(_list_wrong_terms(checker, before), MAX_ATTEMPTS)
    if name := next(
        (name for name, term in wrong_terms if reproduces(term, operand) and is_significant(name, term)), None
    ):
        return name, None
    count = ROW_COUNT if q else None
    edits = chain(
        list_corrections(operand.term, count),
        (("digits_transposed", term) for term in list_transpositions(operand.term)),
        (("logarithm_base", term) for term in list_other_bases(operand.term)),
    )
    for name, term in islice(edits, MAX_ATTEMPTS):
        is_typed = operand.term == operand.written
        if reproduces(None, Operand(term, term if is_typed else operand.written, operand.sign)):
            return name, term if is_typed else None
    is_miscalculated = not get_free_symbols(before) or (earlier[1:] and not get_free_symbols(operand.term))
    if is_miscalculated:
        return "arithmetic_slip", None
    slips = islice(list_slipped_terms(before), MAX_ATTEMPTS)
    name = next((name for name, term in slips if reproduces(term, operand) and is_significant(name, term)), None)
    if not name and differs_in_one_term(before, operand.term, values.evaluate):
        return "one_term", None
    return name or (
        "one_digit" if differs_in_one_digit(operand.literals or [], values.evaluate(before)) else None
    ), None


def _list_wrong_terms(checker: ChainChecker, before: Term) -> Iterator[tuple[str, Term]]:
    values = checker.values
    alternatives = values.list_alternatives(before) if get_free_symbols(before) else []
    if isinstance(values, Problem) and get_free_symbols(before):
        q = values.quantities
        for name, right, wrong in list_wrong_formulas(q):
            with suppress(Undefined):
                if are_equal(values.evaluate(right), values.evaluate(before)):
                    yield name, wrong
        yield "swapped_coefficients", substitute(before, dict(zip(q.coefficients, q.coefficients[::-1])))
        for count in range(3):
            yield "residual_dof", substitute(before, {q.residual_df: ROW_COUNT - make_number(count)})
        formulas = [before, *alternatives[:2]]
        for formula in formulas if q.fit.penalty else ():
            yield "ridge_lambda_squared", substitute(formula, {PENALTY: PENALTY**2})
        for formula in formulas if q.w != q.ones else ():
            yield from (("wrong_weights", _replace_weights(formula, q.w, power)) for power in (0, 2))
            yield "n_for_weights", substitute(formula, {q.build_sum(q.w): ROW_COUNT})
        for formula in alternatives[:3]:
            yield from (("wrong_count", substitute(formula, {ROW_COUNT: ROW_COUNT + make_number(k)})) for k in (-1, 1))
        for part in before.walk():
            if isinstance(part, Apply) and part.function == T_QUANTILE:  # another tail, level or row of the table
                level, df = part.arguments
                levels = [(make_number(Fraction(permille, 1000)), df) for permille in (900, 950, 975, 990)]
                for arguments in (*levels, (level, df + ONE), (level, df + TWO), (level, make_number(10**6))):
                    yield "wrong_critical_value", substitute(before, {part: Apply(T_QUANTILE, arguments)})
    for term in [before, *alternatives[:3]]:
        yield from _list_injected_errors(term)


def _replace_weights(term: Term, weights: Term, power: int) -> Term:
    if isinstance(term, Element) and term.base == weights:
        return term**power
    return term.map(lambda child: _replace_weights(child, weights, power))


@lru_cache(256)  # the formulas of a quantity depend on the size of the data only
def _list_injected_errors(term: Term) -> list[tuple[str, Term]]:
    return list(islice(inject_errors(term), MAX_ATTEMPTS // 4))
