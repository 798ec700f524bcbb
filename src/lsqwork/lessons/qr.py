"""Least squares by the QR factorisation."""

from lsqwork.derivation import Derivation
from lsqwork.rules import cancel_inverse, definition, multiply_by, orthonormal, solve_for, transposes, using


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x: vector n; b: vector m", design="A", coefficients="x", response="b")
    d.let("Q: orthonormal matrix m x n; R: triangular matrix n x n")
    d.vary("x")
    with d.section("factorisation"):
        d.quote("exists")
        d.require("R")
        A = d.define("A", "Q R")
    with d.section("normal-equations"):
        [normal] = d.assume("A^T A x_hat = A^T b", shown=False)
        reduced = d.calc(normal, because="normal_equations").by(definition(A), transposes, orthonormal)
        d.conclude(reduced.by(multiply_by(d("(R^T)^-1"), sign="⇔"), cancel_inverse))
        d.say("substitution")
        solution = d.calc(reduced.term).by(solve_for(d("x_hat")))
        d.result("x", solution.relation.right, "qr_coefficients", y="b")
    with d.section("projection"):
        d.assume(reduced.relation, shown=False)
        d.calc("A x_hat").by(definition(A), using(reduced.relation))
