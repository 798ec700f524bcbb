"""Exact results where floats fail: wide integers, blocks, ties, singular designs and logarithms."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from pytest import approx

import lsqwork
from lsqwork.fitting import cross_check, lasso
from lsqwork.fitting.exact_products import compute_inner_products
from lsqwork.numeric.conversions import to_float
from lsqwork.tables import RationalColumn


@pytest.mark.parametrize("bits", [3, 19, 20, 21, 22, 42, 43, 63, 64, 79, 80, 6000])
def test_inner_products_by_limbs_are_exact(bits):
    rng, largest, n = random.Random(bits), 2**bits - 1, 40_000 if bits < 21 else 4500 if bits < 100 else 100
    lists = [rng.randint(-largest, largest) for _ in range(n)], [largest] * n, [-largest] * n
    columns = [RationalColumn(np.array(entries, dtype=np.int64 if bits < 64 else object), 10) for entries in lists]
    integers = np.array([column.integers.tolist() for column in columns], dtype=object)
    assert (100 * compute_inner_products(columns, columns)).tolist() == (integers @ integers.T).tolist()


def test_large_table_accumulates_all_blocks():
    x = np.arange(400_000)
    y = x * 7 % 11
    result = lsqwork.fit({"x": x, "y": y}, "y ~ x")
    n, sx, sy, sxx, sxy = (int(np.sum(v)) for v in (x**0, x, y, x * x, x * y))
    assert result.selection.fit.design.table.is_large
    assert result.coefficients[1] == Fraction(n * sxy - sx * sy, n * sxx - sx * sx)
    assert cross_check(result.selection.fit).verdict == "agrees"
    assert "400000  399999" in result.render()


def test_ill_conditioned_polynomial_is_exact_and_unconfirmed_by_floats():
    years = range(2000, 2015)
    result = lsqwork.fit({"x": list(years), "y": [(x - 2007) ** 8 for x in years]}, "y ~ poly(x, 8)")
    assert result.coefficients[0] == 2007**8 and result.rss == 0
    assert cross_check(result.selection.fit).verdict == "unconfirmed"


@pytest.mark.parametrize("seed", range(60))
def test_lasso_and_minimum_norm_on_degenerate_integer_data(seed):
    rng = random.Random(seed)
    n, p = rng.randint(2, 6), rng.randint(1, 5)
    rows = [[rng.randint(-1, 2) for _ in range(p + 1)] for _ in range(n)]
    options = {"lasso": rng.choice(["1/2", 1, 2]), "penalize_intercept": seed % 3 == 0}
    fit = lsqwork.fit(rows, **options).selection.fit
    assert lasso.is_optimal(fit.gram, fit.penalties, fit.coefficients)
    objective = fit.rss + sum(abs(w) * c for w, c in zip(fit.coefficients, fit.penalties))
    for j in range(p + 1):
        perturbed = [w + fmpq(rng.choice([-1, 1]), 100) * (k == j) for k, w in enumerate(fit.coefficients)]
        assert fit.gram.compute_rss(perturbed) + sum(abs(w) * c for w, c in zip(perturbed, fit.penalties)) >= objective
    unpenalized = lsqwork.fit(rows)
    design = np.column_stack([np.ones(n), np.array(rows)[:, :-1]])
    assert list(map(float, unpenalized.coefficients)) == approx(np.linalg.pinv(design, 1e-10) @ np.array(rows)[:, -1])
    assert {cross_check(each).verdict for each in (fit, unpenalized.selection.fit)} == {"agrees"}


def test_leave_one_out_error_matches_refitting():
    x, y = [0, 1, 2, 4, 7], [1, 3, 2, 9, 4]
    for candidate in lsqwork.fit({"x": x, "y": y}, degrees=[1, 2, 4, 6]).selection.candidates:
        formula = f"y ~ poly(x, {candidate.hyperparameter})"
        others = [lsqwork.fit({"x": x[:i] + x[i + 1 :], "y": y[:i] + y[i + 1 :]}, formula) for i in range(5)]
        expected = sum((fit.predict(a) - b) ** 2 for fit, a, b in zip(others, x, y)) / 5
        assert to_float(candidate.held_out_error) == approx(float(expected))


def test_rounding_error_in_logarithms_is_removed():
    data = {"x": [2, 3, 5, 7, 11], "y": [8, 27, 125, 343, 1331]}
    power_law = lsqwork.fit(data, "log(y) ~ log(x)")
    assert (power_law.coefficients, power_law.rss, power_law.p_values) == ([0, 3], 0, None)
    assert power_law.build_json(power_law.options)["coefficients"][1] == {"value": 3, "exact": None}
    assert lsqwork.fit(data, "y ~ log(x) + log(y)").rank == 2
    assert lsqwork.fit(data, "y ~ sin(x)^2 + cos(x)^2").rank == 2
    assert lsqwork.fit(data, "y ~ sin(pi*x)").rank == 1
    assert lsqwork.fit({"x": [1, 4, 9], "y": [1, 2, 4]}, "y ~ sqrt(x) + 1/x").coefficients[1].denominator


@pytest.mark.parametrize("penalty", ["1e-6", "0.01", "30"])
def test_a_lasso_with_more_columns_than_rows_is_optimal(penalty):
    rng = random.Random(0)
    rows = [[rng.randint(-99, 99) for _ in range(25)] for _ in range(10)]
    fit = lsqwork.fit(rows, lasso=penalty).selection.fit
    assert lasso.is_optimal(fit.gram, fit.penalties, fit.coefficients)
    assert sum(map(bool, fit.coefficients)) <= len(rows)
