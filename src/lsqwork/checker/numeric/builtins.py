"""The term for each quantity of names.toml, under the conventions of the sheet."""

import re
from collections.abc import Callable

from lsqwork.checker.numeric.fit_quantities import (
    NOISE_PRECISION,
    PENALTY,
    PRIOR_PRECISION,
    ROW_COUNT,
    FitQuantities,
    Layout,
    build_root,
    get_entry,
)
from lsqwork.checker.numeric.quantity_context import QuantityContext
from lsqwork.terms import ZERO, Call, Identity, Inverse, Matrix, Term, UnknownDimension, make_number

type Builder = Callable[[QuantityContext, FitQuantities], Term | None]


def _require(condition: Callable[[FitQuantities], object], builders: dict[str, Builder]) -> dict[str, Builder]:
    def restrict(build: Builder) -> Builder:
        return lambda c, q: build(c, q) if condition(q) else None

    return {name: restrict(build) for name, build in builders.items()}


def _scale_slope(c: QuantityContext, q: FitQuantities, is_centred: bool) -> Term | None:
    determinant = c.build_determinant(is_centred)
    return determinant and q.coefficients[c.coefficient_index] * determinant


# Each returns None where the fit has no such quantity.
BUILDERS: dict[str, Builder] = {
    "row_count": lambda c, q: ROW_COUNT,
    "slope": lambda c, q: q.coefficients[-1 if q.p <= 2 else c.coefficient_index],
    "intercept": lambda c, q: q.coefficients[0] if q.first_slope else ZERO,
    "coefficients": lambda c, q: q.build_vector(q.coefficients, c.layout),
    "design": lambda c, q: q.build_design(c.layout),
    "centred_design": lambda c, q: (
        q.build_design(Layout(q.default_layout.order[1:], True)) if 0 < q.first_slope < q.p else None
    ),
    "response": lambda c, q: q.y,
    "abscissa": lambda c, q: q.columns[q.first_slope] if len(q.fit.design.formula.predictors) == 1 else None,
    "fitted": lambda c, q: q.fitted,
    "prediction": lambda c, q: c.build_prediction(),
    "point": lambda c, q: (c.row and c.row[min(q.first_slope, q.p - 1)]) or None,
    "observation": lambda c, q: c.find_observation(),
    "point_residual": lambda c, q: (y := c.find_observation()) and (fitted := c.build_prediction()) and y - fitted,
    "half_life": lambda c, q: q.build_half_life(),
    "point_row": lambda c, q: (c.row and q.build_vector(c.row, c.layout)) or None,
    "residuals": lambda c, q: q.residuals,
    "x_deviations": lambda c, q: q.build_deviations(c.x, c.w),
    "y_deviations": lambda c, q: q.build_deviations(q.y, c.w),
    "raw_products": lambda c, q: q.build_sum(q.w, c.x, q.y),
    "products": lambda c, q: q.build_products(c.x, q.y, c.w),
    "covariance": lambda c, q: q.build_covariance(c.x, q.y, c.w, c.ddof),
    "correlation": lambda c, q: q.build_correlation(c.x, q.y, c.w) if q.p <= 2 else None,
    "multiple_r": lambda c, q: build_root(q.build_summary("determination")),
    "plane_correlation": lambda c, q: (
        build_root(q.build_summary("determination")) if q.p > 2 or not q.first_slope else None
    ),
    "r_squared": lambda c, q: q.build_summary("determination"),
    "rss": lambda c, q: q.rss,
    "tss": lambda c, q: q.tss,
    "ess": lambda c, q: q.ess,
    "residual_rms": lambda c, q: build_root(q.build_summary("likeliest_noise")),
    "mean_square_error": lambda c, q: q.build_summary("likeliest_noise"),
    "regression_mean_square": lambda c, q: q.ess / make_number(q.p - q.first_slope) if q.p > q.first_slope else None,
    "x_sd": lambda c, q: q.build_sd(c.x, c.w, c.ddof),
    "x_variance": lambda c, q: q.build_covariance(c.x, c.x, c.w, c.ddof),
    "y_variance": lambda c, q: q.build_covariance(q.y, q.y, c.w, c.ddof),
    "x_mean": lambda c, q: q.build_mean(c.x, c.w),
    "y_mean": lambda c, q: q.build_mean(q.y, c.w),
    "residual_df": lambda c, q: q.residual_df,
    "total_df": lambda c, q: ROW_COUNT - make_number(q.first_slope),
    "slope_count": lambda c, q: make_number(q.p - q.first_slope),
    "column_count": lambda c, q: make_number(q.p) if re.search(r"\bm\s*[-−]\s*n\b", c.text) else None,
    "coefficient_count": lambda c, q: make_number(q.p),
    "loss": lambda c, q: c.build_loss(),
    "root_loss": lambda c, q: build_root(c.build_loss()),
    "determinant": lambda c, q: c.build_determinant(is_centred=False),
    "centred_determinant": lambda c, q: c.build_determinant(is_centred=True),
    "slope_numerator": lambda c, q: _scale_slope(c, q, is_centred=False),
    "centred_slope_numerator": lambda c, q: _scale_slope(c, q, is_centred=True),
    "gram": lambda c, q: q.build_penalised_gram(c.layout) if q.p > 1 else None,
    "moments": lambda c, q: q.build_moments(c.layout) if q.p > 1 else None,
    "centred_gram": lambda c, q: (
        q.build_gram(Layout(q.default_layout.order[1:], True)) if q.first_slope < q.p - 1 else None
    ),
    "gram_inverse": lambda c, q: Inverse(q.build_penalised_gram(c.layout)),
    "identity": lambda c, q: Identity(UnknownDimension("E")),
    **_require(
        lambda q: q.has_classical_errors,
        {
            "adjusted_r": lambda c, q: build_root(q.build_summary("adjusted_r_squared")),
            "residual_sd": lambda c, q: build_root(q.variance),
            "residual_variance": lambda c, q: q.variance,
            "standard_error": lambda c, q: c.build_standard_error(c.coefficient_index),
            "standard_error_of_fit": lambda c, q: build_root(q.variance) if c.subject is None else None,
            "t_statistic": lambda c, q: c.build_t_statistic(c.coefficient_index),
            "p_value": lambda c, q: c.build_p_value(c.coefficient_index),
            "t_critical": lambda c, q: c.build_critical_t(),
            "f_statistic": lambda c, q: q.build_summary("f_statistic"),
            "f_critical": lambda c, q: c.build_critical_f(),
            "prediction_error": lambda c, q: c.build_prediction_error(is_new=True),
            "leverage": lambda c, q: (c.row and q.build_leverage(c.row)) or None,
            "mean_error": lambda c, q: c.build_prediction_error(is_new=False),
            "margin_of_error": lambda c, q: c.build_critical_t() * c.build_standard_error(c.coefficient_index),
            "prediction_margin": lambda c, q: (
                (error := c.build_prediction_error(True)) and c.build_critical_t() * error
            ),
            "mean_margin": lambda c, q: (error := c.build_prediction_error(False)) and c.build_critical_t() * error,
            "confidence_interval": lambda c, q: c.build_confidence_interval(),
            "prediction_interval": lambda c, q: c.build_mean_interval(is_new=True),
        },
    ),
    **_require(
        lambda q: q.fit.penalty,
        {
            "penalty": lambda c, q: PENALTY,
            "penalty_pattern": lambda c, q: q.build_penalty_pattern(c.layout),
            "signs": lambda c, q: Matrix(
                tuple(
                    Call("sign", b) if k >= q.fit.has_unpenalized_intercept else ZERO
                    for k, b in enumerate(q.coefficients)
                )
            ),
        },
    ),
    **_require(
        lambda q: q.fit.options.bayes,
        {
            "prior_precision": lambda c, q: PRIOR_PRECISION,
            "noise_precision": lambda c, q: NOISE_PRECISION,
            "posterior_covariance": lambda c, q: q.build_posterior_covariance(c.layout),
            "evidence": lambda c, q: q.build_evidence(),
        },
    ),
    **_require(
        lambda q: q.w != q.ones,
        {"weights": lambda c, q: q.build_column(get_entry(q.w)), "weight_sum": lambda c, q: q.build_sum(q.w)},
    ),
    **_require(
        lambda q: q.n <= 100 and q.fit.rank == q.p <= 6,
        {
            "weight_matrix": lambda c, q: Call("diag", q.w),
            "projection": lambda c, q: c.build_projection(),
            "orthonormal_factor": lambda c, q: q.build_orthonormal_factor(c.layout),
            "triangular_factor": lambda c, q: q.build_orthonormal_factor(c.layout).T * q.build_design(c.layout),
        },
    ),
}

