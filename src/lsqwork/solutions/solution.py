"""The worked solution of a fit, section by section."""

from pathlib import Path

from flint import fmpq
from msgspec.structs import replace

from lsqwork.document import Block, Document, Inline, ItemList, Row
from lsqwork.fitting import Fit, Selection, cross_check
from lsqwork.fitting.model import format_model_term
from lsqwork.notation import PROFILES
from lsqwork.numeric.conversions import from_fraction
from lsqwork.options import Options
from lsqwork.quantities import KNOWN_SIGMA, LINE, MATRIX
from lsqwork.solutions import anova, laboratory, matrices, penalised, statistics
from lsqwork.solutions.builder import (
    SolutionBuilder,
    build_chain,
    build_paragraph,
    build_section,
    instantiate_quantity,
    translate,
)
from lsqwork.solutions.diagnostics import build_diagnostics
from lsqwork.solutions.excerpts import restate_symbols
from lsqwork.solutions.factorisations import solve_by_method
from lsqwork.solutions.figures import Figures
from lsqwork.solutions.library_equivalents import build_equivalents
from lsqwork.solutions.line import LineSolution, is_line, is_weighted_mean
from lsqwork.solutions.number_format import format_short_decimal
from lsqwork.solutions.penalty_plots import plot_path
from lsqwork.solutions.predictions import build_predictions
from lsqwork.solutions.symbol_renaming import (
    find_column_symbols,
    get_column_letter,
    italicise_columns,
    mark_estimates,
    name_coefficients,
    rename_symbols,
    subscript_uncertainties,
)
from lsqwork.solutions.table_rounding import MAX_MAGNITUDE
from lsqwork.solutions.uncertainty import build_uncertainty
from lsqwork.terms import (
    DOTS,
    ONE,
    Call,
    Element,
    Sum,
    Symbol,
    Term,
    get_factors,
    make_equation,
    make_index_symbol,
    make_label,
    make_number,
    make_product,
    make_sum,
    map_symbols,
)

MAX_LISTED_LINES = 10
_KNOWN_SIGMA_NAMES = frozendict(SE="sigma", t_star="z_star")  # as in the laboratory


def get_suitable_methods(fit: Fit) -> list[str]:
    """Return the solution methods that apply to `fit`, the default first."""
    design = fit.design
    if fit.kind in ("lasso", "bayes"):
        return ["matrix"]
    if fit.equations.null_vectors:
        return ["elimination", *["pseudo-inverse", "svd"] * (not design.weights)]
    is_plain = fit.kind == "ordinary" and not design.weights
    general = ["matrix", "elimination", *["qr", "pseudo-inverse", "svd"] * is_plain]
    if fit.options.robust or (
        fit.options.diagnostics and (design.weights or not design.has_intercept or not is_line(fit))
    ):
        return general  # their formulas need X
    if is_weighted_mean(fit):
        return ["sums", *general]
    tables = ["deviations", "sums"][not design.has_intercept :]
    if fit.options.sigma:
        tables.reverse()  # as in the laboratory
    return tables + general if is_line(fit) else general + tables * matrices.can_tabulate(fit)


def _suits_fractions(fit: Fit) -> bool:
    """Return False for decimal measurements, and for large integers whose mean is a repeating decimal."""
    gram = fit.gram
    if fit.options.sigma or not fit.exact or any(x.q > 1 and format_short_decimal(x) for x in gram.sums.entries()):
        return False
    columns = range(fit.design.p + 1)
    is_small = all(gram.sums[j + 1, j + 1] <= gram.total_weight * MAX_MAGNITUDE**2 for j in columns)
    return is_small or all(format_short_decimal(gram.compute_mean(j)) for j in columns)


