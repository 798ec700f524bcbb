import numpy as np
import pytest
from flint import fmpq
from pytest import approx

from lsqwork.numeric import evaluate
from lsqwork.numeric.conversions import to_float
from lsqwork.quantities import QUANTITIES, evaluate_quantity, expand_formula
from lsqwork.terms import get_shape

X, Y, W = np.array([1, 2, 4, 7]), np.array([3, 2, 8, 9]), np.array([1, 3, 2, 5])
SLOPE, INTERCEPT = np.polyfit(X, Y, 1)
ERRORS = np.sqrt(np.diag(np.polyfit(X, Y, 1, cov=True)[1]))
WEIGHTED = np.polyfit(X, Y, 1, w=np.sqrt(W))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("sxx sxx_by_sums", 4 * np.var(X)),
        ("covariance", np.cov(X, Y, bias=True)[0, 1]),
        ("correlation", np.corrcoef(X, Y)[0, 1]),
        ("r_squared", np.corrcoef(X, Y)[0, 1] ** 2),
        ("slope slope_by_covariance slope_by_correlation", SLOPE),
        ("intercept", INTERCEPT),
        ("se_slope", ERRORS[0]),
        ("se_intercept", ERRORS[1]),
        ("weighted_slope", WEIGHTED[0]),
        ("weighted_intercept", WEIGHTED[1]),
        ("weighted_rss", W @ (Y - np.polyval(WEIGHTED, X)) ** 2),
    ],
)
def test_expanded_formulas_need_only_the_data(keys, expected):
    values = {name: np.array([[fmpq(int(v))] for v in column]) for name, column in zip("xyw", (X, Y, W))}
    for key in keys.split():
        assert to_float(evaluate(expand_formula(key), {**values, "n": fmpq(4)})) == approx(expected)


def test_evaluate_quantity_is_exact_for_numbers_of_any_length():
    rss = fmpq(1, 7**100_000)
    assert evaluate_quantity("adjusted_r_squared", {"n": fmpq(5), "p": fmpq(2), "RSS": rss, "TSS": 8 * rss}) == fmpq(
        5, 6
    )


def test_each_quantity_has_the_shape_of_its_formula_and_two_names():
    for quantity in QUANTITIES.values():
        assert get_shape(quantity.symbol) == get_shape(quantity.formula)
        assert quantity.names["en"] != quantity.names["ja"]
