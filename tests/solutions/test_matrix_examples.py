import re

import numpy as np
import pytest

import lsqwork
from lsqwork.errors import InputError, LimitError

DATA = {"u": [1, 2, 4, 5, 7, 8], "v": [3, 1, 4, 1, 5, 9], "z": [2, 7, 1, 8, 2, 8]}
X, Y = np.column_stack([np.ones(6), DATA["u"], DATA["v"]]), np.array(DATA["z"])


def render_example(lesson):
    report = lsqwork.derive(lesson, DATA, "z ~ u + v").render("markdown", digits=6)
    assert "Figure 1" in report
    return report.partition("On the data")[2]


def assert_displayed(report, expected):
    numbers = [float(text) for text in re.findall(r"\d+\.\d+", report)]
    numbers += [int(a) / int(b) for a, b in re.findall(r"frac\{(\d+)\}\{(\d+)\}", report)]
    for value in np.atleast_1d(expected):
        assert np.isclose(numbers, abs(value), rtol=1e-4, atol=0).any(), value


def test_constrained_example_solves_the_kkt_system():
    matrix = np.block([[2 * X.T @ X, X[-1:].T], [X[-1:], np.zeros((1, 1))]])
    expected = np.linalg.solve(matrix, [*2 * X.T @ Y, Y[-1]])
    assert_displayed(render_example("constrained"), expected)
    [multiplier] = lsqwork.solve(X, Y, subject_to=(X[-1:], Y[-1:])).multipliers
    assert float(multiplier) == pytest.approx(expected[-1])


def test_partitioned_example_shows_the_short_auxiliary_and_full_regressions():
    report = render_example("frisch-waugh")
    for design, response in ((X[:, :2], Y), (X[:, :2], X[:, 2]), (X, Y)):
        assert_displayed(report, np.linalg.lstsq(design, response)[0])


def test_recursive_example_shows_both_fits_and_the_prediction_error():
    report, previous = render_example("recursive"), np.linalg.lstsq(X[:-1], Y[:-1])[0]
    assert_displayed(report, [*previous, *np.linalg.lstsq(X, Y)[0], Y[-1] - X[-1] @ previous])


def test_svd_example_shows_the_trace_of_the_ridge_hat_matrix():
    report = render_example("svd")
    assert r"\lambda = 1$" in report
    assert_displayed(report, np.trace(X @ np.linalg.solve(X.T @ X + np.eye(3), X.T)))


def test_leave_one_out_example_shows_the_press_of_refits():
    refits = (np.linalg.lstsq(np.delete(X, i, 0), np.delete(Y, i))[0] for i in range(6))
    assert_displayed(render_example("leave-one-out"), sum((y - x @ w) ** 2 for x, y, w in zip(X, Y, refits)))


@pytest.mark.parametrize(
    ("lesson", "formula", "options", "message"),
    [
        ("constrained", "y ~ x + w", {}, "independent columns"),
        ("constrained", "y ~ x - 1", {}, "every predictor is 0"),
        ("constrained", "y ~ x", {"predict": 1}, "--predict"),
        ("frisch-waugh", "y ~ x - 1", {}, "two coefficients"),
        ("recursive", "y ~ x", {}, "rows before the last"),
        ("recursive", "y ~ x", {"method": "qr"}, "--method"),
    ],
)
def test_unsuitable_model_is_rejected(lesson, formula, options, message):
    with pytest.raises(InputError, match=message):
        lsqwork.derive(lesson, {"x": [1, 1, 0], "w": [2, 2, 0], "y": [1, 2, 4]}, formula, **options)


def test_too_many_coefficients_are_rejected():
    with pytest.raises(LimitError, match="at most 12"):
        lsqwork.derive("recursive", DATA, "z ~ " + " + ".join(f"u^{k}" for k in range(1, 13)))
