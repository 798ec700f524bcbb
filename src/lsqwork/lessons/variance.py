"""Mean, variance, covariance and correlation."""

from lsqwork.derivation import Derivation, derive_moment_formula, quietly
from lsqwork.rules import (
    arrange,
    collect,
    constants_out,
    definition,
    drop_squares,
    expand,
    factor,
    from_means,
    linear_expectation,
    noise_moments,
    simplify,
    solve_linear_equation,
    split_sums,
    swap_sides,
    to_means,
    using,
)
from lsqwork.terms import Relation, Sum, Term


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n", abscissa="x", ordinate="y")
    with d.section("mean"):
        mean = d.calc("xbar").by(from_means)
        d.result("mean", mean.term, "mean_x")
        d.say("deviations")
        d.conclude(d.calc("sum(x_i - xbar)").by(split_sums, to_means, collect))
    with d.section("variance"):
        variance = d.define("s_x^2", "(1/n) sum((x_i - xbar)^2)")
        d.say("shortcut")
        d.conclude(shortcut := derive_moment_formula(d, variance))
        d.result("variance", shortcut.right, "variance_x")
    with d.section("covariance"):
        covariance = d.define("s_xy", "(1/n) sum((x_i - xbar)(y_i - ybar))")
        d.say("shortcut")
        d.conclude(shortcut := derive_moment_formula(d, covariance))
        d.result("covariance", shortcut.right, "covariance")
    with d.section("correlation"):
        other_variance = d.define("s_y^2", "(1/n) sum((y_i - ybar)^2)")
        r = d.define("r", "s_xy/(s_x s_y)")
        d.result("correlation", r.left, "correlation")
        d.say("bound")
        u, v = d.define("u_i", "(x_i - xbar)/s_x"), d.define("v_i", "(y_i - ybar)/s_y")
        d.say("standard")
        moments = [
            d.calc(f"sum({summand})").by(
                definition(u, v),
                constants_out,
                using(solve_linear_equation(moment_definition, _find_sum(moment_definition)), because="above"),
                quietly(arrange),
            )
            for summand, moment_definition in (("u_i^2", variance), ("v_i^2", other_variance), ("u_i v_i", covariance))
        ]
        moments[-1].by(using(solve_linear_equation(r, covariance.left)), quietly(arrange))
        d.say("square")
        square = d.calc("(1/n) sum((v_i - r u_i)^2)").by(expand, split_sums)
        square.by(using(*(moment.relation for moment in moments), because="above"), simplify)
        d.say("nonnegative")
        with d.assuming(
            d.calc(square.term).by(using(swap_sides(square.relation), because="above"), drop_squares).relation
        ):
            d.conclude("r^2 <= 1")
    with d.section("divisor"):
        d.let("epsilon: noise sequence n; sigma: positive scalar")
        expected_squares = d.calc("E[sum((epsilon_i - epsilon_bar)^2)]").by(
            expand, split_sums, from_means, quietly(arrange), collect
        )
        expected_squares.by(linear_expectation, noise_moments, constants_out, quietly(arrange), factor)
        d.say("unbiased")
        unbiased = d.define("u_x^2", "1/(n - 1) sum((x_i - xbar)^2)")
        d.conclude(
            d.calc(unbiased.left).by(
                definition(unbiased), using(solve_linear_equation(variance, _find_sum(variance))), quietly(arrange)
            )
        )


def _find_sum(definition: Relation) -> Term:
    return next(subterm for subterm in definition.walk() if isinstance(subterm, Sum))
