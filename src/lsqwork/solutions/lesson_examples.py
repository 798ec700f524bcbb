"""The numerical example that follows a lesson when it is given data."""

import re
from collections.abc import Callable, Mapping
from fractions import Fraction

from flint import fmpq
from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import Block, InlineSequence
from lsqwork.errors import InputError
from lsqwork.fitting import METHODS, Fit, ModelOptions, Selection, select_model
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.fitting.selection import get_polynomial_base
from lsqwork.i18n import Message
from lsqwork.numeric.conversions import get_decimal_exponent
from lsqwork.options import Options
from lsqwork.quantities import LINE, SUMMARY
from lsqwork.solutions import figures, linear_system, matrices, matrix_examples, penalised, statistics
from lsqwork.solutions.bias_variance import build_bias_variance
from lsqwork.solutions.builder import build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.chi_squared_line import solve_by_determinant
from lsqwork.solutions.line import LineSolution, is_line
from lsqwork.solutions.normal_equations import MAX_INVERSE_SIZE
from lsqwork.solutions.predictions import build_predictions
from lsqwork.solutions.solution import Solution
from lsqwork.solutions.uncertainty import build_uncertainty
from lsqwork.tables import Table
from lsqwork.terms import Symbol, map_symbols

MAX_DEFAULT_DEGREE = 9
_INFERENCE_OPTIONS = ("anova", "compare", "derived", "diagnostics", "robust")
_PENALTY_OPTIONS = frozendict({"ridge": "ridge", "lasso": "lasso", "bias-variance": "ridge"})  # by lesson
_RESTRICTED_OPTIONS = ("ridge", "lasso", "bayes", "weights", "degrees", "sigma", *_INFERENCE_OPTIONS)


def _build_default(solution: Solution) -> list[Block]:
    return [
        *solution.build_problem(),
        *solution.build_comparison(),
        *solution.build_calculation(),
        *solution.build_result(),
        *statistics.build_residuals(solution.builder, solution.fit),
    ]


def _build_with_contours(solution: Solution) -> list[Block]:
    return [
        *_build_default(solution),
        *solution.figures.build_loss_figure(statistics.get_coefficient_symbols(solution.builder, solution.fit, "w")),
    ]


def _build_variance(solution: Solution) -> list[Block]:
    line, (_, predictor) = LineSolution(solution.builder, solution.fit), solution.design.regressors
    letters = translate(
        "model.letters",
        x=solution.builder("x"),
        predictor=predictor.term,
        y=solution.builder("y"),
        response=solution.design.response,
    )
    table = line.build_sums() if solution.method == "sums" else line.build_deviations()
    return [
        *solution.build_data(),
        build_paragraph(letters),
        *table,
        *line.build_dispersion(with_unbiased=True),
        *solution.figures.build_figure("data", solution.figures.plot_scatter()),
    ]


def _build_r_squared(solution: Solution) -> list[Block]:
    blocks, builder, fit = _build_default(solution), solution.builder.restrict_fractions(), solution.fit
    lines = [builder.build_quantity("ess", fit.tss - fit.rss), builder.build_line("S_yy", "ESS + RSS", fit.tss)]
    if fit.r_squared is not None:
        lines.append(builder.build_line("r^2", "S_xy^2/(S_xx S_yy)", fit.r_squared))
    figure = solution.figures.build_figure(
        "observed", solution.figures.plot_observed(), solution.figures.plot_residuals()
    )
    return [
        *blocks,
        *build_section("split", [build_paragraph(translate("lesson.split")), build_chain(*lines), *figure]),
    ]


def _build_projection(solution: Solution) -> list[Block]:
    builder, fit = solution.builder, solution.fit
    blocks, rows = (
        [*solution.build_problem(), *solution.build_calculation()],
        solution.design.get_observations(builder.row_indices),
    )
    residuals = builder.build_elided_matrix([[fit.compute_residual(row)] for row in rows])
    fitted = builder.build_elided_matrix([[row.y - fit.compute_residual(row)] for row in rows])
    blocks += linear_system.build_projection(
        matrices.build_equations(builder, fit), fitted, residuals, fit.rss, with_matrix=True
    )
    squares = [
        builder.build_value_line("||y_hat||^2", fit.gram.yty - fit.rss),
        builder.build_line("||y||^2", "||y_hat||^2 + ||e||^2", fit.gram.yty),
    ]
    space = solution.figures.plot_column_space(
        figures.get_vector_labels(solution.design.p, builder("y"), builder("y_hat"), builder("e"))
    )
    curve = solution.figures.plot_curve()
    figure = (
        solution.figures.build_figure("line-and-space", curve, space)
        if curve and space
        else solution.figures.build_figure("space" if solution.design.n == 3 else "span", space)
    )
    ending = [*statistics.build_fitted_equation(builder, fit), *(figure or solution.figures.build_default_figure())]
    return [
        *blocks,
        build_paragraph(translate("lesson.pythagoras")),
        build_chain(*squares),
        *build_section("result", ending),
    ]


