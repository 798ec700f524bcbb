"""The symbolic prover, without numeric testing."""

from random import Random

import pytest
import sympy as sp

from lsqwork import algebra
from lsqwork import terms as t
from lsqwork.notation import Scope, parse_with_inference
from support import soundness

SCOPE = Scope().declare(
    "X: matrix n x p; y: vector n; w, u, v: vector p; B, C: matrix p x p; lambda, sigma: positive scalar;"
    "epsilon: noise vector n; x, z: sequence n; a, b: scalar; Q: orthonormal matrix n x p;"
    "Z: complex matrix n x p; h: complex vector p; c: complex vector n; f: function"
)


def is_proved(text):
    *hypotheses, claim = (t.get_relations(parse_with_inference(part, SCOPE).term) for part in text.split("=>"))
    return algebra.is_provable(claim, *hypotheses)


@pytest.mark.parametrize(
    "text",
    [
        "sum((x_i - xbar)(z_i - zbar)) = sum(x_i z_i) - n xbar zbar",
        "sum_i sum_j sin(x_i z_j) = sum_j sum_i sin(x_i z_j)",
        "inv(X'X + lambda I) X'y = X' inv(X X' + lambda I) y",
        "inv(B + u v') = inv(B) - inv(B) u v' inv(B)/(1 + v' inv(B) u)",
        "tr(B C) = tr(C B)",
        "inv((Q B)'(Q B)) (Q B)' = inv(B) Q'",
        "grad_X log(det(X'X)) = 2 X inv(X'X)",
        "grad_h ||Z h - c||^2 = 2 Z^H (Z h - c)",
        "d/da (a f(b)) = f(b)",
        "d/dw_j sum_i (y_i - sum_k X_ik w_k)^2 = -2 (X'(y - X w))_j",
        "E[||(I - X inv(X'X) X') epsilon||^2] = (n - p) sigma^2",
        "Var[inv(X'X) X'(X w + epsilon)] = sigma^2 inv(X'X)",
        "X'X w = X'y => ||X u - y||^2 = ||X w - y||^2 + ||X (u - w)||^2",
        "X'X w = X'y => X inv(X'X) X'y = X w",
        "Z^H Z h = Z^H c => Re(h^H Z^H (Z h - c)) = 0",
        "sum(z - a - b x) = 0, sum(x (z - a - b x)) = 0 => b = cov(x, z)/var(x), a = zbar - b xbar",
    ],
)
def test_proved(text):
    assert is_proved(text)


@pytest.mark.parametrize(
    "text",
    [
        "sum_i sum_j sin(x_i x_j) = n sum_j sin(x_k x_j)",  # atoms keep their free indices
        "sum_i sum_j sin(x_i x_j) = n sum_j sin(x_j x_j)",
        "sum_i exp(sum_j x_i z_j) = sum_i exp(sum_j x_j z_j)",
        "sum_{i=2}^n x_i = sum(x_i)",
        "B C = C B",
        "X inv(X'X) X' = I",
        "Q Q' = I",
        "c^H Z h = h^H Z^H c",
        "grad_B log(det(B)) = 0",
        "a b = 0 => a = 0",  # a pivot must be known not to be zero
        "X'X w = X'y => X w = y",
        "B u = v => grad_u ||B u||^2 = 0",  # a hypothesis holds at a point, not around it
        "d/da f(a) = 0",
        "w'w = a => d/da (w'w) = 1",
    ],
)
def test_not_proved(text):
    assert not is_proved(text)


def test_no_false_generated_claim_is_proved():
    random, false_claim_count = Random(5), 0
    for _ in range(120):
        _, claim = soundness.generate_equation(random)
        if soundness.is_true(claim, random) is False:
            false_claim_count += 1
            assert not algebra.is_provable([claim])
    assert false_claim_count > 25


def test_results_convert_to_sympy_with_their_value():
    X, y = sp.Matrix([[1, 0], [1, 1], [1, 2]]), sp.Matrix([6, 0, 0])
    scope = Scope().declare("X: matrix 3 x 2; y: vector 3")
    converted = algebra.to_sympy(parse_with_inference("(X^T X)^-1 X^T y", scope).term)
    assert converted.subs({sp.MatrixSymbol("X", 3, 2): X, sp.MatrixSymbol("y", 3, 1): y}).doit() == sp.Matrix([5, -3])


def test_complex_noise_is_not_treated_as_a_constant():
    scope = Scope().declare("eta: complex noise vector n; sigma: positive scalar")
    assert not algebra.is_provable(t.get_relations(parse_with_inference("E[eta_i] = eta_i", scope).term))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1_3^T v", 6),
        ("||[v; 0_2]||^2", 14),
        ("tr([v, 1_3]^T [v, 1_3])", 17),
        ("v^T (v ⊙ v)", 36),
        ("||v||_{2 I}^2", 28),
        ("prod_{i=1}^4 i", 24),
        (r"\mathcal{N}(0 | 0, 2)", 1 / sp.sqrt(4 * sp.pi)),
    ],
)
def test_extended_terms_convert_to_sympy_with_their_value(text, expected):
    converted = algebra.to_sympy(parse_with_inference(text, Scope().declare("v: vector 3")).term)
    explicit = converted.replace(sp.Trace, lambda matrix: matrix.as_explicit().trace())
    assert explicit.subs({sp.MatrixSymbol("v", 3, 1): sp.ImmutableMatrix([1, 2, 3])}).doit() == expected


@pytest.mark.parametrize("text", ["1_n", "[X, X; X, X]", "y ⊙ (X w)", "X + 0_{n \\times p}"])
def test_extended_terms_round_trip_through_sympy(text):
    term = parse_with_inference(text, SCOPE).term
    assert algebra.are_equal(algebra.from_sympy(algebra.to_sympy(term)), term)
