"""A line through measurements with known uncertainties, by the determinant of its normal equations."""

from lsqwork.document import Block
from lsqwork.fitting import Fit
from lsqwork.quantities import DETERMINANT, WEIGHTED_SUMS
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.line import LineSolution


def solve_by_determinant(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the sections from the table of sums to the uncertainties of the intercept and the slope."""
    line = LineSolution(builder, fit)
    columns = [
        *line.build_data_columns(),
        *(line.build_column(text) for text in WEIGHTED_SUMS.values() if text != "w_i"),
    ]
    sums = [builder.build_line(DETERMINANT.parse_term(name), f"sum({text})") for name, text in WEIGHTED_SUMS.items()]
    table = [build_paragraph(translate("determinant.sums")), *builder.build_table(columns, 3), build_chain(*sums)]
    keys = ("intercept", "slope")
    lines = [builder.build_quantity("determinant")]
    lines += [builder.build_quantity(f"determinant_{key}", value) for key, value in zip(keys, fit.coefficients)]
    for j, (key, name, error) in enumerate(zip(keys, ("SE(a)", "SE(b)"), fit.std_errors or ())):
        lines.append(builder.build_quantity(f"determinant_variance_{key}", fit.get_covariance(j, j)))
        lines.append(builder.build_line(name, f"sqrt({name}^2)", error))
    blocks: list[Block] = [build_paragraph(translate("determinant.formulas")), build_chain(*lines)]
    if fit.options.predict or fit.options.derived:
        centering = build_chain(line.build_quantity("mean_x"), line.build_quantity("sxx_by_sums"))
        blocks += [build_paragraph(translate("determinant.centering")), centering]
    return [*build_section("sums", table), *build_section("coefficients", blocks)]
