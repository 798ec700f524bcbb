from random import Random

import numpy as np
import pytest

from lsqwork import terms as t
from lsqwork.notation import (
    PROFILES,
    Scope,
    build_symbol_renaming,
    format_numpy,
    format_term,
    parse,
    parse_with_inference,
)
from support import generators, oracle

TERMS = [generators.generate_term(Random(seed), "svQM"[seed % 4]) for seed in range(160)]


def test_plain_text_parses_back_to_the_same_term():
    for term in TERMS:
        assert parse(format_term(term, "plain"), generators.SCOPE) == term


@pytest.mark.parametrize("dialect", ["unicode", "latex"])
def test_other_dialects_parse_back_to_the_same_value(dialect):
    values = oracle.draw_sample(generators.SCOPE.names.values(), {"m": 4, "n": 3}, Random(1))
    for term in TERMS:
        assert oracle.holds(
            t.make_equation(parse_with_inference(format_term(term, dialect), generators.SCOPE).term, term), values
        ), format_term(term, dialect)


def test_numpy_code_has_the_value_of_the_term():
    values = oracle.draw_sample(generators.SCOPE.names.values(), {"m": 4, "n": 3}, Random(2))
    floats = {name: np.squeeze(array.astype(float)) for name, array in values.items()}
    names = {"np": np, **floats, "lambda_": floats["lambda"], "m": 4, "n": 3}
    for term in TERMS:
        expected = np.squeeze(oracle.evaluate_term(term, values).astype(float))
        np.testing.assert_allclose(
            eval(format_numpy(term), names), expected, rtol=1e-7, atol=1e-7, err_msg=format_term(term)
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y_i - a - b x_i", "yᵢ − a − b xᵢ"),
        ("A u - c", "Au − c"),
        ("(14/3)/5", "(14/3)/5"),
        ("(sum(x_i))^2 - sum(x_i^2)", "(Σ xᵢ)² − Σ xᵢ²"),
        ("sum(x_i) a", "(Σ xᵢ) a"),
        ("2 * 3 - (-a)", "2 × 3 − (−a)"),
        ("tr(I_n)", "tr(Iₙ)"),
    ],
)
def test_operand_order_and_brackets_are_preserved(text, expected):
    assert format_term(parse(text, generators.SCOPE)) == expected


@pytest.mark.parametrize("profile", PROFILES)
def test_profile_renaming_is_injective(profile):
    scope = Scope().declare("M, A, X, Phi: matrix m x n; u, x, w, beta: vector n; c, b, y, t: vector m")
    roles = {"design": scope.names["M"], "coefficients": scope.names["u"], "response": scope.names["c"]}
    renaming = build_symbol_renaming(profile, roles, scope.names.values())
    assert len({renaming.get(name, name) for name in scope.names}) == len(scope.names)
    assert renaming["M"] == PROFILES[profile]["design"]
