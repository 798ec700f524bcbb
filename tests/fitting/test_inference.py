"""Inference, compared with statsmodels and SciPy."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import lsqwork
from lsqwork.errors import InputError

RANDOM = np.random.default_rng(0)
SMALL = {"x": [1, 2, 3, 4, 6], "z": [2, 1, 5, 3, 3], "y": [1, 3, 2, 6, 5]}


def generate_data(n):
    x, z, s = RANDOM.integers(1, 6, n), RANDOM.normal(size=n).round(2), RANDOM.integers(1, 9, n) / 10
    return {"x": x, "z": z, "s": s, "y": (1 + 2 * x - z + s * RANDOM.normal(size=n)).round(2)}


DATA, LARGE = generate_data(14), generate_data(130)  # exact and ball arithmetic


def get_design(data):
    return np.column_stack([np.ones(len(data["y"])), data["x"], data["z"]])


def get_statistic(result, key):
    return np.array(result.statistics[key], dtype=float)


@pytest.mark.parametrize("data", [DATA, LARGE])
@pytest.mark.parametrize("weights", [None, "s"])
@pytest.mark.parametrize("kind", ["hc0", "hc1", "hc2", "hc3"])
def test_robust_errors(data, weights, kind):
    root = np.sqrt(data[weights] if weights else np.ones(len(data["y"])))
    expected = sm.OLS(data["y"] * root, get_design(data) * root[:, None]).fit(cov_type=kind.upper(), use_t=True)
    result = lsqwork.fit(data, "y ~ x + z", robust=kind, weights=weights, predict={"x": 2, "z": 1})
    assert get_statistic(result, "std_errors") == approx(expected.bse)
    assert get_statistic(result, "intervals") == approx(expected.conf_int())
    (prediction,) = result.selection.fit.predictions
    assert float(prediction.mean_variance) == approx([1, 2, 1] @ expected.cov_params() @ [1, 2, 1])
    assert prediction.interval is None


@pytest.mark.parametrize("data", [DATA, LARGE])
@pytest.mark.parametrize("weights", [None, "s"])
def test_diagnostics(data, weights):
    root = np.sqrt(data[weights] if weights else np.ones(len(data["y"])))
    expected = sm.OLS(data["y"] * root, get_design(data) * root[:, None]).fit().get_influence()
    result = lsqwork.fit(data, "y ~ x + z", diagnostics=True, weights=weights)
    assert get_statistic(result, "leverages") == approx(expected.hat_matrix_diag)
    assert get_statistic(result, "studentized_residuals") == approx(expected.resid_studentized_external)
    assert get_statistic(result, "cooks_distances") == approx(expected.cooks_distance[0])
    assert get_statistic(result, "press") == approx(expected.ess_press)
    if not weights:
        assert get_statistic(result, "vif") == approx([variance_inflation_factor(get_design(data), j) for j in (1, 2)])


def test_a_row_of_leverage_one_has_no_influence_measures():
    data = {**SMALL, "z": [0, 0, 0, 0, 1]}
    result = lsqwork.fit(data, "y ~ x + z", diagnostics=True)
    assert [result.statistics[key][4] for key in ("leverages", "cooks_distances")] == [1, None]
    assert result.statistics["press"] is None and "The leverage is 1 in row 5" in result.render()
    with pytest.raises(InputError, match="observation 5 has leverage"):
        lsqwork.fit(data, "y ~ x + z", robust="hc3")


@pytest.mark.parametrize(
    ("nested", "columns"),
    [("y ~ x", [[1, 0], [0, 1], [0, 0]]), ("y ~ I(x + z)", [[1, 0], [0, 1], [0, 1]]), ("y ~ z - 1", [[0], [0], [1]])],
)
def test_partial_f(nested, columns):
    full, reduced = (sm.WLS(DATA["y"], x, DATA["s"]).fit() for x in (get_design(DATA), get_design(DATA) @ columns))
    result = lsqwork.fit(DATA, "y ~ x + z", compare=nested, weights="s")
    actual = [get_statistic(result, key) for key in ("partial_f", "partial_f_p_value", "regression_ss", "total_ss")]
    assert actual == approx([*full.compare_f_test(reduced)[:2], full.ess, full.centered_tss])


def test_the_nested_model_is_fitted_to_the_same_rows():
    incomplete = {"x": [*SMALL["x"], 9], "z": [*SMALL["z"], None], "y": [*SMALL["y"], 0]}
    actual, expected = (lsqwork.fit(data, "y ~ x + z", compare="y ~ x") for data in (incomplete, SMALL))
    assert actual.statistics["partial_f"] == expected.statistics["partial_f"]


def test_lack_of_fit_is_the_partial_f_test_against_the_group_means():
    actual = lsqwork.fit(DATA, "y ~ x", anova=True, weights="s").statistics["lack_of_fit_f"]
    assert actual == lsqwork.fit(DATA, "y ~ C(x)", compare="y ~ x", weights="s").statistics["partial_f"]
    assert lsqwork.fit(SMALL, "y ~ x", anova=True).statistics["lack_of_fit_f"] is None


@pytest.mark.parametrize(
    ("sigma", "values"), [("s", DATA["s"]), (0.5, np.full(14, 0.5)), ("sqrt(x)", DATA["x"] ** 0.5)]
)
def test_known_uncertainties(sigma, values):
    expected = sm.WLS(DATA["y"], get_design(DATA), values**-2).fit(cov_type="fixed scale")
    result = lsqwork.fit(DATA, "y ~ x + z", sigma=sigma)
    assert get_statistic(result, "std_errors") == approx(expected.bse)
    assert get_statistic(result, "p_values") == approx(expected.pvalues)
    assert get_statistic(result, "intervals") == approx(expected.conf_int())
    assert [result.chi_squared, result.statistics["reduced_chi_squared"]] == approx([expected.ssr, expected.ssr / 11])
    assert result.statistics["chi_squared_p_value"] == approx(stats.chi2.sf(expected.ssr, 11))
    assert result.selection.fit.exact


def test_a_vanishing_p_value_is_zero():
    assert lsqwork.fit(SMALL, "y ~ x", sigma=1e-15).statistics["chi_squared_p_value"] == 0


def test_weights_take_an_expression_and_keep_their_rescaled_errors():
    weighted, known = lsqwork.fit(DATA, "y ~ x", weights="1/s^2"), lsqwork.fit(DATA, "y ~ x", sigma="s")
    assert weighted.coefficients == known.coefficients
    assert weighted.std_errors == approx(np.array(known.std_errors) * weighted.residual_sd)
    assert lsqwork.fit(DATA, weights="1/(s*x)").terms == ["intercept", "x", "z"]


@pytest.mark.parametrize(
    ("options", "point", "noise"),
    [
        ({"sigma": 0.5}, 2, 0.25),
        ({"sigma": "x/10"}, 2, 0.04),
        ({"sigma": "s"}, {"x": 2, "s": 3}, 9),
        ({"sigma": "s"}, 2, None),
    ],
)
def test_a_prediction_interval_uses_the_uncertainty_of_the_new_reading(options, point, noise):
    (prediction,) = lsqwork.fit(DATA, "y ~ x", predict=point, **options).selection.fit.predictions
    assert (prediction.variance and float(prediction.variance - prediction.mean_variance)) == approx(noise)


def test_derived_quantities_include_the_covariance():
    expected = sm.OLS(DATA["y"], get_design(DATA)).fit()
    (a, b, c), definitions = expected.params, ["u = -intercept/x", "v = exp(u) z²"]
    value = np.exp(-a / b) * c**2
    gradients = np.array([[-1 / b, a / b**2, 0], [-value / b, value * a / b**2, 2 * value / c]])
    result = lsqwork.fit(DATA, "y ~ x + z", derived=definitions)
    assert get_statistic(result, "derived_values") == approx([-a / b, value])
    assert get_statistic(result, "derived_std_errors") ** 2 == approx(
        np.diag(gradients @ expected.cov_params() @ gradients.T)
    )


@pytest.mark.parametrize("weights", [None, "s"])
def test_log_evidence_is_the_marginal_density(weights):
    x, precisions = get_design(DATA), 25 * (DATA[weights] if weights else np.ones(14))
    expected = stats.multivariate_normal(cov=x @ x.T / 2 + np.diag(1 / precisions)).logpdf(DATA["y"])
    assert lsqwork.fit(DATA, "y ~ x + z", bayes=(2, 25), weights=weights).statistics["log_evidence"] == approx(expected)


def test_the_regression_sum_of_squares_of_a_penalised_fit_is_that_of_its_fitted_values():
    result = lsqwork.fit(DATA, "y ~ x + z", ridge=3, penalize_intercept=True)
    expected = ((np.array(result.fitted_values, dtype=float) - DATA["y"].mean()) ** 2).sum()
    assert result.statistics["regression_ss"] == approx(expected)


def test_test_error_of_each_degree():
    selection = lsqwork.fit(DATA, "y ~ x", degrees=[0, 1, 3], test_data=LARGE).selection
    actual = [float(selection.compute_test_error(candidate.fit)) for candidate in selection.candidates]
    predictions = (np.polyval(np.polyfit(DATA["x"], DATA["y"], k), LARGE["x"]) for k in (0, 1, 3))
    assert actual == approx([np.mean((LARGE["y"] - fitted) ** 2) for fitted in predictions])


def test_test_data_use_the_levels_of_the_training_data():
    data = {"g": list("abcab"), "y": [1, 2, 3, 1, 2]}
    assert lsqwork.fit(data, "y ~ g", test_data={"g": ["c"], "y": [5]}).statistics["test_error"] == 4
    with pytest.raises(InputError, match="level “d”"):
        lsqwork.fit(data, "y ~ g", test_data={"g": ["d"], "y": [5]})


def test_a_result_with_every_analysis_can_be_pickled():
    options = {"sigma": "s", "derived": "k = 1/x", "diagnostics": True, "compare": "y ~ x", "test_data": DATA}
    result = lsqwork.fit(DATA, "y ~ x + z", **options)
    assert pickle.loads(pickle.dumps(result)).render("json") == result.render("json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare": "y ~ z"}, "not nested"),
        ({"compare": "y ~ x + z"}, "Exchange the two"),
        ({"compare": "y ~ I(2*x)"}, "nothing to test"),
        ({"compare": "z ~ 1"}, "same response"),
        ({"sigma": 0}, "must be positive"),
        ({"sigma": "z - 1"}, "2: The uncertainty"),
        ({"sigma": "1/"}, "Syntax error: --weights and --sigma"),
        ({"weights": "z - 2"}, "is negative"),
        ({"sigma": 1, "weights": "z"}, "cannot be used together"),
        ({"robust": "hc1", "ridge": 1}, "cannot be used together"),
        ({"robust": "hc4"}, "Choose from"),
        ({"derived": "4 pi^2 / slope"}, "takes a name"),
        ({"derived": "g = 2/b"}, "names are slope, intercept, x"),
        ({"derived": "slope = 2 slope"}, "already names"),
        ({"derived": "g = exp(1e12 slope)"}, "exceeds the limit"),
        ({"derived": "g = log(-slope)"}, "no real value"),
    ],
)
def test_what_does_not_apply_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        lsqwork.fit(SMALL, "y ~ x", **options)