class Solution:
    """Builds the parts of a solution. Call the methods in document order: later parts use earlier results."""

    def __init__(
        self, selection: Selection, options: Options, method: str | None = None, profile: str | None = None
    ) -> None:
        self.selection, self.fit, self.design = selection, selection.fit, selection.fit.design
        self.requested_method, suitable = self.fit.options.method or method, get_suitable_methods(self.fit)
        self.method = self.requested_method if self.requested_method in suitable else suitable[0]
        uses_line_formulas = (is_line(self.fit) or is_weighted_mean(self.fit)) and self.method in ("deviations", "sums")
        self.builder = SolutionBuilder(LINE if uses_line_formulas else MATRIX, options, self.design.n)
        if not _suits_fractions(self.fit):
            self.builder.fraction_digits = 0
        self.builder.bind("n", fmpq(self.design.n))
        self.figures = Figures(self.fit, selection.true_curve)
        self.profile: str | dict[str, str] | None = options.notation or profile

    @property
    def symbol_bindings(self) -> dict[str, tuple[str, Term]]:
        """Map y, and x for a line, to its name in this notation and the term that it denotes."""
        letters = PROFILES[self.profile] if isinstance(self.profile, str) else self.profile
        letters = letters or {"response": "y", "ordinate": "y", "abscissa": "x"}
        if statistics.has_abscissa(self.builder, self.fit):
            predictor = self.design.regressors[-1].term
            return {"y": (letters["ordinate"], self.design.response), "x": (letters["abscissa"], predictor)}
        return {"y": (letters["ordinate" if self.builder.family is LINE else "response"], self.design.response)}

    @property
    def shared_names(self) -> list[str]:
        """The columns whose name equals the symbol that denotes them."""
        return [letter for letter, term in self.symbol_bindings.values() if term == make_label(letter)]

    def build_data(self) -> list[Block]:
        design, table = self.design, self.design.table
        key = f"data.{'file' if table.name else 'rows'}{'-single' * (design.n == 1)}"
        source = translate(key, n=design.n, file=Path(table.name or "").name)
        notes: list[Inline] = [*table.notes, *([design.dropped_note] if design.dropped_note else [])]
        if lines := design.zero_weight_lines:
            notes.append(
                translate(
                    "data.weightless", lines=[*lines[:MAX_LISTED_LINES], *["…"] * (len(lines) > MAX_LISTED_LINES)]
                )
            )
        for name, levels in design.levels.items():
            notes.append(translate("data.levels", column=make_label(name), levels=[str(level) for level in levels]))
        return [
            build_paragraph(source, self.selection.default_model_note),
            *([ItemList(tuple(notes))] if notes else []),
        ]

    def build_model(self) -> list[Block]:
        builder, fit, design = self.builder, self.fit, self.design
        terms = statistics.get_model_terms(builder, fit)
        renamed = {
            role: term for role, (letter, term) in self.symbol_bindings.items() if get_column_letter(term) != letter
        }
        if len(renamed) == 2:
            introduction = translate(
                "model.line", x=builder("x"), predictor=renamed["x"], y=builder("y"), response=renamed["y"]
            )
        elif renamed:
            [(letter, term)] = renamed.items()
            introduction = translate("model.general", y=builder(letter), response=term)
        else:
            introduction = translate("model.plain")
        summands = [
            make_product([w, *get_factors(term)])
            for w, term in zip(statistics.get_coefficient_symbols(builder, fit, "w"), terms)
        ]
        summands = statistics.order_terms(builder, summands)
        right = make_sum(
            summands if len(summands) <= statistics.MAX_EQUATION_TERMS else [*summands[:3], DOTS, summands[-1]]
        )
        if fit.kind == "bayes":
            alpha, beta = (
                builder.format_equality(name, from_fraction(v)) for name, v in zip(("alpha", "beta"), fit.options.bayes)
            )
            objective_note = translate("model.bayes", alpha=alpha, beta=beta)
        elif fit.options.sigma:
            objective_note = translate("model.chi-squared")
        elif fit.kind == "ordinary":
            objective_note = translate("model.weighted" if design.weights else "model.ordinary")
        else:
            objective_note = translate(f"model.{fit.kind}", strength=builder.format_equality("lambda", fit.penalty))
        left = KNOWN_SIGMA.parse_term("chi^2") if fit.options.sigma else None
        return [
            build_paragraph(introduction),
            build_chain([Row(builder("y_hat"), "=", right)]),
            build_paragraph(self._describe_weights(), objective_note),
            build_chain([Row(left, "=" if left else "", self.build_objective())]),
        ]

    def _describe_weights(self) -> Inline | None:
        builder, weighting = self.builder, self.design.weighting
        if weighting is None:
            return None
        is_column = isinstance(weighting.term, Symbol)
        if not weighting.is_sigma:
            key = "model.weights" if is_column else "model.weight-expression"
            return translate(key, w=builder("w" if builder.family is LINE else "W"), column=weighting.term)
        weight = instantiate_quantity("sigma_weight", {"w_i": statistics.get_weight_symbol(builder)})
        key = "model.sigma" if is_column else "model.sigma-expression"
        return translate(
            key, sigma=KNOWN_SIGMA.parse_term("sigma_i"), source=weighting.term, weight=make_equation(*weight)
        )

    def build_objective(self) -> Term:
        builder, fit, weighted = self.builder, self.fit, self.design.weights
        if builder.family is LINE:
            residual = f"(y_i {'- a' * self.design.has_intercept} {'- b x_i' * statistics.has_abscissa(builder, fit)})"
            return (
                KNOWN_SIGMA.parse_term(f"sum(({residual}/sigma_i)^2)")
                if fit.options.sigma
                else builder(f"sum({'w_i' if weighted else ''} {residual}^2)")
            )
        loss = builder("(y - X w)^T W (y - X w)" if weighted else "||y - X w||^2")
        if fit.kind == "ordinary":
            return loss
        if fit.kind == "bayes":
            return make_product([builder("beta"), *get_factors(loss)]) + builder("alpha ||w||^2")
        if not fit.has_unpenalized_intercept:
            return loss + builder("lambda ||w||_1" if fit.kind == "lasso" else "lambda ||w||^2")
        j, count = make_index_symbol("j"), self.design.p - 1
        coefficient = Element(builder("w"), (j if count > 1 else ONE,))
        penalty = Call("abs", coefficient) if fit.kind == "lasso" else coefficient**2
        return loss + builder("lambda") * (Sum(penalty, j, ONE, make_number(count)) if count > 1 else penalty)

    def build_problem(self) -> list[Block]:
        is_unsuitable = self.fit.options.method not in (None, self.method)
        notes = [build_paragraph(translate("model.unsuited", method=self.requested_method))] * is_unsuitable
        for candidate in self.selection.candidates:
            if candidate.fit is self.fit:
                notes.append(
                    build_paragraph(translate("model.chosen", setting=penalised.build_caption(self.builder, candidate)))
                )
        return build_section("model", [*self.build_data(), *self.build_model(), *notes])

    def build_comparison(self) -> list[Block]:
        blocks = penalised.build_comparison(self.builder, self.selection)
        curves = [
            (penalised.build_caption(self.builder, c), c.fit) for c in penalised.select_representatives(self.selection)
        ]
        return blocks and build_section(
            "comparison",
            [
                *blocks,
                *self.figures.build_figure(
                    "degrees" if self.fit.options.degrees else "strengths", self.figures.plot_curves(curves)
                ),
                *self.figures.build_figure(
                    "errors", self.figures.plot_errors(self.selection) if self.selection.test_designs else None
                ),
            ],
        )

    def build_calculation(self) -> list[Block]:
        builder, fit = self.builder, self.fit
        if builder.family is LINE:
            line = LineSolution(builder, fit)
            if is_weighted_mean(fit):
                return line.build_weighted_mean()
            table = line.build_deviations() if self.method == "deviations" else line.build_sums()
            return [*table, *line.build_dispersion(), *line.build_coefficients()]
        equations = matrices.build_equations(builder, fit)
        if self.method in ("deviations", "sums"):
            return (matrices.solve_by_sums if self.method == "sums" else matrices.solve_by_deviations)(equations, fit)
        blocks = matrices.build_design_matrix(equations, fit)
        if fit.kind in ("lasso", "bayes"):
            return blocks + (penalised.build_lasso_solution if fit.kind == "lasso" else penalised.build_posterior)(
                equations, fit
            )
        if self.method != "qr":
            products = (
                penalised.build_ridge_equations(equations, fit) if fit.kind == "ridge" else equations.build_products()
            )
            blocks += build_section("normal-equations", products)
        return blocks + solve_by_method(equations, self.method)

    def build_result(self) -> list[Block]:
        figures = self.figures
        plots = [*figures.build_default_figure(), *figures.build_figure("path", plot_path(self.fit))]
        return build_section("result", [*statistics.build_fitted_equation(self.builder, self.fit), *plots])

    def build_analyses(self, with_anova: bool = False) -> list[Block]:
        """Return the sections that the model options request."""
        builder, fit, selection = self.builder.restrict_fractions(), self.fit, self.selection
        blocks = penalised.build_evidence(builder, fit)
        if fit.options.anova or with_anova:
            blocks += anova.build_anova(builder, fit)
        if selection.nested:
            blocks += anova.build_partial_f(builder, fit, selection.nested)
        if selection.diagnostics:
            blocks += build_diagnostics(builder, fit, selection.diagnostics)
        if test := selection.test_designs.get(self.design):
            figure = self.figures.build_figure("test", self.figures.plot_test_data(replace(fit, design=test)))
            blocks += build_section("test", [*penalised.build_test_error(builder, selection), *figure])
        if fit.options.sigma or selection.derived:
            blocks += laboratory.build_derived_quantities(builder, fit, selection.derived)
            blocks += laboratory.build_measurements(builder, fit, selection.derived)
        return blocks

    def build_cross_check(self) -> list[Block]:
        fit = self.fit
        if fit.kind == "lasso":
            omission_key = None if all(fit.coefficients[fit.has_unpenalized_intercept :]) else "inactive"
        else:
            omission_key = "dependent" if fit.equations.null_vectors else None
        precision_key = "exact" if fit.exact else "approximate" if fit.design.approximated else "precise"
        return statistics.build_cross_check(
            cross_check(fit), precision_key, fit.has_unpenalized_intercept, omission_key
        )

    def apply_notation(self, blocks: list[Block]) -> list[Block]:
        predictors = [] if self.builder.family is LINE else self.design.formula.predictors
        if self.fit.options.sigma:
            blocks = map_symbols(
                blocks, lambda symbol: symbol.replace(name=_KNOWN_SIGMA_NAMES.get(symbol.name, symbol.name))
            )
        if (
            self.profile == "strang"
            and self.fit.kind == "ordinary"
            and len(predictors) == self.design.has_intercept == 1
        ):
            blocks = name_coefficients(blocks, self.design.p)
        if self.builder.family is LINE and self.profile == "statistics":  # where β₁ is the unknown true slope
            blocks = mark_estimates(blocks)
        blocks = rename_symbols(restate_symbols(blocks, self.builder.options), self.builder.family, self.profile)
        blocks = italicise_columns(blocks, self.shared_names, predictors)
        return subscript_uncertainties(blocks) if self.fit.options.sigma else blocks


def build_fit_document(selection: Selection, options: Options) -> Document:
    """Return the worked solution of the fit in `selection`."""
    solution = Solution(selection, options)
    builder, fit = solution.builder, selection.fit
    if builder.family is LINE and is_line(fit) and not solution.profile:
        solution.profile = find_column_symbols(fit.design.regressors[-1].term, fit.design.response)
    blocks = [
        *solution.build_problem(),
        *solution.build_comparison(),
        *solution.build_calculation(),
        *solution.build_result(),
    ]
    with_anova = options.detail == "full" and fit.f_statistic is not None and not fit.options.sigma
    blocks += [
        *statistics.build_residuals(builder, fit),
        *build_uncertainty(builder, fit, with_anova),
        *solution.build_analyses(with_anova),
        *build_predictions(builder, fit),
    ]
    blocks += solution.build_cross_check()
    if options.detail != "brief":
        blocks += build_equivalents(fit, builder.digits, has_variances=LINE.parse_term("s_x^2") in builder.bindings)
    title = translate(f"heading.{fit.kind}", response=format_model_term(fit.design.response))
    return Document(title, tuple(solution.apply_notation(blocks)))
