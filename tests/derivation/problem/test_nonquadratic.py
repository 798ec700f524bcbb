"""Closed forms for losses that are not quadratic."""

import json

import pytest

import lsqwork


@pytest.mark.parametrize(
    ("loss", "wrt", "expected", "conditions"),
    [
        ("-N/2 log(beta) + beta E_D", "beta", "N/(2 E_D)", {"beta > 0", "E_D > 0", "N > 0"}),
        ("-k log(p) - (n - k) log(1 - p)", "p", "k/n", {"p > 0", "1 - p > 0", "n > 0", "n - k > 0", "k > 0"}),
        ("N/2 log(sigma^2) + S/(2 sigma^2)", "sigma", "sqrt(S/N)", {"sigma > 0", "N > 0", "S > 0"}),
        ("exp(x) - 2 x", "x", "log(2)", set()),
        ("x log(x)", "x", "exp(-1)", {"x > 0"}),
    ],
)
def test_closed_form_and_conditions(loss, wrt, expected, conditions):
    report = json.loads(lsqwork.minimize(loss, wrt).render("json"))
    assert (report["outcome"], report["results"][wrt]["text"]) == ("unique", expected)
    assert set(report["conditions"]) == conditions


def test_mean_and_standard_deviation():
    derived = lsqwork.minimize("n/2 log(2 pi sigma^2) + sum((x_i - mu)^2)/(2 sigma^2)", "mu,sigma")
    assert (derived["mu"].text, derived["sigma"].text) == ("x_bar", "sqrt((1/n) sum((x_i - x_bar)^2))")


@pytest.mark.parametrize(
    ("loss", "outcome"),
    [
        ("log(x) - x", "none"),  # a maximum
        ("log(x) + x", "no-closed-form"),  # the root of the derivative is outside the domain
        ("x + 1/x", "no-closed-form"),  # a local minimum only
        ("x^3 - 3 x", "no-closed-form"),
        ("x^3", "no-closed-form"),
    ],
)
def test_no_minimum_is_claimed(loss, outcome):
    derived = lsqwork.minimize(loss, "x")
    assert (derived.outcome, derived.results) == (outcome, {})
