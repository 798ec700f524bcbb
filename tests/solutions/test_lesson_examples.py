from copy import replace

import numpy as np
import pytest
from flint import fmpq
from pytest import approx

import lsqwork
from lsqwork.errors import InputError
from lsqwork.fitting import ModelOptions, select_model
from lsqwork.fitting.bias_variance import decompose_error
from lsqwork.numeric.conversions import to_float
from lsqwork.tables import read_table

DATA = {"x": [1, 2, 4, 5, 7, 8], "y": [3, 2, 8, 7, 9, 14], "u": [1, 2, 1, 0.5, 2, 1]}


def render_example(lesson, formula, data=DATA, **options):
    return " ".join(lsqwork.derive(lesson, data, formula, **options).render().split())


@pytest.mark.parametrize("penalize_intercept", [False, True])
def test_ridge_error_decomposition_matches_the_smoother_matrix(penalize_intercept):
    options = ModelOptions.parse(ridge=3, penalize_intercept=penalize_intercept)
    fit = select_model(read_table(DATA), "y ~ x", options).fit
    error = decompose_error(fit, replace(fit, penalty=fmpq(0)), fit.penalty)
    design = np.column_stack([np.ones(6), DATA["x"]])
    coefficients, [rss], *_ = np.linalg.lstsq(design, DATA["y"])
    smoother = design @ np.linalg.solve(design.T @ design + np.diag([3 * penalize_intercept, 3]), design.T)
    truth = design @ coefficients
    assert to_float(error.squared_bias) == approx(np.mean((smoother @ truth - truth) ** 2))
    assert to_float(error.variance) == approx(rss / 4 * np.sum(smoother**2) / 6)


def test_uncertainties_example_matches_the_unscaled_covariance_of_polyfit():
    _, covariance = np.polyfit(DATA["x"], DATA["y"], 1, w=1 / np.array(DATA["u"]), cov="unscaled")
    page = render_example("uncertainties", "y ~ x", sigma="u")
    for name, variance in zip("BA", np.diag(covariance)):
        assert f"{variance**0.5:#.4g}" in page.partition(f"σ_{name} =")[2][:80]


def test_uncertainties_example_requires_sigma():
    with pytest.raises(InputError, match="--sigma"):
        lsqwork.derive("uncertainties", DATA, "y ~ x")


@pytest.mark.parametrize(
    ("lesson", "formula", "options", "expected"),
    [
        ("generalized", "y ~ x", {}, "XᵀΩX ≈"),
        ("generalized", "y ~ x", {"weights": "u"}, "β̃ = (XᵀWX)⁻¹XᵀWy"),
        ("nested-models", "y ~ x", {}, "Analysis of variance"),
        ("nested-models", "y ~ x + x^2", {"compare": "y ~ 1"}, "Comparison with a nested model"),
        ("uncertainties", "y ~ 1", {"sigma": "u"}, "The readings and their weighted mean"),
        ("uncertainties", "y ~ x", {"sigma": "u", "predict": 3, "derived": "r = intercept/slope"}, "Cov(A, B)"),
        ("bias-variance", "y ~ x", {"ridge": 0}, "No coefficient is penalised"),
        ("bias-variance", "y ~ x + x^2 + x^3 + x^4 + x^5", {"ridge": 1}, "more rows than columns"),
    ],
)
def test_example_follows_the_model_options(lesson, formula, options, expected):
    assert expected in render_example(lesson, formula, **options)


def test_bayes_example_reestimates_the_precisions_by_the_eigenvalues():
    design, y = np.column_stack([np.ones(6), DATA["x"]]), np.array(DATA["y"])
    eigenvalues = np.linalg.eigvalsh(3 * design.T @ design)
    gamma = np.sum(eigenvalues / (2 + eigenvalues))
    mean = np.linalg.solve(2 * np.eye(2) + 3 * design.T @ design, 3 * design.T @ y)
    page = render_example("bayes", "y ~ x", bayes="2,3").partition("Re-estimating the precisions")[2]
    for expected in (gamma, gamma / (mean @ mean), (6 - gamma) / np.sum((y - design @ mean) ** 2)):
        assert f"≈ {expected:#.4g} " in page


def test_likelihood_estimates_the_precision_in_the_notation_of_prml():
    page = render_example("likelihood", "y ~ x", notation="prml")
    assert page.count("β_ML = N/RSS") == 2
