import numpy as np
import pytest
from pytest import approx

import lsqwork
from lsqwork.document import Figure, walk_document
from lsqwork.numeric.conversions import to_float
from lsqwork.options import Options
from lsqwork.solutions.figures import Figures
from lsqwork.solutions.penalty_plots import plot_path

DATA = {"x": [0, 1, 3, 4], "y": [1, 2, 2, 6]}


def build_figures(data=DATA, **options):
    return Figures(lsqwork.fit(data, **options).selection.fit)


def test_the_band_is_the_interval_for_a_new_observation():
    actual = build_figures(bayes=(2, 25), predict=4)
    band = actual.plot_curve().series[0]
    assert band.points[-1] == approx((4, *map(to_float, actual.fit.predictions[0].interval)))


def test_the_column_space_keeps_lengths_and_angles():
    space = build_figures().plot_column_space(["a1", "a2", "b", "p", "e"])
    actual, expected = np.array([*space.columns, space.b]), np.array([[1] * 4, DATA["x"], DATA["y"]])
    assert actual @ actual.T == approx(expected @ expected.T)


@pytest.mark.parametrize(("shift", "pivot"), [(0, 0), (2020, 2022)])
def test_contours_are_of_the_loss(shift, pivot):
    data = {"x": [x + shift for x in DATA["x"]], "y": DATA["y"]}
    (figure,) = build_figures(data).build_loss_figure(["a", "b"])
    for a, b, loss in figure.panels[0].series[0].points[::500]:
        assert loss == approx(sum((y - a - b * (x - pivot)) ** 2 for x, y in zip(*data.values())))


def test_the_lasso_path_runs_from_least_squares_to_zero():
    points = plot_path(build_figures(lasso=1).fit).series[1].points
    assert (points[0][1], points[-1][1]) == approx((1, 0), abs=1e-3)


def test_numbers_beyond_floats_have_a_report_but_no_figure():
    report = lsqwork.fit({"x": ["1e400", "2e400", "5e400"], "y": [1, 3, "1e500"]}).render()
    assert "Figure" not in report and "cannot confirm" in " ".join(report.split())


def test_the_comparison_extends_past_the_data_even_if_degree_zero_wins():
    result = lsqwork.fit({"x": [0, 1, 2, 3, 4], "y": [1, -1, 1, -1, 1]}, degrees=[0, 1, 3], predict=2)
    assert result.terms == ["intercept"]
    figures = {node.id: node for node in walk_document(result.build_document(Options())) if isinstance(node, Figure)}
    curves = figures["figure-degrees"].panels[0].series[:3]
    assert [(curve.points[0][0], curve.points[-1][0]) for curve in curves] == [(-1, 5)] * 3


def test_error_bars_are_the_uncertainties():
    bars = build_figures(sigma="y/10").plot_curve().series[0]
    assert np.array(bars.points) == approx(np.array([DATA["x"], DATA["y"], np.array(DATA["y"]) / 10]).T)


def test_the_error_plot_has_the_root_mean_square_errors():
    selection = lsqwork.fit(DATA, degrees=[3, 0], test_data={"x": [0], "y": [4]}).selection
    training, test = Figures(selection.fit).plot_errors(selection).series
    assert (training.points, test.points) == ([(0, approx(np.std(DATA["y"]))), (3, 0)], [(0, 1.25), (3, 3)])


@pytest.mark.parametrize("options", [{}, {"degrees": "0,1,3"}, {"bayes": "2,25"}, {"test_data": DATA}])
def test_every_plot_of_the_data_shows_the_true_curve(options):
    blocks = lsqwork.fit(DATA, "y ~ x", true_curve="sin(2*x)", **options).build_document(Options()).blocks
    plots = [node.panels[0] for node in walk_document(blocks) if isinstance(node, Figure)]
    assert plots
    for plot in plots:
        [curve] = (series for series in plot.series if series.kind == "reference")
        x, y = np.array(curve.points).T
        assert (x[0], x[-1]) == (0, 4) and y == approx(np.sin(2 * x))


@pytest.mark.parametrize(
    ("formula", "curve"), [("y ~ x + z", "x"), ("y ~ x", "z"), ("y ~ x", "log(x)"), ("y ~ x", "(")]
)
def test_an_unusable_true_curve_raises_input_error(formula, curve):
    with pytest.raises(lsqwork.InputError):
        lsqwork.fit({**DATA, "z": [5, 1, 2, 2]}, formula, true_curve=curve)


def test_the_bands_of_a_line_are_its_prediction_and_confidence_intervals():
    figures = build_figures(predict=4)
    [prediction] = figures.fit.predictions
    for band, interval in zip(figures.plot_intervals().series, (prediction.interval, prediction.mean_interval)):
        assert band.points[-1] == approx((4, *map(to_float, interval)))
    assert build_figures(robust="hc0").plot_intervals() is None
