"""The analysis of variance, the partial F test and the test for lack of fit."""

from flint import fmpq
from msgspec.structs import replace

from lsqwork.document import Block, Inline, Row, Table
from lsqwork.fitting import Fit
from lsqwork.fitting.f_tests import FTest, compute_lack_of_fit, compute_partial_f
from lsqwork.numeric.conversions import from_fraction
from lsqwork.quantities import INFERENCE, LINE, QUANTITIES
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.statistics import (
    MAX_EQUATION_TERMS,
    RSS,
    TSS,
    build_equation_row,
    build_reading_columns,
    format_percentage,
    get_regressor_name,
    get_weight_symbol,
)
from lsqwork.solutions.table_rounding import Column, format_summands
from lsqwork.solutions.uncertainty import describe_overall_hypothesis
from lsqwork.terms import ONE, Element, Sum, Symbol, Term, make_equation, make_index_symbol, make_number

_parse = INFERENCE.parse_term


def build_anova(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    """Return the ANOVA section and, if rows repeat, the lack-of-fit section."""
    count, regression_ss = fit.model_degrees_of_freedom, fit.regression_ss
    lines = [
        *_build_missing_sums(builder, fit),
        *([] if TSS in builder.bindings else [builder.build_value_line(TSS, fit.tss, translate("residuals.total"))]),
        builder.build_quantity("regression_ss", regression_ss),
    ]
    builder.bind(_parse("k"), fmpq(count))
    if fit.f_statistic is not None:
        lines += _build_f_lines(builder, "anova_f", fit.f_statistic, ("MSR", "MSE"))
    introduction = translate(
        "anova.intro",
        k=builder.format_equality(_parse("k"), fmpq(count)),
        freedom=_format_freedom(fit.design.n, fit.rank),
    )
    test = FTest(regression_ss, count, fit.rss, fit.degrees_of_freedom, fit.f_statistic)
    blocks: list[Block] = [build_paragraph(introduction, _build_caveat(fit)), build_chain(*lines)]
    blocks += _build_table(builder, test, ("regression", "residual", "total"))
    blocks += _build_decision(fit, test, describe_overall_hypothesis(fit))
    return [*build_section("anova", blocks), *_build_lack_of_fit(builder, fit)]


def build_partial_f(builder: SolutionBuilder, fit: Fit, nested: Fit) -> list[Block]:
    test = compute_partial_f(fit, nested)
    builder.bind(_parse("q"), fmpq(test.degrees_of_freedom))
    lines = _build_missing_sums(builder, fit)
    if builder.family is not LINE and nested.design.p <= MAX_EQUATION_TERMS:
        lines.append([replace(build_equation_row(builder, nested), reason=translate("anova.nested-fit"))])
    lines += [
        builder.build_value_line(_parse("RSS_0"), nested.rss, translate("anova.nested-rss")),
        builder.build_quantity("extra_ss", test.sum_of_squares),
    ]
    if test.statistic is not None:
        lines += _build_f_lines(builder, "partial_f", test.statistic, ("MS_Delta", "MSE"))
    introduction = translate(
        "anova.nested",
        terms=list(map(get_regressor_name, nested.design.regressors)),
        q=builder.format_equality(_parse("q"), fmpq(test.degrees_of_freedom)),
    )
    blocks: list[Block] = [build_paragraph(introduction, _build_caveat(fit)), build_chain(*lines)]
    blocks += _build_table(builder, test, ("extra", "full", "nested"))
    conclusion = _build_decision(fit, test, translate("anova.nested-hypothesis"))
    return build_section("partial-f", [*blocks, *conclusion])


def _build_lack_of_fit(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    if not (result := compute_lack_of_fit(fit)):
        return []
    test, means = result
    rows, group_count = fit.design.get_observations(builder.row_indices), fmpq(fit.rank + test.degrees_of_freedom)
    builder.bind(_parse("c"), group_count)
    response = Element(builder("y"), (make_index_symbol("i"),))
    square, columns = (response - _parse("y_tilde_i")) ** 2, build_reading_columns(builder, fit)
    if fit.design.weights:
        columns.append(Column(weight := get_weight_symbol(builder), [row.weight for row in rows]))
        square = weight * square
    displayed_means = [means[i] for i in builder.row_indices]
    squares = [row.weight * (row.y - mean) ** 2 for row, mean in zip(rows, displayed_means)]
    columns += [Column(_parse("y_tilde_i"), displayed_means), Column(square, squares, square, test.error_ss)]
    pure_error = Sum(square, make_index_symbol("i"), ONE, _parse("n"))
    lines = [
        builder.build_line(_parse("SSPE"), pure_error, test.error_ss, QUANTITIES["pure_error_ss"].name),
        builder.build_quantity("lack_of_fit_ss", test.sum_of_squares),
    ]
    if test.statistic is not None:
        lines += _build_f_lines(builder, "lack_of_fit_f", test.statistic, ("MSLF", "MSPE"))
    introduction = translate(
        "anova.weighted-groups" if fit.design.weights else "anova.groups",
        c=builder.format_equality(_parse("c"), group_count),
        mean=_parse("y_tilde_i"),
    )
    blocks = [build_paragraph(introduction), *builder.build_table(columns, len(columns) - 2), build_chain(*lines)]
    blocks += _build_table(builder, test, ("lack", "pure", "residual"))
    conclusion = _build_decision(fit, test, translate("anova.lack-hypothesis"))
    return build_section("lack-of-fit", [*blocks, *conclusion])


def _build_decision(fit: Fit, test: FTest, hypothesis: Inline) -> list[Block]:
    """Return the paragraph that states `hypothesis` and whether `test` rejects it."""
    if test.p_value is None:
        return []
    significance = 1 - fit.options.confidence
    key = "anova.rejected" if test.p_value < from_fraction(significance) else "anova.not-rejected"
    return [build_paragraph(hypothesis, translate(key, significance=format_percentage(significance)))]


def _build_f_lines(builder: SolutionBuilder, key: str, value: fmpq, names: tuple[str, str]) -> list[list[Row]]:
    """Return the two mean squares of the F statistic `key`, under `names`, and then their ratio."""
    mean_squares = dict(zip(QUANTITIES[key].formula.children, map(Symbol, names)))
    reason = translate("anova.mean-square")
    lines = [
        builder.build_line(
            name, quotient, builder.bindings[quotient.children[0]] / builder.evaluate(quotient.children[1]), reason
        )
        for quotient, name in mean_squares.items()
    ]
    return [*lines, builder.build_quantity(key, value, mean_squares)]


def _build_missing_sums(builder: SolutionBuilder, fit: Fit) -> list[list[Row]]:
    """Bind p, and return the line for RSS unless it has been displayed."""
    builder.bind(_parse("p"), fmpq(fit.rank))
    name = QUANTITIES["weighted_rss" if fit.design.weights else "rss"].name
    return [] if RSS in builder.bindings else [builder.build_value_line(RSS, fit.rss, name)]


def _build_caveat(fit: Fit) -> Inline | None:
    return translate("anova.not-robust") if fit.options.robust else None


def _format_freedom(n: int, p: int) -> Term:
    return make_equation(_parse("n - p"), make_number(n - p))


def _build_table(builder: SolutionBuilder, test: FTest, sources: tuple[str, str, str]) -> list[Block]:
    """Return the ANOVA table of `test`. `sources` name the tested sum of squares, the error and their total."""
    sums = (test.sum_of_squares, test.error_ss, test.sum_of_squares + test.error_ss)
    counts = (
        test.degrees_of_freedom,
        test.error_degrees_of_freedom,
        test.degrees_of_freedom + test.error_degrees_of_freedom,
    )
    rows: list[list[Inline]] = [
        [translate(f"anova.source.{source}"), term, make_number(count), "", "", ""]
        for source, term, count in zip(sources, format_summands(sums[:2], builder.digits), counts)
    ]
    for row, total, count in zip(rows[:2], sums, counts):
        row[3] = builder.format_decimal(total / count) if count else ""
    if test.p_value is not None:
        rows[0][4:] = builder.format_decimal(test.statistic), builder.format_p_value(test.p_value)
    header = tuple(translate(f"column.{key}") for key in ("source", "squares", "freedom", "mean-square", "f", "p"))
    table = Table(header, tuple(map(tuple, rows[:2])), tuple(rows[2]), given_column_count=1)
    return [table] if test.p_value is not None else [table, build_paragraph(translate("anova.undefined"))]
