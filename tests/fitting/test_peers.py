"""The exact fits against statsmodels and scikit-learn, and what the reports say about those libraries."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from sklearn import linear_model

import lsqwork
from lsqwork.numeric.conversions import to_float
from lsqwork.solutions.library_equivalents import generate_code

rng = np.random.default_rng(5)
FRAME = pd.DataFrame(rng.uniform(1, 9, (30, 4)).round(2), columns=["a", "b", "c", "u"])
FRAME["g"] = list("pqr") * 10
FRAME["y"] = (20 + 2 * FRAME.a - FRAME.b + rng.normal(size=30)).round(3)
X, Y = FRAME[["a", "b", "c"]].to_numpy(), FRAME.y.to_numpy()


def to_floats(values):
    return np.vectorize(to_float)(np.array(values, dtype=object))


@pytest.mark.parametrize("weights", [None, "u"])
@pytest.mark.parametrize(
    "formula", ["y ~ a", "y ~ a + b - 1", "y ~ a * b", "y ~ g * a", "y ~ 0 + g + a", "np.log(y) ~ np.sqrt(a) + I(b**2)"]
)
def test_statistics_agree_with_statsmodels(formula, weights):
    reference = smf.wls(formula, FRAME, weights=FRAME[weights] if weights else 1.0).fit()
    actual = lsqwork.fit(FRAME, formula, weights=weights).selection.fit
    assert to_floats(actual.coefficients) == approx(reference.params.to_numpy())
    assert to_floats(actual.std_errors) == approx(reference.bse.to_numpy())
    assert to_floats(actual.p_values) == approx(reference.pvalues.to_numpy(), rel=1e-7, abs=0)
    assert to_floats(actual.intervals) == approx(reference.conf_int().to_numpy())
    if "0 + g" not in formula:  # there statsmodels sees an implicit constant, and centres
        statistics = to_floats([actual.r_squared, actual.adjusted_r_squared, actual.f_statistic, actual.f_p_value])
        assert statistics == approx(
            [reference.rsquared, reference.rsquared_adj, reference.fvalue, reference.f_pvalue], abs=0, rel=1e-7
        )


def test_prediction_intervals_agree_with_statsmodels():
    point = {"a": 12, "g": "q"}
    reference = smf.ols("y ~ a + g", FRAME).fit().get_prediction(pd.DataFrame([point])).summary_frame(0.1).iloc[0]
    (actual,) = lsqwork.fit(FRAME, "y ~ a + g", predict=point, confidence=90).selection.fit.predictions
    assert to_floats([*actual.mean_interval, *actual.interval]) == approx(reference.to_numpy()[2:])
    assert actual.extrapolated_predictors == ["a"]


@pytest.mark.parametrize("weights", [None, "u"])
@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ a + b + c - 1"])
@pytest.mark.parametrize(
    "options", [{}, {"ridge": 7}, {"ridge": 7, "penalize_intercept": True}, {"lasso": 40}, {"bayes": (2, 0.5)}]
)
def test_the_code_in_a_report_gives_its_coefficients(formula, weights, options):
    fit = lsqwork.fit(FRAME, formula, weights=weights, **options).selection.fit
    names = {"np": np, "X": X, "y": Y, "weights": FRAME.u.to_numpy(), **vars(linear_model)}
    exec(generate_code(fit), names)
    model, actual = names["model"], to_floats(fit.coefficients)
    assert [*[model.intercept_] * fit.has_unpenalized_intercept, *model.coef_] == approx(actual, abs=1e-6)
    if fit.kind != "lasso":
        assert names["w"] == approx(actual)


def test_leave_one_out_agrees_with_ridge_cv():
    reference = linear_model.RidgeCV([0.1, 3, 100], store_cv_results=True).fit(X, Y)
    actual = lsqwork.fit(FRAME, "y ~ a + b + c", ridge=[0.1, 3, 100]).selection
    assert to_floats([c.held_out_error for c in actual.candidates]) == approx(reference.cv_results_.mean(axis=0))
    assert to_float(actual.fit.penalty) == reference.alpha_


def test_bayesian_ridge_differs_only_by_estimating_the_precisions():
    A, reference = np.column_stack([np.ones(30), X]), linear_model.BayesianRidge(fit_intercept=False)
    reference.set_params(lambda_init=2, alpha_init=0.5).fit(A, Y)
    fixed, estimated = (
        lsqwork.fit(FRAME, "y ~ a + b + c", bayes=precisions).coefficients
        for precisions in ((2, 0.5), (reference.lambda_, reference.alpha_))
    )
    assert reference.coef_ == approx(list(map(float, estimated)))
    assert reference.coef_ != approx(list(map(float, fixed)), rel=1e-3)


def test_documented_library_differences():
    through_origin = linear_model.LinearRegression(fit_intercept=False).fit(X, Y)
    rss = float(lsqwork.fit(FRAME, "y ~ a + b + c - 1").rss)
    assert through_origin.score(X, Y) == approx(1 - rss / (30 * np.var(Y)))
    assert np.cov(Y) == approx(np.var(Y) * 30 / 29)
    weighted = lsqwork.fit(FRAME, "y ~ a", weights="u").coefficients
    assert np.polyfit(FRAME.a, Y, 1, w=np.sqrt(FRAME.u))[::-1] == approx(list(map(float, weighted)))
    indicators, y = np.array([[1, 0], [1, 0], [0, 1], [0, 1]]), [1, 3, 6, 8]
    assert lsqwork.fit(np.column_stack([indicators, y])).coefficients == [Fraction(3), -1, 4]
    assert np.linalg.lstsq(np.column_stack([[1] * 4, indicators]), y)[0] == approx([3, -1, 4])
    assert linear_model.LinearRegression().fit(indicators, y).coef_ == approx([-2.5, 2.5])