# A letter with columns or a coefficient as its subscript or argument: S_xy, cov(x, y), s_x, SE(b).
OF_TWO_COLUMNS: dict[str, Callable[[QuantityContext, Term, Term], Term]] = {
    "S": lambda c, u, v: c.build_sum_of_products(u, v, is_capital=True),
    "s": lambda c, u, v: c.build_sum_of_products(u, v, is_capital=False),
    **dict.fromkeys(["SS", "SP", "L", "l"], lambda c, u, v: c.quantities.build_products(u, v, c.w)),
    **dict.fromkeys(["sigma", "C", "cov", "Cov"], lambda c, u, v: c.quantities.build_covariance(u, v, c.w, c.ddof)),
    **dict.fromkeys(["r", "rho", "corr", "cor"], lambda c, u, v: c.quantities.build_correlation(u, v, c.w)),
    "u": lambda c, u, v: c.quantities.build_covariance(u, v, c.w, 1),
}
OF_ONE_COLUMN: dict[str, Callable[[QuantityContext, Term], Term]] = {
    **dict.fromkeys(
        ["s", "sigma", "S", "sd", "SD", "std", "stdev"], lambda c, u: c.quantities.build_sd(u, c.w, c.ddof)
    ),
    **dict.fromkeys(["V", "var", "Var"], lambda c, u: c.quantities.build_covariance(u, u, c.w, c.ddof)),
    **dict.fromkeys(["mu", "E", "m", "M"], lambda c, u: c.quantities.build_mean(u, c.w)),
    "SS": lambda c, u: c.quantities.build_products(u, u, c.w),
    "u": lambda c, u: c.quantities.build_sd(u, c.w, 1),
}
OF_COEFFICIENT: dict[str, Callable[[QuantityContext, int], Term]] = {
    **dict.fromkeys(
        ["SE", "se", "s", "S", "sigma", "sd", "SD", "delta"], lambda c, index: c.build_standard_error(index)
    ),
    **dict.fromkeys(["V", "var", "Var", "cov", "Cov"], lambda c, index: c.build_standard_error(index) ** 2),
    "t": QuantityContext.build_t_statistic,
    "p": QuantityContext.build_p_value,
}
