"""The additional tasks and key of an `inference` exercise: standard errors, an interval and the ANOVA."""

from typing import NamedTuple

from lsqwork.document import Block, Inline
from lsqwork.exercises.variants import create_message
from lsqwork.fitting import Fit
from lsqwork.numeric.conversions import to_float
from lsqwork.quantities import QUANTITIES
from lsqwork.solutions.anova import build_anova
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section
from lsqwork.solutions.uncertainty import apply_standard_error, build_critical_value, build_interval

DECIMAL_PLACES = 4  # of an answer in the manifest


class InferenceParts(NamedTuple):
    tasks: list[Inline]
    key: list[Block]
    answers: dict[Inline, float]  # in the order of `manifest.INFERENCE_KEYS`


def build_inference_parts(builder: SolutionBuilder, fit: Fit) -> InferenceParts:
    """Return the tasks, key and answers for the line `fit`, which `builder` has solved as far as its RSS."""
    assert fit.std_errors and fit.intervals
    slope, bounds = builder("b"), fit.intervals[1]
    intercept_error, slope_error = apply_standard_error(builder("a")), apply_standard_error(slope)
    errors = build_chain(
        builder.build_quantity("residual_variance", fit.variance),
        builder.build_quantity("residual_sd", fit.residual_sd),
        builder.build_quantity("se_intercept", fit.std_errors[0]),
        builder.build_quantity("se_slope", fit.std_errors[1]),
    )
    critical_value = build_critical_value(builder, fit)
    interval = build_chain(*build_interval(builder, slope, slope_error, bounds, builder.digits))
    key = [
        *build_section("uncertainty", [errors, build_paragraph(critical_value), interval]),
        *build_anova(builder, fit),
    ]
    regression_ss, f_statistic = (QUANTITIES[name].symbol for name in ("regression_ss", "anova_f"))
    tasks: list[Inline] = [
        create_message("inference.errors", errors=[intercept_error, slope_error]),
        create_message("inference.interval", critical=critical_value),
        create_message("inference.anova", SSR=regression_ss, F=f_statistic),
    ]
    limits = (create_message(f"inference.{end}") for end in ("lower", "upper"))
    names: list[Inline] = [intercept_error, slope_error, *limits, regression_ss, f_statistic]
    values = (
        round(to_float(x), DECIMAL_PLACES) for x in (*fit.std_errors, *bounds, fit.regression_ss, fit.f_statistic)
    )
    return InferenceParts(tasks, key, {name: int(x) if x.is_integer() else x for name, x in zip(names, values)})
