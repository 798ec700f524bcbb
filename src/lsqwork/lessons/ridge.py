"""Ridge regression."""

from lsqwork.derivation import Derivation, gradient, normal_equations, set_to_zero, show_minimum, solve_and_conclude
from lsqwork.rules import as_norms, drop, expand, factor, isolate, split_sums, to_means
from lsqwork.terms import depends_on, make_equation, unfold_definitions


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x, v: vector n; b: vector m", design="A", coefficients="x", response="b")
    d.let("lambda: positive scalar")
    [x] = d.vary("x")
    with d.section("loss"):
        loss = d.define("J", "||A x - b||^2 + lambda ||x||^2")
    with d.section("gradient"):
        derivative = gradient(d, loss, x)
    with d.section("normal-equations"):
        normal = normal_equations(d, derivative)
    with d.section("solvable"):
        d.calc("v^T (A^T A + lambda I) v").by(expand, as_norms, drop(lambda summand: depends_on(summand, [d("A")])))
        d.say("invertible")
        d.result("x", solve_and_conclude(d, normal, x).right, "ridge_coefficients", X="A", y="b")
    with d.section("minimum"):
        show_minimum(d, loss, derivative)
        d.say("unique")
    with d.section("intercept"):
        d.let("u, z: sequence m; c, g: scalar")
        c, _ = d.vary("c", "g")
        unpenalized = d.define("F", "sum((z_i - c - g u_i)^2) + lambda g^2")
        set_to_zero(d, gradient(d, unpenalized, c)).by(split_sums, to_means, isolate(c))
        d.say("penalised")
        penalised = d.define("G", "F + lambda c^2")
        penalized_equation = set_to_zero(
            d, gradient(d, make_equation(penalised.left, unfold_definitions(penalised.right, [unpenalized])), c)
        )
        penalized_equation.by(split_sums, to_means, isolate(c), factor)
        d.say("compare")
