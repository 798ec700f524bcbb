from math import inf

import numpy as np
import pytest
from flint import fmpq
from pytest import approx

import lsqwork
from lsqwork.fitting import CrossCheck, cross_check
from lsqwork.fitting.normal_equations import NormalEquations
from lsqwork.tables import frames

DATA = {"a": [1, 2, 3, 5, 8, 9], "b": [20, 10, 40, 40, 10, 70], "u": [1, 4, 2, 1, 3, 9], "y": [1, 3, 2, 7, 11, 9]}
X, Y = np.column_stack([DATA["a"], DATA["b"]]).astype(float), np.array(DATA["y"], float)
ROUNDING = 100 * np.finfo(float).eps


@pytest.fixture(params=[False, True], ids=["small", "large"])
def is_large(request, monkeypatch):
    if request.param:
        monkeypatch.setattr(frames, "LARGE", 2)
    return request.param


def check_fit(data, formula, **options):
    return cross_check(lsqwork.fit(data, formula, **options).selection.fit)


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ a + b - 1"])
@pytest.mark.parametrize(
    "options", [{}, {"weights": "u"}, {"ridge": 3}, {"lasso": 3}, {"lasso": 90}, {"bayes": (2, 3)}]
)
def test_correct_fit_agrees_and_perturbed_fit_disagrees(is_large, formula, options):
    result = lsqwork.fit(DATA, formula, **options)
    fit = result.selection.fit
    assert cross_check(fit).verdict == "agrees"
    fit.coefficients[-2] *= 1 + fmpq(1, 10**8)
    assert cross_check(fit).verdict == result.build_json(result.options)["numpy_check"]["verdict"] == "disagrees"


def test_wrong_solution_of_a_singular_problem_disagrees(monkeypatch):
    fit = lsqwork.fit(DATA, "y ~ a + I(2*a) + b").selection.fit
    system = lsqwork.solve([[1, 2, 0], [1, 2, 1], [1, 2, 2]], [6, 0, 0]).system
    assert cross_check(fit).verdict == cross_check(system).verdict == "agrees"
    solve = NormalEquations.solve_on_basis
    monkeypatch.setattr(NormalEquations, "solve_on_basis", lambda *args: [w + fmpq(1, 10**8) for w in solve(*args)])
    assert cross_check(fit).verdict == cross_check(system).verdict == "disagrees"


@pytest.mark.parametrize(
    ("difference", "tolerance", "expected"),
    [
        (1e-9, 1e-9, "agrees"),
        (1.1e-9, 1e-9, "disagrees"),
        (0, 0.009, "agrees"),
        (0, 0.01, "unconfirmed"),
        (0, np.nan, "unconfirmed"),
        (np.nan, 1e-9, "disagrees"),
    ],
)
def test_verdict_thresholds(difference, tolerance, expected):
    assert CrossCheck(1, difference, tolerance).verdict == expected


def test_condition_number_difference_and_tolerance(is_large):
    fit = lsqwork.fit(DATA, "y ~ a + b").selection.fit
    rss = float(fit.rss)
    fit.coefficients[1] += fmpq(1, 1000)
    x, y = X - X.mean(axis=0), Y - Y.mean()
    scales = np.linalg.norm(x, axis=0)
    condition = np.linalg.cond(x / scales)
    size = max(np.linalg.norm(y), np.linalg.norm(scales * [float(w) for w in fit.coefficients[1:]]))
    amplification = max(*np.linalg.norm(X, axis=0) / scales, np.linalg.norm(Y) / np.linalg.norm(y))
    bound = condition + condition**2 if is_large else amplification * (condition + condition**2 * rss**0.5 / size)
    check = cross_check(fit)
    assert (check.condition, check.difference, check.tolerance / ROUNDING) == approx(
        (condition, scales[0] / 1000 / size, 2 * bound)
    )


def test_tolerance_of_a_system_with_orthogonal_columns():
    check = cross_check(lsqwork.solve([[2, 0], [0, 5], [0, 0]], [3, 0, 4]).system)
    assert check.tolerance / ROUNDING == approx(2 * (1 + 4 / 5))


def test_nothing_to_compare_agrees():
    assert (
        check_fit(DATA, "y ~ 1") == cross_check(lsqwork.solve([[0], [0]], [1, 2]).system) == CrossCheck(1, 0, ROUNDING)
    )


@pytest.mark.parametrize("formula", ["y ~ a", "y ~ a - 1"])
@pytest.mark.parametrize("constant", [0, 0.1])
def test_constant_response_agrees(is_large, formula, constant):
    assert check_fit({**DATA, "y": [constant] * 6}, formula).verdict == "agrees"


@pytest.mark.parametrize("a", [[10**400, 1, 2], ["1e-400", "2e-400", "5e-400"]])
def test_values_beyond_the_range_of_floats_are_unconfirmed(a):
    assert check_fit({"a": a, "y": [1, 3, 2]}, "y ~ a") == CrossCheck(inf, inf, inf)
    assert cross_check(lsqwork.solve([1, 2, 3], [10**400, 1, 2]).system) == CrossCheck(inf, inf, inf)
