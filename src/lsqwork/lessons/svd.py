"""Least squares, the pseudo-inverse and ridge regression by the singular value decomposition."""

from lsqwork.derivation import Derivation, apply_pythagoras, quietly
from lsqwork.rules import (
    abbreviate,
    cancel_inverse,
    commute_diagonals,
    definition,
    expand,
    expand_diagonal,
    factor_out,
    orthonormal,
    rotate_trace,
    scalar_transpose,
    squared_norm,
    swap_sides,
    transposes,
    using,
)
from lsqwork.terms import Relation, make_equation


def lesson(d: Derivation) -> None:
    d.let("U: orthonormal matrix m x r; V: orthonormal matrix n x r; Sigma: positive-definite diagonal matrix r x r")
    d.let("A: matrix m x n; x, h: vector n; b: vector m", design="A", coefficients="x", response="b")
    with d.section("decomposition"):
        d.quote("theorem")
        decomposition = d.define("A", "U Sigma V^T")
        d.say("values")
        singular_value = d.define("sigma_i", "Sigma_ii")
    _derive_least_squares(d, decomposition)
    _derive_ridge(d, decomposition, singular_value)


def _derive_least_squares(d: Derivation, decomposition: Relation) -> None:
    with d.section("loss"):
        coordinates = d.define("z", "V^T x"), d.define("c", "U^T b")
        d.say("square")
        square = d.calc("||Sigma z - c||^2 - c^T c").by(squared_norm, quietly(transposes), expand, scalar_transpose)
        d.say("expand")
        loss = d.calc("||A x - b||^2").by(definition(decomposition), abbreviate(*coordinates), squared_norm)
        loss.by(quietly(transposes), expand, orthonormal, abbreviate(*coordinates), scalar_transpose)
        loss.by(using(swap_sides(square.relation), because="above"))
        d.say("minimum")
    with d.section("pseudo-inverse"):
        pseudo_inverse = d.define("A^+", "V Sigma^-1 U^T", boxed=True)
        solution = d.define("x_hat", "A^+ b", boxed=True)
        d.result("pseudo_inverse", pseudo_inverse.right)
        d.result("x", pseudo_inverse.right * d("b"))
        d.say("solves")
        d.calc("V^T x_hat").by(definition(pseudo_inverse, solution), orthonormal, abbreviate(*coordinates))
        d.say("projections")
        for product in ("A A^+", "A^+ A"):
            calc = d.calc(product).by(definition(pseudo_inverse), definition(decomposition))
            calc.by(orthonormal, cancel_inverse)
    with d.section("least-norm"):
        d.vary("h")
        null_space = d.assume("V^T h = 0", shown=False)
        cross_term = d.calc("h^T x_hat").by(definition(pseudo_inverse, solution))
        cross_term.by(using(*null_space, because="hypothesis"))
        d.conclude(apply_pythagoras(d, d("||x_hat + h||^2"), solution.left, d("h"), cross_term.relation))


def _derive_ridge(d: Derivation, decomposition: Relation, singular_value: Relation) -> None:
    d.let("lambda: positive scalar")
    with d.section("ridge"):
        ridge = d.define("x_tilde", "(A^T A + lambda I)^-1 A^T b")
        d.say("commute")
        shifted = d.calc("(A^T A + lambda I) V").by(definition(decomposition), quietly(transposes), expand)
        shifted.by(orthonormal, quietly(commute_diagonals), factor_out(d("V")))
        d.say("invert")
        inverted = make_equation(d("(A^T A + lambda I)^-1 V"), d("V (Sigma^2 + lambda I)^-1"))
        d.conclude(inverted, boxed=False)
        d.say("substitute")
        solution = d.calc("x_tilde").by(definition(ridge), using(make_equation(d("A^T b"), d("V Sigma U^T b"))))
        d.conclude(solution.by(using(inverted, because="above")))
        d.result("ridge", solution.term, "ridge_coefficients", X="A", y="b")
    with d.section("shrinkage"):
        factors = d.define("F", "Sigma^2 (Sigma^2 + lambda I)^-1")
        d.say("fitted")
        fitted = d.calc("A x_tilde").by(using(solution.relation, because="above"), definition(decomposition))
        d.conclude(fitted.by(orthonormal, commute_diagonals, abbreviate(factors)))
        d.say("meaning")
    with d.section("freedom"):
        trace = d.calc("tr(U F U^T)").by(rotate_trace, orthonormal, definition(factors), expand_diagonal)
        d.conclude(trace.by(quietly(abbreviate(singular_value))))
        d.result("degrees_of_freedom", trace.term)
        d.say("limits")
