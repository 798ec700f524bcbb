"""Writing a derivation outside the package."""

import pytest

import lsqwork
from lsqwork import rules
from lsqwork.derivation import Derivation, gradient, normal_equations, solve_and_conclude
from lsqwork.terms import Mul, Transpose


def tikhonov(d):
    """Tikhonov regularisation"""
    d.let("A: matrix m x n; L: matrix p x n; x: vector n; b: vector m")
    [x] = d.vary("x")
    with d.section("solution", "The solution"):
        d.write("We minimise this:")
        derivative = gradient(d, d.define("J", "||A x - b||^2 + ||L x||^2"), x)
        d.result("x", solve_and_conclude(d, normal_equations(d, derivative), x).right)


def test_custom_lesson():
    derived = lsqwork.derive(tikhonov)
    assert repr(derived["x"]) == "(AᵀA + LᵀL)⁻¹Aᵀb"
    assert derived.render().startswith("Tikhonov regularisation")


@rules.rule()
def transpose_without_reversing(term):
    is_product = isinstance(term, Transpose) and isinstance(term.body, Mul)
    return term.body.map(Transpose) if is_product else None


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda d: d.calc("(A B)^T").by(transpose_without_reversing), "step is false"),
        (lambda d: d.conclude("A B = B A"), "step is false"),
        (lambda d: d.conclude("tr(A A^T)^2 >= tr(A A^T A A^T)"), "could not be checked"),
        (lambda d: d.calc("A B").by(rules.expand), "does not apply"),
        (lambda d: d.result("x", d("A^-1 A^T y"), "coefficients", X="A"), "step is false"),
    ],
)
def test_failed_step_raises_derivation_error(action, message):
    def lesson(d):
        d.let("A, B: matrix n x n; y: vector n")
        action(d)

    with pytest.raises(lsqwork.DerivationError, match=message):
        lsqwork.derive(lesson)


def test_let_declares_a_distribution():
    d = Derivation()
    d.let("X: matrix n x p; beta: vector p; u: vector n; V: positive-definite matrix n x n; u ~ N(0, V)")
    d.define("y", "X beta + u")
    d.conclude("E[y] = X beta", "Var(y) = V")
    assert len(d.context.distributions) == 1
    with pytest.raises(lsqwork.DerivationError, match="false"):
        d.conclude("Var(y) = 2 V")
