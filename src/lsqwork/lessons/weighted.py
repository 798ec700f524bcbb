"""Weighted least squares, in sums and in matrices."""

from lsqwork.derivation import (
    Derivation,
    conclude_estimates,
    gradient,
    normal_equations,
    show_minimum,
    solve,
    solve_and_conclude,
)
from lsqwork.terms import substitute


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; a, b: scalar", intercept="a", slope="b", abscissa="x", ordinate="y")
    d.let("w: positive sequence n", weights="w")
    a, b = d.vary("a", "b")
    with d.section("loss"):
        loss = d.define("D", "sum(w_i (y_i - a - b x_i)^2)")
    with d.section("partials"):
        partials = gradient(d, loss, a), gradient(d, loss, b)
    with d.section("normal-equations"):
        normal = normal_equations(d, *partials)
    with d.section("solution"):
        slope, intercept = solve(d, normal.term, [a, b]) or []
        conclude_estimates(d, normal.term, slope, intercept)
        d.result("b", slope.right, "weighted_slope")
        d.result("a", substitute(intercept.right, {b: slope.right}), "weighted_intercept")
        d.say("means")
    d.let("X: matrix n x p; beta: vector p", design="X", coefficients="beta", response="y")
    d.let("W: positive-definite diagonal matrix n x n", weight_matrix="W")
    [beta] = d.vary("beta")
    with d.section("matrices"):
        in_matrices = d.define("J", "(y - X beta)^T W (y - X beta)")
        derivative = gradient(d, in_matrices, beta)
        d.say("solve")
        solution = solve_and_conclude(d, normal_equations(d, derivative), beta)
        d.result("beta", solution.right, "weighted_coefficients")
    with d.section("minimum"):
        show_minimum(d, in_matrices, derivative)
        d.say("unique")
