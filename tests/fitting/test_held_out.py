"""Floating-point shortcuts give the results of exact arithmetic."""

from math import inf

import numpy as np
import pytest
from flint import fmpq

import lsqwork
from lsqwork.fitting import lasso, selection

DATA_KINDS = ("plain", "offset", "scaled", "correlated", "duplicate", "wide", "noiseless", "leverage", "huge")


def generate_data(kind, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(4 if kind == "wide" else int(random.integers(12, 30)), 4)).round(2)
    y = x @ random.integers(-2, 3, 4) + (kind != "noiseless") * random.normal(size=len(x))
    match kind:
        case "offset":
            x += 10_000
        case "scaled":
            x *= [1e-3, 1, 1e3, 1e6]
        case "correlated":
            x[:, 1] = x[:, 0] + x[:, 1] / 1000
        case "duplicate":
            x[:, 1] = x[:, 0]
        case "leverage":
            x[1:, 0] = 0
    columns = {f"x{j}": column.round(6) for j, column in enumerate(x.T)}
    return columns | {"y": y.round(2) * (1e200 if kind == "huge" else 1), "w": random.integers(1, 5, len(x))}


@pytest.mark.parametrize("kind", DATA_KINDS)
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_estimates_select_the_exact_fit(monkeypatch, kind, penalty):
    variants = [("", {}), ("", {"weights": "w"}), (" - 1", {}), ("", {"penalize_intercept": True})]
    for seed, (suffix, options) in enumerate(variants):
        arguments, options = (generate_data(kind, seed), "y ~ x0 + x1 + x2 + x3" + suffix), {penalty: "cv", **options}
        with monkeypatch.context() as patch:
            patch.setattr(selection, "MIN_ESTIMATED_WORK", inf)
            patch.setattr(lasso, "estimate_coefficients", lambda *_: None)
            expected = lsqwork.fit(*arguments, **options).selection
            expected_coefficients = [candidate.fit.coefficients for candidate in expected.candidates]
        monkeypatch.setattr(selection, "MIN_ESTIMATED_WORK", 0)
        actual = lsqwork.fit(*arguments, **options).selection
        assert actual.fit.penalty == expected.fit.penalty
        assert [candidate.fit.coefficients for candidate in actual.candidates] == expected_coefficients
        for candidate, reference in zip(actual.candidates, expected.candidates, strict=True):
            low, high = candidate.held_out_bounds
            assert low <= reference.held_out_error <= high
            assert low < high or kind != "plain"


@pytest.mark.parametrize("digits", [4, 12, 30])
@pytest.mark.parametrize("options", [{"ridge": "cv"}, {"lasso": "cv"}, {"ridge": f"1,1.{1:020}"}])
def test_estimates_leave_the_report_unchanged(monkeypatch, options, digits):
    def render_report(min_work):
        monkeypatch.setattr(selection, "MIN_ESTIMATED_WORK", min_work)
        return lsqwork.fit(generate_data("plain", 0), "y ~ x0 + x1", digits=digits, **options).output("text").content

    assert render_report(0) == render_report(inf)


def test_equal_errors_select_the_larger_penalty(monkeypatch):
    monkeypatch.setattr(selection, "MIN_ESTIMATED_WORK", 0)
    result = lsqwork.fit(generate_data("plain", 0), "y ~ x0 + x1", lasso="10000,20000").selection
    assert result.fit.penalty == fmpq(20000)
    assert selection.find_least_error(result.candidates) == list(result.candidates)


@pytest.mark.parametrize("options", [{}, {"penalize_intercept": True}, {"weights": "w"}])
def test_leave_one_out_with_more_columns_than_rows_equals_refitting(options):
    random = np.random.default_rng(0)
    data = {name: random.integers(1, 30, 5).tolist() for name in "abcdefgwy"}
    formula = "y ~ a + b + c + d + e + f + g"
    for candidate in lsqwork.fit(data, formula, ridge="1/1000,7", **options).selection.candidates:
        weights, expected = data["w"] if "weights" in options else [1] * 5, 0
        for i, weight in enumerate(weights):
            others = {name: values[:i] + values[i + 1 :] for name, values in data.items()}
            intercept, *slopes = lsqwork.fit(
                others, formula, ridge=str(candidate.hyperparameter), **options
            ).coefficients
            expected += (
                weight * (data["y"][i] - intercept - sum(w * data[x][i] for w, x in zip(slopes, "abcdefg"))) ** 2
            )
        assert float(candidate.held_out_error) == pytest.approx(float(expected / sum(weights)), rel=1e-14)
