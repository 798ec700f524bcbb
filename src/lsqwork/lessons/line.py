"""The regression line, by partial derivatives."""

from lsqwork.derivation import (
    Derivation,
    conclude_estimates,
    derive_moment_formula,
    gradient,
    normal_equations,
    show_minimum,
    solve_by_inverse,
)
from lsqwork.rules import collect, divide_by, isolate, simplify, solve_linear_equation, swap_sides, to_means, using
from lsqwork.terms import get_relations, substitute


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; a, b: scalar", intercept="a", slope="b", abscissa="x", ordinate="y")
    a, b = d.vary("a", "b")
    with d.section("loss"):
        loss = d.define("D", "sum((y_i - a - b x_i)^2)")
    with d.section("partials"):
        partials = gradient(d, loss, a), gradient(d, loss, b)
    with d.section("normal-equations"):
        in_sums = normal_equations(d, *partials)
        d.say("means")
        in_means = d.calc(in_sums.term).by(to_means, divide_by(d("n")))
    with d.section("solution"):
        solution = solve_by_inverse(d, in_means.term, [a, b], name_sums=False)
        d.say("determinant")
    with d.section("covariance"):
        variance = d.define("s_x^2", "(1/n) sum((x_i - xbar)^2)")
        covariance = d.define("s_xy", "(1/n) sum((x_i - xbar)(y_i - ybar))")
        d.say("shortcut")
        shortcuts = [derive_moment_formula(d, variance), derive_moment_formula(d, covariance)]
        d.say("slope")
        slope = d.calc(solution[1]).by(using(*map(swap_sides, shortcuts), because="above"))
        intercept = d.calc(get_relations(in_means.term)[0]).by(isolate(a))
        d.say("result")
        conclusions = conclude_estimates(d, in_sums.term, slope.term, intercept.term)
        d.result("b", slope.relation.right, "slope")
        d.result("a", substitute(intercept.relation.right, {b: slope.relation.right}), "intercept")
    with d.section("correlation"):
        d.define("s_y^2", "(1/n) sum((y_i - ybar)^2)")
        correlation = d.define("r", "s_xy/(s_x s_y)")
        d.assume(*conclusions, shown=False)
        slope_from_correlation = d.calc("b_hat").by(
            using(conclusions[0], because="above"), using(solve_linear_equation(correlation, covariance.left)), simplify
        )
        d.conclude(slope_from_correlation)
        d.result("r", correlation.left, "correlation")
    with d.section("centre"):
        d.assume(*conclusions, shown=False)
        d.calc("a_hat + b_hat xbar").by(using(conclusions[1], because="above"), collect)
    with d.section("minimum"):
        show_minimum(d, loss, *partials)
        d.say("unique")
