"""The pseudo-inverse, for independent columns and for independent rows."""

from lsqwork.derivation import Derivation, apply_pythagoras
from lsqwork.rules import (
    abbreviate,
    cancel_inverse,
    collect,
    definition,
    expand,
    squared_norm,
    swap_sides,
    transposes,
    using,
)


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x, v: vector n; b: vector m", design="A", coefficients="x", response="b")
    with d.section("invertible"):
        d.vary("v")
        null = d.assume("A^T A v = 0", shown=False)
        d.calc("||A v||^2").by(squared_norm, transposes, using(*null, because="hypothesis"))
        d.say("independent")
    with d.section("definition"):
        pseudo_inverse = d.define("A^+", "(A^T A)^-1 A^T")
        d.result("pseudo_inverse", pseudo_inverse.right)
        d.say("left")
        d.conclude(left := d.calc("A^+ A").by(definition(pseudo_inverse), cancel_inverse))
    with d.section("penrose"):
        for product in ("A A^+ A", "A^+ A A^+"):
            d.calc(product).by(using(left.relation))
        d.calc("(A^+ A)^T").by(using(left.relation), using(swap_sides(left.relation)))
        d.calc("(A A^+)^T").by(definition(pseudo_inverse), transposes, abbreviate(pseudo_inverse))
    with d.section("minimiser"):
        d.vary("x")
        solution = d.define("x_hat", "A^+ b")
        d.result("x", solution.right, "coefficients", X="A", y="b")
        e, displacement = d.define("e", "b - A x_hat"), d.define("u", "A (x_hat - x)")
        d.say("perpendicular")
        perpendicular = d.calc("A^T e").by(definition(pseudo_inverse, solution, e), expand, cancel_inverse, collect)
        cross_term = d.calc("u^T e").by(definition(displacement), transposes, using(perpendicular.relation))
        d.say("compare")
        apply_pythagoras(d, d("||b - A x||^2"), e.left, displacement.left, cross_term.relation)
        d.say("unique")
    with d.section("least-norm"):
        d.let("B: matrix p x q; c: vector p; z, h: vector q")
        least_norm = d.define("z_hat", "B^T (B B^T)^-1 c")
        d.say("solves")
        d.calc("B z_hat").by(definition(least_norm), cancel_inverse)
        d.say("others")
        d.vary("h")
        null_space = d.assume("B h = 0", shown=False)
        cross_term = d.calc("h^T z_hat").by(definition(least_norm), using(*null_space, because="hypothesis"))
        d.conclude(apply_pythagoras(d, d("||z_hat + h||^2"), least_norm.left, d("h"), cross_term.relation))
        d.result("least_norm", least_norm.right, "least_norm_coefficients", X="B", y="c")
