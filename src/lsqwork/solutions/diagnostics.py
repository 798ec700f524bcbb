"""Leverage, studentised residuals, Cook's distance, PRESS and variance inflation, with their plots."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from flint import fmpq

from lsqwork import limits
from lsqwork.document import Block, Figure, Inline, ItemList, Plot, PlotSeries, Row, Table
from lsqwork.fitting import Fit
from lsqwork.fitting.diagnostics import Diagnostics, RowInfluence
from lsqwork.fitting.floating_point import to_floats
from lsqwork.numeric.conversions import to_float
from lsqwork.quantities import INFLUENCE, LINE, QUANTITIES
from lsqwork.solutions.builder import (
    SolutionBuilder,
    build_chain,
    build_paragraph,
    build_section,
    instantiate_quantity,
    translate,
)
from lsqwork.solutions.figures import stack_points
from lsqwork.solutions.predictions import build_row_line
from lsqwork.solutions.statistics import RSS, build_inverse_symbol, get_weight_symbol
from lsqwork.solutions.table_rounding import round_column
from lsqwork.solutions.uncertainty import build_inverse_line
from lsqwork.terms import Call, Element, Mul, Symbol, Term, make_equation, make_index_symbol, make_number, substitute

MAX_LISTED_ROWS = 10
_parse = INFLUENCE.parse_term
_ROW_QUANTITIES = ("deleted_residual", "standardized_residual", "studentized_residual", "cooks_distance")


def build_diagnostics(builder: SolutionBuilder, fit: Fit, diagnostics: Diagnostics) -> list[Block]:
    """Return the section that calculates the most influential row, and tabulates the others."""
    rows = diagnostics.rows
    ranking = sorted(
        range(len(rows)), key=lambda i: (-to_float(rows[i].cooks_distance or fmpq(0)), rows[i].leverage == 1)
    )
    residual = Element(Symbol("e_star"), (make_index_symbol("i"),)) if fit.design.weights else _parse("e_i")
    has_distances = any(row.cooks_distance is not None for row in rows)
    weighted_residual = make_equation(residual, Call("sqrt", get_weight_symbol(builder)) * _parse("e_i"))
    blocks: list[Block] = [
        build_paragraph(
            translate("diagnostics.intro", h=_parse("h_i"), d=_parse("d_i"), t=_parse("t_i"), D=_parse("D_i")),
            translate("diagnostics.weighted", e=weighted_residual) if fit.design.weights else None,
            translate("diagnostics.largest" if has_distances else "diagnostics.example", row=ranking[0] + 1),
        ),
        build_chain(*_build_row(builder, fit, rows[ranking[0]], ranking[0], residual)),
        *_build_table(builder, rows, sorted(ranking[: len(builder.row_indices)]), residual),
        *_build_findings(builder, fit, rows),
    ]
    if diagnostics.press is not None:
        press = builder.build_quantity("press", diagnostics.press)
        blocks += [build_paragraph(translate("diagnostics.press")), build_chain(press)]
    blocks += [*_build_vif(builder, fit, diagnostics), *_build_figure(fit, rows, ranking)]
    return build_section("diagnostics", blocks)


def _build_row(builder: SolutionBuilder, fit: Fit, row: RowInfluence, index: int, residual: Term) -> list[list[Row]]:
    position: dict[Term, Term] = {make_index_symbol("i"): make_number(index + 1)}
    symbols: dict[Any, Term] = {**position, "e_i": substitute(residual, position)}
    builder.bindings.update({symbols["e_i"]: row.residual, _parse("p"): fmpq(fit.rank)})
    observation = fit.design.observations[index]
    if builder.family is LINE:
        builder.bind(substitute(_parse("x_i"), position), observation.x[-1])
        lines = [builder.build_quantity("line_leverage", row.leverage, position)]
    else:
        inverse, weight = build_inverse_symbol(fit), substitute(get_weight_symbol(builder), position)
        builder.bind(weight, observation.weight)
        inverse = Call("pinv", inverse.children[0]) if fit.equations.null_vectors else inverse
        form = Mul((*[weight] * bool(fit.design.weights), builder("phi^T"), inverse, builder("phi")))
        lines = [
            *build_inverse_line(builder, fit),
            build_row_line(builder, observation.x, translate("diagnostics.row", row=index + 1, X=builder("X"))),
            builder.build_line(
                substitute(_parse("h_i"), position), form, row.leverage, QUANTITIES["line_leverage"].name
            ),
        ]
    if row.standardized_residual is not None and _parse("s") not in builder.bindings:
        builder.bind(RSS, fit.rss)
        lines += [
            builder.build_quantity("unbiased_noise", fit.variance),
            builder.build_quantity("residual_sd", fit.residual_sd),
        ]
    values = {key: getattr(row, key) for key in _ROW_QUANTITIES}
    return lines + [builder.build_quantity(key, value, symbols) for key, value in values.items() if value is not None]


def _build_table(builder: SolutionBuilder, rows: list[RowInfluence], indices: list[int], residual: Term) -> list[Block]:
    if builder.options.detail == "brief":
        return []
    header = (Symbol("i"), _parse("h_i"), residual, *(QUANTITIES[key].symbol for key in _ROW_QUANTITIES))
    columns: list[list[Inline]] = [[make_number(i + 1) for i in indices]]
    for values in zip(*(rows[i] for i in indices)):
        rounded = iter(round_column([value for value in values if value is not None], builder.digits))
        columns.append(["—" if value is None else next(rounded) for value in values])
    note = translate("diagnostics.all-rows" if builder.shows_all_rows else "diagnostics.some-rows", count=len(indices))
    return [build_paragraph(note), Table(header, tuple(zip(*columns)), given_column_count=1)]


def _build_findings(builder: SolutionBuilder, fit: Fit, rows: list[RowInfluence]) -> list[Block]:
    """Return the rows that exceed the customary thresholds, and the reasons for any undefined values."""
    threshold = fmpq(2 * fit.rank, len(rows))
    tests: dict[str, Callable[[RowInfluence], bool]] = {
        "leverage": lambda row: row.leverage > threshold,
        "outlier": lambda row: abs(row.studentized_residual or 0) > 2,
        "influential": lambda row: (row.cooks_distance or 0) > 1,
        "unit-leverage": lambda row: row.leverage == 1,
        "no-variance": lambda row: row.deleted_residual is not None and row.studentized_residual is None,
    }
    findings: list[Inline] = []
    for key, test in tests.items():
        numbers = [str(i + 1) for i, row in enumerate(rows) if test(row)]
        listed = [*numbers[:MAX_LISTED_ROWS], *["…"] * (len(numbers) > MAX_LISTED_ROWS)]
        if numbers or key in ("leverage", "outlier", "influential"):
            bound = builder.format_equality(_parse("(2 p)/n"), threshold)
            row_list = translate(f"diagnostics.rows.{('none', 'one', 'many')[min(len(numbers), 2)]}", rows=listed)
            findings.append(translate(f"diagnostics.{key}", rows=row_list, bound=bound))
    return [ItemList(tuple(findings))]


def _build_vif(builder: SolutionBuilder, fit: Fit, diagnostics: Diagnostics) -> list[Block]:
    if diagnostics.vif is None or diagnostics.auxiliary_r_squared is None:
        return [build_paragraph(translate("diagnostics.singular"))]
    if len(diagnostics.vif) < 2:
        return []
    r_squared, lines = Element(Symbol("R"), (make_index_symbol("j"),)) ** 2, []
    for j, (value, vif) in enumerate(zip(diagnostics.auxiliary_r_squared, diagnostics.vif), 1):
        symbols = {"R^2": Symbol(f"R_{j}") ** 2, "VIF": Symbol(f"VIF_{j}")}
        builder.bind(symbols["R^2"], value)
        term = fit.design.regressors[j - (not fit.design.has_intercept)].term
        lines.append(builder.build_line(*instantiate_quantity("vif", symbols), vif, term))
    sentence = translate("diagnostics.vif" if fit.design.has_intercept else "diagnostics.uncentred-vif", R=r_squared)
    return [build_paragraph(sentence), build_chain(*lines)]


def _build_figure(fit: Fit, rows: list[RowInfluence], ranking: list[int]) -> list[Block]:
    """Draw evenly spaced rows of large data, and always the most influential ones."""
    stride = -(-len(rows) // (limits.FIGURE_POINTS - MAX_LISTED_ROWS))
    sample = sorted({*range(0, len(rows), stride), *ranking[:MAX_LISTED_ROWS]})
    indices = [i for i in sample if rows[i].studentized_residual is not None]
    fitted = to_floats(fit.fitted_values[i] for i in indices)
    if not indices or not abs(fitted).max() < 1e150:
        return []
    t, h, distances = (
        to_floats(getattr(rows[i], name) for i in indices)
        for name in ("studentized_residual", "leverage", "cooks_distance")
    )
    quantiles = np.array([NormalDist().inv_cdf((k + 0.5) / len(t)) for k in range(len(t))])
    numbers, residual_label = np.array(indices) + 1, translate("axis.studentized")

    def plot(x_label: Inline, y_label: Inline, x: Any, y: Any, guide_slope: int = 0) -> Plot:
        ends = np.array([x.min(), x.max()])
        series = (PlotSeries("guide", stack_points(ends, guide_slope * ends)), PlotSeries("points", stack_points(x, y)))
        return Plot(x_label, y_label, series)

    panels = (
        plot(translate("axis.fitted"), residual_label, fitted, t),
        plot(translate("axis.quantile"), residual_label, quantiles, np.sort(t), guide_slope=1),
        plot(translate("axis.leverage"), residual_label, h, t),
        plot(translate("axis.row"), translate("axis.distance"), numbers, distances),
    )
    thinned = (len(indices), len(rows)) if stride > 1 else None
    return [Figure(translate("figure.diagnostics"), panels, "figure-diagnostics", thinned)]