def _build_estimator(solution: Solution) -> list[Block]:
    blocks, builder, fit = _build_with_uncertainty(solution), solution.builder.restrict_fractions(), solution.fit
    if fit.std_errors is None or fit.sandwich or solution.design.p > MAX_INVERSE_SIZE:
        return blocks
    formula = Symbol("s") ** 2 * builder("(X^T X)^-1")
    line = builder.build_line(formula, formula, to_object_array(fit.equations.inverse) * fit.variance)
    return [*blocks, build_paragraph(translate("lesson.covariance", w=builder("w_hat"))), build_chain(line)]


def _build_likelihood(solution: Solution) -> list[Block]:
    blocks, builder, fit = _build_default(solution), solution.builder.restrict_fractions(), solution.fit
    symbols = {} if builder.options.notation else {"sigma_hat^2": Symbol("v_hat")}
    lines = [builder.build_quantity("likeliest_noise", fit.rss / solution.design.n, symbols)]
    if fit.rss:
        precision = Symbol("beta_ML" if solution.profile == "prml" else "tau_ML")
        lines.append(builder.build_quantity("likeliest_precision", symbols={"tau_ML": precision}))
    if fit.variance is not None:
        builder.bind(SUMMARY.parse_term("p"), fmpq(fit.rank))
        lines.append(builder.build_quantity("unbiased_noise", fit.variance))
    return [
        *blocks,
        *build_section(
            "noise", [build_paragraph(translate("lesson.noise" if fit.rss else "lesson.no-noise")), build_chain(*lines)]
        ),
    ]


def _build_bayes(solution: Solution) -> list[Block]:
    return [
        *solution.build_problem(),
        *solution.build_comparison(),
        *solution.build_calculation(),
        *solution.build_result(),
        *build_uncertainty(solution.builder, solution.fit),
    ]


def _build_with_uncertainty(solution: Solution) -> list[Block]:
    return [*_build_default(solution), *build_uncertainty(solution.builder, solution.fit)]


def _build_nested_models(solution: Solution) -> list[Block]:
    blocks, nested = _build_default(solution), solution.selection.nested
    if not nested:
        return blocks
    fits = [(translate("axis.full-model"), solution.fit), (translate("axis.nested-model"), nested)]
    return [*blocks, *solution.figures.build_figure("nested", solution.figures.plot_curves(fits))]


def _build_uncertainties(solution: Solution) -> list[Block]:
    builder, fit = solution.builder, solution.fit
    if builder.family is not LINE or fit.design.p != 2:
        return _build_with_uncertainty(solution)
    return [
        *solution.build_problem(),
        *solve_by_determinant(builder, fit),
        *solution.build_result(),
        *statistics.build_residuals(builder, fit),
    ]


def _build_bias_variance(solution: Solution) -> list[Block]:
    return [
        *solution.build_problem(),
        *solution.build_comparison(),
        *solution.build_calculation(),
        *solution.build_result(),
        *build_bias_variance(solution),
    ]


def _build_svd(solution: Solution) -> list[Block]:
    return [*_build_default(solution), *matrix_examples.build_shrinkage(solution)]


class LessonSpec(Struct, frozen=True):
    build: Callable[[Solution], list[Block]] = _build_default
    profile: str | None = None  # the lesson's notation
    method: str | None = "matrix"  # None for the lessons on a straight line
    allowed_options: tuple[str, ...] = ()  # fields of ModelOptions
    symbol_names: Mapping[str, str] = frozendict()  # the lesson's own, where no profile applies
    validate: Callable[[Fit], None] | None = None  # raises InputError if the example does not apply


