"""The JSON `conditions` list every condition that a report depends on."""

import json

import pytest

import lsqwork


def get_conditions(derived, **options):
    return json.loads(derived.render("json", **options))["conditions"]


@pytest.mark.parametrize(
    ("loss", "wrt", "let", "expected"),
    [
        ("a x^2 + b x + c", "x", "", ["a > 0"]),
        ("a b x^2 + x", "x", "", ["a > 0", "b > 0"]),
        ("a x^2 + x", "x", "a: nonnegative scalar", ["a >= 0", "a != 0"]),
        ("sum(w_i (y_i - c)^2)", "c", "", ["w_i > 0"]),
        ("||Ax - b||^2 + lambda ||x||^2", "x", "", ["lambda > 0"]),
        (
            "x^T P x - b^T x",
            "x",
            "P: positive-definite matrix n x n",
            ["P: n × n matrix (positive definite, symmetric)"],
        ),
        ("sum((y_i - c)^2)", "c", "unused: positive scalar", []),
    ],
)
def test_declared_and_inferred_properties_are_conditions(loss, wrt, let, expected):
    assert get_conditions(lsqwork.minimize(loss, wrt, let)) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("log(x)", ["x > 0", "x != 0"]),
        ("sqrt(x - 1)", ["x - 1 >= 0", "x - 1 != 0"]),
        ("x^a", ["x > 0"]),
        ("log(1 + x^2) + x^3", []),
    ],
)
def test_function_domains_are_conditions(expression, expected):
    assert get_conditions(lsqwork.grad(expression, "x")) == expected


def test_required_term_is_a_condition():
    def lesson(d):
        d.let("a, b: scalar")
        d.require("a")
        d.conclude("a b = b a")

    assert get_conditions(lsqwork.derive(lesson)) == ["a != 0"]
