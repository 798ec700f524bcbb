import numpy as np
import pytest
from flint import fmpq
from pytest import approx
from scipy import stats

import lsqwork
from lsqwork.fitting.distributions import compute_f_p_value, compute_f_quantile, compute_t_quantile
from lsqwork.numeric.conversions import to_float


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 9, 1000, 10**7])
def test_p_values_and_quantiles_match_scipy(degrees_of_freedom):
    assert to_float(compute_t_quantile(fmpq(95, 100), degrees_of_freedom)) == approx(
        stats.t.ppf(0.975, degrees_of_freedom), rel=1e-9
    )
    for f, numerator in [(fmpq(1, 100), 1), (fmpq(3, 2), 50), (fmpq(400), 1), (fmpq(30), 9)]:
        expected = stats.f.sf(to_float(f), numerator, degrees_of_freedom)
        assert to_float(compute_f_p_value(f, numerator, degrees_of_freedom)) == approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    ("confidence", "level"), [(None, 0.95), (90, 0.9), (99, 0.99), ("99%", 0.99), (0.99, 0.99), (99.9, 0.999)]
)
def test_intervals_use_the_requested_confidence(confidence, level):
    x, y = np.array([1, 2, 4, 7, 8]), np.array([3, 2, 8, 9, 13])
    line, data = stats.linregress(x, y), {"x": x, "y": y}
    result = lsqwork.fit(data, confidence=confidence, predict=0)
    assert result.intervals[1] == approx(stats.t.interval(level, 3, line.slope, line.stderr))
    mean_interval = list(map(to_float, result.selection.fit.predictions[0].mean_interval))
    assert mean_interval == approx(stats.t.interval(level, 3, line.intercept, line.intercept_stderr))
    assert f"{100 * level:g}%" in result.render()
    precision = 2 + x @ x
    credible = lsqwork.fit(data, "y ~ x - 1", bayes=(2, 1), confidence=confidence).intervals[0]
    assert credible == approx(stats.norm.interval(level, x @ y / precision, precision**-0.5))


@pytest.mark.parametrize(("numerator", "denominator"), [(1, 3), (2, 3), (5, 40)])
def test_f_quantiles_agree_with_scipy(numerator, denominator):
    actual = to_float(compute_f_quantile(fmpq(95, 100), numerator, denominator))
    assert actual == approx(stats.f.ppf(0.95, numerator, denominator), rel=1e-10)