LESSON_SPECS = {
    "line": LessonSpec(_build_with_contours, method=None),
    "line-by-squares": LessonSpec(_build_with_contours, method=None),
    "variance": LessonSpec(_build_variance, method=None),
    "r-squared": LessonSpec(_build_r_squared, method=None),
    "gradient": LessonSpec(_build_with_contours, "strang"),
    "complex": LessonSpec(_build_with_contours, "strang"),
    "multiple": LessonSpec(),
    "polynomial": LessonSpec(allowed_options=("degrees", "ridge", "lasso", "weights")),
    "projection": LessonSpec(_build_projection, "strang"),
    "pseudo-inverse": LessonSpec(profile="strang", method="pseudo-inverse"),
    "qr": LessonSpec(profile="strang", method="qr"),
    "weighted": LessonSpec(profile="statistics", allowed_options=("weights",)),
    "ridge": LessonSpec(profile="strang", allowed_options=("ridge", "degrees", "weights")),
    "lasso": LessonSpec(profile="strang", allowed_options=("lasso", "degrees", "weights")),
    "bayes": LessonSpec(_build_bayes, "prml", allowed_options=("bayes", "degrees", "weights")),
    "estimator": LessonSpec(_build_estimator, "statistics", allowed_options=_INFERENCE_OPTIONS),
    "likelihood": LessonSpec(_build_likelihood, "statistics"),
    "generalized": LessonSpec(_build_with_uncertainty, "statistics", allowed_options=("robust", "weights", "sigma")),
    "nested-models": LessonSpec(_build_nested_models, "statistics", allowed_options=("anova", "compare")),
    "uncertainties": LessonSpec(
        _build_uncertainties, method=None, allowed_options=("sigma", "derived"), symbol_names=frozendict(a="A", b="B")
    ),
    "bias-variance": LessonSpec(_build_bias_variance, "statistics", allowed_options=("ridge", "degrees")),
    "constrained": LessonSpec(
        matrix_examples.build_constrained, "strang", validate=matrix_examples.validate_constrained
    ),
    "svd": LessonSpec(_build_svd, "strang", "svd"),
    "frisch-waugh": LessonSpec(
        matrix_examples.build_partitioned, "statistics", validate=matrix_examples.validate_partitioned
    ),
    "leave-one-out": LessonSpec(profile="statistics", allowed_options=("diagnostics",)),
    "recursive": LessonSpec(matrix_examples.build_recursive, "prml", validate=matrix_examples.validate_recursive),
}


class LessonData(Struct, frozen=True):
    """The fit for a lesson. `blocks` returns its worked solution as one section."""

    lesson: str
    selection: Selection
    note: Message | None = None  # states any assumed defaults

    def build_blocks(self, options: Options) -> list[Block]:
        spec = LESSON_SPECS[self.lesson]
        solution = Solution(self.selection, options, spec.method, spec.profile)
        if self.lesson == "weighted" and is_line(solution.fit) and not solution.fit.options.method:
            return build_section("data", _build_weighted(Solution(self.selection, options), solution))
        blocks = [*([build_paragraph(self.note)] if self.note else []), *spec.build(solution)]
        if self.lesson != "variance":
            blocks += solution.build_analyses()
            blocks += build_predictions(solution.builder, solution.fit)
        if self.lesson == "bayes":
            blocks += penalised.build_precision_updates(solution.builder.restrict_fractions(), solution.fit)
        if self.lesson == "generalized" and solution.design.weights:  # its hat is for the ordinary estimate
            blocks = map_symbols(blocks, lambda s: s.replace(name=re.sub("^w_hat", "w_tilde", s.name)))
        if spec.symbol_names and not solution.profile:
            blocks = map_symbols(blocks, lambda s: s.replace(name=spec.symbol_names.get(s.name, s.name)))
        return build_section("data", solution.apply_notation([*blocks, *solution.build_cross_check()]))


def _build_weighted(line: Solution, general: Solution) -> list[Block]:
    """Solve as a line and then in matrix form, each in its own notation."""
    line_blocks = line.apply_notation([*_build_default(line), *build_predictions(line.builder, line.fit)])
    return [*line_blocks, *general.apply_notation([*general.build_calculation(), *general.build_cross_check()])]


