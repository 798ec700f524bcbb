"""Predictions at new points, with their confidence and prediction intervals."""

from flint import arb, fmpq

from lsqwork.document import Block, Inline, Row
from lsqwork.fitting import Fit
from lsqwork.fitting.fit import Prediction
from lsqwork.fitting.normal_equations import to_object_array
from lsqwork.numeric.conversions import compute_sqrt, with_working_precision
from lsqwork.quantities import INFERENCE, INFLUENCE, LINE, QUANTITIES
from lsqwork.solutions.builder import SolutionBuilder, build_chain, build_paragraph, build_section, translate
from lsqwork.solutions.figures import Figures
from lsqwork.solutions.number_format import format_rounded
from lsqwork.solutions.statistics import build_inverse_symbol, format_percentage
from lsqwork.solutions.uncertainty import (
    apply_standard_error,
    build_critical_value,
    build_interval,
    build_inverse_line,
    count_distinguishing_digits,
    get_line_prefix,
)
from lsqwork.terms import Call, Mul, Relation, Symbol, make_label

_FITTED, _OBSERVED = Symbol("y_hat_0"), Symbol("y_0")


def build_predictions(builder: SolutionBuilder, fit: Fit) -> list[Block]:
    blocks = [*_build_prediction(builder, fit, point) for point in fit.predictions]
    if blocks and fit.kind == "ordinary" and builder.options.detail != "brief":
        figures = Figures(fit)
        blocks += figures.build_figure(
            "intervals", figures.plot_intervals(), level=format_percentage(fit.options.confidence)
        )
    return build_section("predictions", blocks)


@with_working_precision
def _build_prediction(builder: SolutionBuilder, fit: Fit, prediction: Prediction) -> list[Block]:
    design = fit.design
    point = [
        Relation(make_label(name), "=", make_label(v) if isinstance(v, str) else builder.format_number(v))
        for name, v in prediction.point.items()
    ]
    blocks: list[Block] = [
        build_paragraph(translate("predict.at", point=point, response=design.response)),
        build_chain(*_build_mean(builder, fit, prediction)),
    ]
    sentences: list[Inline] = []
    if prediction.mean_interval and fit.noise_variance:
        bounds = (*prediction.mean_interval, *(prediction.interval or ()))
        digits = count_distinguishing_digits(bounds, builder.digits)
        if fit.kind != "bayes" and builder.options.detail != "brief":
            blocks += _build_intervals(builder, fit, prediction, digits)
        key = "credible" if fit.kind == "bayes" else "intervals" if prediction.interval else "mean-interval"
        ends = {name: format_rounded(bound, digits).term for name, bound in zip("abcd", bounds)}
        sentences.append(translate(f"predict.{key}", level=format_percentage(fit.options.confidence), **ends))
        if fit.sandwich:
            sentences.append(translate("predict.robust"))
        elif design.weights and prediction.weight is None:
            columns = list(map(make_label, design.weight_columns))
            sentences.append(
                translate(f"predict.{'no-sigma' if fit.options.sigma else 'unit-weight'}", columns=columns)
            )
    if isinstance(design.response, Call) and design.response.function in ("log", "ln") and abs(prediction.mean) < 1000:
        back_transformed = builder.format_equality(Call("exp", _FITTED), arb(prediction.mean).exp())
        sentences.append(translate("predict.back", column=design.response.body, value=back_transformed))
    for name in prediction.extrapolated_predictors:
        low, high = map(builder.format_number, design.ranges[name])
        sentences.append(translate("predict.outside", column=make_label(name), low=low, high=high))
    sentences += [translate("predict.undetermined")] * (not prediction.is_estimable)
    return [*blocks, *([build_paragraph(*sentences)] if sentences else [])]


def _build_mean(builder: SolutionBuilder, fit: Fit, prediction: Prediction) -> list[list[Row]]:
    if builder.family is LINE:
        builder.bind("x_0", prediction.row[-1])
        return [
            builder.build_quantity("prediction" if fit.design.has_intercept else "origin_prediction", prediction.mean)
        ]
    lines = [build_row_line(builder, prediction.row, translate("predict.row", X=builder("X")))]
    if fit.kind != "bayes":
        return [*lines, builder.build_line("y_hat_0", "phi^T w_hat", prediction.mean, QUANTITIES["prediction"].name)]
    return [
        *lines,
        builder.build_quantity("predictive_mean", prediction.mean),
        builder.build_value_line("phi^T S phi", prediction.mean_variance),
        builder.build_quantity("predictive_variance", prediction.variance),
    ]


def build_row_line(builder: SolutionBuilder, row: list[fmpq], reason: Inline) -> list[Row]:
    """Return the line for φ, a row of X as a column, and bind φ and φᵀ."""
    builder.bind("phi^T", to_object_array(row).T)
    return builder.build_value_line("phi", to_object_array(row), reason)


def _build_intervals(builder: SolutionBuilder, fit: Fit, prediction: Prediction, digits: int) -> list[Block]:
    assert prediction.mean_interval
    mean_error = apply_standard_error(_FITTED)
    builder.bind(INFERENCE.parse_term("s^2"), fit.variance)
    blocks: list[Block] = [
        build_paragraph(build_critical_value(builder, fit), translate("predict.mean")),
        build_chain(
            *_build_mean_error(builder, fit, prediction),
            *build_interval(builder, _FITTED, mean_error, prediction.mean_interval, digits),
        ),
    ]
    if prediction.interval is None:
        return blocks
    noise, weight, note = Symbol("s") ** 2, prediction.weight or fmpq(1), None
    if fit.design.weights:
        symbol, value = (
            (Symbol("sigma_0"), compute_sqrt(1 / weight)) if fit.options.sigma else (Symbol("w_new"), weight)
        )
        noise = symbol**2 if fit.options.sigma else noise / symbol
        builder.bind(symbol, value)
        note = translate(
            f"predict.{'sigma' if fit.options.sigma else 'weight'}", value=builder.format_equality(symbol, value)
        )
    error = builder.build_quantity("prediction_error", compute_sqrt(prediction.variance), {"s^2": noise})
    bounds = build_interval(builder, _FITTED, QUANTITIES["prediction_error"].symbol, prediction.interval, digits)
    return [*blocks, build_paragraph(translate("predict.new", y=_OBSERVED), note), build_chain(error, *bounds)]


def _build_mean_error(builder: SolutionBuilder, fit: Fit, prediction: Prediction) -> list[list[Row]]:
    error = compute_sqrt(prediction.mean_variance)
    if builder.family is LINE:
        key = f"{get_line_prefix(fit)}se_fitted" if fit.design.has_intercept else "origin_se_fitted"
        return [builder.build_quantity(key, error)]
    matrix = INFLUENCE.parse_term("V") if fit.sandwich else build_inverse_symbol(fit)
    if fit.equations.null_vectors:
        matrix = Call("pinv", matrix.children[0])
    form, is_scaled = Mul((builder("phi^T"), matrix, builder("phi"))), not (fit.sandwich or fit.options.sigma)
    value = fit.equations.compute_inverse_form(prediction.row) if is_scaled else prediction.mean_variance
    lines = [*build_inverse_line(builder, fit), builder.build_line(Symbol("c"), form, value)]
    key = "standard_error" if is_scaled else "unscaled_standard_error"
    return [*lines, builder.build_quantity(key, error, {"b": _FITTED, "v": Symbol("c")})]
