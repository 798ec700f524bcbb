"""The bias and variance of a ridge fit, in numbers."""

from copy import replace

from flint import fmpq

from lsqwork.document import Block, Row
from lsqwork.fitting.bias_variance import decompose_error
from lsqwork.fitting.normal_equations import make_column_vector, to_object_array
from lsqwork.quantities import RIDGE_ERROR
from lsqwork.solutions.builder import build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.penalty_plots import plot_bias_variance
from lsqwork.solutions.solution import Solution
from lsqwork.solutions.uncertainty import MAX_WORKED_COEFFICIENTS
from lsqwork.terms import ZERO, Relation

_parse = RIDGE_ERROR.parse_term


def build_bias_variance(solution: Solution) -> list[Block]:
    fit, p = solution.fit, solution.design.p
    truth = replace(fit, penalty=fmpq(0))
    if fit.kind != "ridge" or truth.rank < p or truth.variance is None:
        key = "no-truth" if fit.kind == "ridge" else "no-penalty"
        return build_section("bias-variance", [build_paragraph(translate(f"bias-variance.{key}"))])
    builder, error = solution.builder, decompose_error(fit, truth, fit.penalty)
    symbols = {} if fit.has_unpenalized_intercept else {"-lambda S D w": _parse("-lambda S w")}
    inverse = builder("(X^T X + lambda D)^-1" if fit.has_unpenalized_intercept else "(X^T X + lambda I)^-1")
    noise = builder.build_value_line(_parse("sigma^2"), truth.variance, translate("bias-variance.noise"))
    matrices = [
        builder.build_value_line("w", to_object_array(make_column_vector(truth.coefficients))),
        [Row(_parse("S"), "=", inverse)],
        builder.build_quantity("ridge_bias", to_object_array(error.bias), symbols, ZERO),
        builder.build_quantity("ridge_variance", to_object_array(error.covariance), pattern=ZERO),
    ]
    averages = [
        builder.build_quantity("mean_squared_bias", error.squared_bias, pattern=ZERO),
        builder.build_quantity("mean_variance", error.variance, pattern=ZERO),
        builder.build_quantity("expected_error"),
    ]
    names = {"w": builder("w"), "sigma": _parse("sigma^2"), "u": _parse("u"), "V": _parse("V")}
    ordinary_error = Relation(
        _parse("sigma^2 (1 + p/n)"), "≈", builder.format_decimal(truth.variance * (1 + fmpq(p, fit.design.n)))
    )
    blocks = [
        build_paragraph(translate("bias-variance.truth", **names)),
        build_chain(noise, *(matrices if p <= MAX_WORKED_COEFFICIENTS else ())),
        build_paragraph(translate("bias-variance.average")),
        build_chain(*averages),
        build_paragraph(translate("bias-variance.ordinary", error=ordinary_error)),
        *solution.figures.build_figure("bias-variance", plot_bias_variance(solution.fit, truth)),
    ]
    return build_section("bias-variance", blocks)