def fit_lesson_data(
    lesson: str, table: Table, formula: str | None = None, model: ModelOptions | None = None
) -> LessonData:
    """Fit `formula` to `table` for `lesson`, with defaults for any model option that the lesson requires.

    Raises InputError if the formula or an option in `model` does not apply to the lesson.
    """
    spec, model = LESSON_SPECS[lesson], model or ModelOptions()
    for name in _RESTRICTED_OPTIONS:
        if getattr(model, name) and name not in spec.allowed_options:
            raise InputError("fitting.lesson.option", lesson=lesson, option=f"--{name}")
    if model.method and model.method not in (("deviations", "sums") if spec.method is None else METHODS[2:]):
        raise InputError("fitting.lesson.option", lesson=lesson, option=f"--method {model.method}")
    if lesson == "weighted" and not model.weights:
        raise InputError("fitting.lesson.weights", columns=list(table.columns))
    if lesson == "uncertainties" and not model.sigma:
        raise InputError("fitting.lesson.sigma", columns=list(table.columns))
    if lesson == "generalized" and (model.weights or model.sigma):
        return LessonData(lesson, select_model(table, formula, model), translate("lesson.diagonal"))
    if lesson == "generalized" and not model.robust:
        hint = translate("lesson.robust", option=_format_option("robust"), weights=_format_option("weights"))
        return LessonData(lesson, select_model(table, formula, replace(model, robust="hc0")), hint)
    if lesson == "leave-one-out":
        return LessonData(lesson, select_model(table, formula, replace(model, diagnostics=True)))
    if lesson == "nested-models":
        note = None if model.compare else translate("lesson.anova", option=_format_option("compare"))
        return LessonData(lesson, select_model(table, formula, replace(model, anova=True)), note)
    if (penalty := _PENALTY_OPTIONS.get(lesson)) and not model.penalties:
        searched = replace(model, **{penalty: (Fraction(1),) if model.degrees else "cv"})
        return LessonData(
            lesson,
            select_model(table, formula, searched),
            translate("lesson.unit" if model.degrees else "lesson.searched", option=_format_option(penalty)),
        )
    selection = select_model(table, formula, model)
    fit = selection.fit
    if spec.validate:
        spec.validate(fit)
    if spec.method is None and not model.sigma and not (is_line(fit) and fit.design.has_intercept):
        raise InputError("fitting.lesson.line", lesson=lesson)
    if lesson == "bayes" and not model.bayes:
        return LessonData(
            lesson,
            select_model(table, formula, replace(model, bayes=_choose_precisions(fit))),
            translate("lesson.precisions", option=_format_option("bayes")),
        )
    if lesson == "polynomial" and not model.degrees and not selection.candidates:
        return LessonData(
            lesson, _compare_degrees(table, formula, fit), translate("lesson.degrees", option=_format_option("degrees"))
        )
    return LessonData(lesson, selection, translate("lesson.real") if lesson == "complex" else None)


def _format_option(name: str) -> InlineSequence:
    return InlineSequence((f"--{name}",), "code")


def _choose_precisions(fit: Fit) -> tuple[Fraction, Fraction]:
    """Powers of ten near the reciprocals of the largest squared coefficient and of the residual variance."""
    variances = max(w * w for w in fit.coefficients), fit.variance or fit.tss / fit.design.n / 100
    alpha, beta = (
        Fraction(10) ** -get_decimal_exponent(3 * variance) if variance else Fraction(1) for variance in variances
    )
    return alpha, beta


def _compare_degrees(table: Table, formula: str | None, fit: Fit) -> Selection:
    """Compare degrees 1 and 2 with the formula's degree or, for a line, with one high enough to overfit."""
    design = fit.design
    if get_polynomial_base(design.formula, table) is None:
        raise InputError("fitting.not-polynomial")
    formula_degree, distinct_count = (
        design.p - design.has_intercept,
        len({row.x[-1] for rows in design.sample for row in rows.to_observations()}),
    )
    max_degree = formula_degree if formula_degree > 2 else max(3, min(distinct_count - 1, MAX_DEFAULT_DEGREE))
    selection = select_model(table, formula, replace(fit.options, degrees=(1, 2, max_degree)))
    matching_fits = [c.fit for c in selection.candidates if c.fit.design.formula == design.formula]
    if formula_degree > 1 and not matching_fits:  # such as y ~ x + x^3, which is none of them
        return Selection(fit)
    return replace(selection, fit=matching_fits[0]) if formula_degree > 1 else selection
