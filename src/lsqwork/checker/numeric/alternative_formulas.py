"""The other formulas by which a student may reach a quantity, along which wrong and rounded values are carried."""

from collections.abc import Iterator

from lsqwork.checker.numeric.fit_quantities import (
    MAX_MANUAL_COEFFICIENTS,
    NOISE_PRECISION,
    PENALTY,
    ROW_COUNT,
    FitQuantities,
    Layout,
)
from lsqwork.quantities import instantiate_formula
from lsqwork.terms import ONE, ZERO, Element, Inverse, Matrix, Term, make_matrix, make_number, make_sum


def register_alternatives(q: FitQuantities) -> None:
    """Complete `alternatives` with the formulas that cannot be built together with their quantity."""
    x, y, w, b = q.columns[-1], q.y, q.w, q.coefficients[-1]
    xx, xy = q.build_products(x, x, w), q.build_products(x, y, w)
    pairs = list(zip(q.coefficients, q.columns))
    r_squared = q.build_summary("determination")
    slope_count = make_number(q.p - q.first_slope)
    formulas: dict[Term, list[Term]] = {
        q.rss: [
            q.tss - q.ess,
            make_sum([q.build_sum(w, y, y), *(-(c * q.build_sum(w, u, y)) for c, u in pairs)]),
            q.tss * (ONE - r_squared),
        ],
        q.ess: [
            make_sum(c * q.build_products(u, y, w) for c, u in pairs[q.first_slope :]),
            b**2 * xx,
            xy**2 / xx,
            q.tss - q.rss,
        ],
        r_squared: [q.ess / q.tss, q.build_correlation(x, y, w) ** 2],
        q.build_summary("adjusted_r_squared"): [
            ONE - (ONE - r_squared) * (ROW_COUNT - make_number(q.first_slope)) / q.residual_df
        ],
        q.build_summary("f_statistic"): [q.ess / slope_count / q.variance],
    }
    for index, coefficient in enumerate(q.coefficients if q.p <= MAX_MANUAL_COEFFICIENTS else ()):
        formulas[coefficient] = list(_list_coefficient_formulas(q, index))
        q.build_standard_error(index, True)
    for term, alternatives in formulas.items():
        q.alternatives.setdefault(term, []).extend(alternatives)


def _list_coefficient_formulas(q: FitQuantities, index: int) -> Iterator[Term]:
    c, x, y, w = q.coefficients, q.columns, q.y, q.w
    others, slopes = [k for k in range(q.p) if k != index], range(q.first_slope, q.p)
    if index < q.first_slope:
        yield make_sum([q.build_mean(y, w), *(-(c[k] * q.build_mean(x[k], w)) for k in others)])
    elif len(slopes) == 1:
        u = x[index]
        yield q.build_products(u, y, w) / (q.build_products(u, u, w) + (PENALTY if q.fit.penalty else ZERO))
        for ddof in (0, 1):
            values = {"s_x": q.build_sd(u, w, ddof), "s_y": q.build_sd(y, w, ddof)}
            values |= {"s_xy": q.build_covariance(u, y, w, ddof), "s_x^2": q.build_covariance(u, u, w, ddof)}
            yield instantiate_formula("slope_by_covariance", values)
            yield instantiate_formula("slope_by_correlation", values | {"r": q.build_correlation(u, y, w)})
    else:
        squares: Term = make_matrix([[q.build_products(x[j], x[k], w) for k in slopes] for j in slopes])
        if q.fit.kind == "ridge" and q.fit.has_unpenalized_intercept:
            squares = q.build_penalised_gram(Layout(tuple(slopes), is_centred=True))
        solution = Inverse(squares) * Matrix(tuple(q.build_products(x[k], y, w) for k in slopes))
        yield Element(solution, (make_number(index - q.first_slope + 1),))
    for layout in (layout for layout in q.layouts[:2] if not layout.is_centred):
        gram, moments = q.build_penalised_gram(layout), q.build_moments(layout)
        solutions = [Inverse(gram) * moments]
        if q.fit.options.bayes:
            solutions.append(NOISE_PRECISION * q.build_posterior_covariance(layout) * moments)
        position = (make_number(layout.order.index(index) + 1),)
        yield from (Element(solution, position) if others else solution for solution in solutions)
    for row in range(q.p) if others else ():  # back-substitution into a normal equation
        known = (-(q.build_sum(w, x[row], x[k]) * c[k]) for k in others)
        yield make_sum([q.build_sum(w, x[row], y), *known]) / q.build_sum(w, x[row], x[index])
