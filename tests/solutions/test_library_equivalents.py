"""The code printed in a report is executed, and must reproduce the report's coefficients."""

import numpy as np
import pytest
from sklearn import linear_model

import lsqwork
from lsqwork.document import Code
from lsqwork.fitting.floating_point import to_floats
from lsqwork.options import Options
from lsqwork.solutions.library_equivalents import generate_code

PREDICTORS = {
    "small": np.array([0.1, 0.9, 1.3, 2.2, 2.8, 3.1, 4.4, 5.0]),
    "heights": np.array([152.5, 155, 158.2, 161, 164.4, 168, 171.3, 177]),
    "years": np.arange(2000.0, 2024, 3),
}
Y = np.array([45.1, 50.3, 49.2, 55.8, 54.1, 61.7, 60.2, 68.9])
WEIGHTS = np.array([1.0, 2, 1, 3, 2, 1, 4, 2])
PENALTIES = [{}, {"ridge": "0.01"}, {"ridge": 7, "penalize_intercept": True}, {"bayes": (2, 25)}, {"lasso": 1}]


def assert_code_reproduces(fit, X):
    namespace = {"np": np, "X": X, "y": Y, "weights": WEIGHTS, **vars(linear_model)}
    exec(generate_code(fit), namespace)
    results = {"w": namespace["w"]} if "w" in namespace else {}
    if model := namespace.get("model"):
        results["model"] = [*[model.intercept_] * model.fit_intercept, *model.coef_]
    assert results
    for coefficients in results.values():
        assert coefficients == pytest.approx(to_floats(fit.coefficients), rel=2e-5, abs=0)
    return set(results)


@pytest.mark.filterwarnings("ignore:An ill-conditioned matrix")  # SciPy judges the unscaled matrix
@pytest.mark.parametrize("options", PENALTIES, ids=str)
@pytest.mark.parametrize("predictor", PREDICTORS)
def test_code_reproduces_polynomial_fits(predictor, options):
    x = PREDICTORS[predictor]
    for degree, suffix, weights in [(1, "", None), (2, "", "u"), (2, " - 1", None), (3, "", None), (3, "", "u")]:
        data = {"x": x, "y": Y, "u": WEIGHTS}
        fit = lsqwork.fit(data, f"y ~ poly(x, {degree}){suffix}", weights=weights, **options).selection.fit
        names = assert_code_reproduces(fit, np.vander(x, degree + 1, increasing=True)[:, 1:])
        assert options or names == {"w", "model"}


def test_lasso_converges_on_correlated_columns():
    x = PREDICTORS["heights"]
    fit = lsqwork.fit({"x": x, "y": Y}, "y ~ poly(x, 2)", lasso="0.01").selection.fit
    assert assert_code_reproduces(fit, np.column_stack([x, x**2])) == {"model"}


@pytest.mark.parametrize("options", [{}, {"weights": "u"}, {"ridge": 1}, {"lasso": 1}, {"lasso": 10**6}], ids=str)
def test_code_reproduces_fits_with_dependent_columns(options):
    x = PREDICTORS["small"]
    fit = lsqwork.fit({"x": x, "y": Y, "u": WEIGHTS}, "y ~ x + I(3*x + 1)", **options).selection.fit
    assert_code_reproduces(fit, np.column_stack([x, 3 * x + 1]))


@pytest.mark.parametrize(
    ("x", "degree", "has_code"),
    [(PREDICTORS["years"], 3, True), (PREDICTORS["years"], 6, False), ([f"{k}e400" for k in range(8)], 1, False)],
)
def test_no_code_is_printed_where_floats_are_too_coarse(x, degree, has_code):
    result = lsqwork.fit({"x": x, "y": Y}, f"y ~ poly(x, {degree})")
    code_blocks = [block for block in result.build_document(Options()).blocks[-1].blocks if isinstance(block, Code)]
    assert len(code_blocks) == has_code
    assert ("No code is given" in result.render()) != has_code
