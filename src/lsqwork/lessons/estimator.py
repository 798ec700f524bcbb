"""The least-squares estimator: its mean and variance, the noise level, and Gauss–Markov."""

from lsqwork.derivation import Derivation, quietly
from lsqwork.rules import (
    abbreviate,
    arrange,
    as_norms,
    cancel_inverse,
    collect,
    definition,
    drop,
    expand,
    factor_out,
    linear_expectation,
    linear_variance,
    noise_moments,
    rotate_trace,
    simplify_entries,
    small_inverse,
    solve_linear_equation,
    split_sums,
    split_traces,
    squared_norm,
    to_means,
    trace_of_identity,
    transposes,
    using,
)
from lsqwork.terms import Call, Term, depends_on, make_equation


def derive_line_inverse(d: Derivation) -> Term:
    """Derive and return (XᵀX)⁻¹ for a line, in terms of x̄ and Sxx. The section's wording needs the key `inverse`."""
    d.let("x: sequence n")
    sum_of_squares = d.define("S_xx", "sum((x_i - xbar)^2)")
    total = make_equation(d("sum(x_i)"), to_means(d("sum(x_i)")))
    moments = d.calc(sum_of_squares.left).by(
        definition(sum_of_squares), expand, split_sums, using(total), quietly(arrange), collect
    )
    d.say("inverse")
    inverse = d.calc("[[n, sum(x_i)], [sum(x_i), sum(x_i^2)]]^-1")
    inverse.by(
        using(total, solve_linear_equation(moments.relation, d("sum(x_i^2)")), because="above"),
        small_inverse,
        simplify_entries,
    )
    return inverse.term


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; beta, c: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("epsilon: noise vector n; sigma: positive scalar")
    with d.section("model"):
        y = d.define("y", "X beta + epsilon")
        C, estimate = d.define("C", "(X^T X)^-1 X^T"), d.define("beta_hat", "C y")
    with d.section("unbiased"):
        left_inverse = d.calc("C X").by(definition(C), cancel_inverse).relation
        error = d.calc("beta_hat").by(definition(y, estimate), expand, using(left_inverse)).relation
        d.conclude(d.calc("E[beta_hat]").by(using(error, because="above"), linear_expectation, noise_moments))
    with d.section("variance"):
        variance = d.calc("Var[beta_hat]").by(
            using(error, because="above"), linear_variance, definition(C), transposes, cancel_inverse
        )
        d.conclude(variance)
        d.result("variance", variance.term)
    with d.section("standard-errors"):
        first, *_, last = derive_line_inverse(d).children
        d.say("diagonal")
        for name, entry, result in (("SD_0", first, "se_intercept"), ("SD_1", last, "se_slope")):
            d.result(result, d.define(name, Call("sqrt", arrange(d("sigma^2") * entry))).right)
        d.say("estimated")
    with d.section("noise"):
        M = d.define("M", "I - X C")
        residual = d.calc("y - X beta_hat").by(
            using(y, error, because="above"), expand, collect, factor_out(d("epsilon")), abbreviate(M)
        )
        d.say("projection")
        square = d.calc("M^T M").by(
            definition(C, M), transposes, expand, cancel_inverse, collect, abbreviate(C), abbreviate(M)
        )
        trace = d.calc("tr(M)").by(definition(M), split_traces, rotate_trace, using(left_inverse), trace_of_identity)
        d.say("expectation")
        rss = d.define("RSS", "||y - X beta_hat||^2")
        mean = d.calc("E[RSS]").by(
            definition(rss), using(residual.relation, because="above"), squared_norm, quietly(transposes)
        )
        d.conclude(mean.by(using(square.relation), noise_moments, using(trace.relation)))
        d.say("unbiased")
    with d.section("gauss-markov"):
        d.let("D: matrix p x n")
        d.vary("D")
        other = d.define("beta_tilde", "(C + D) y")
        d.calc("E[beta_tilde]").by(definition(y, other), linear_expectation, noise_moments, expand, using(left_inverse))
        d.say("unbiased")
        [unbiased] = d.assume("D X = 0", shown=False)
        cross_term = d.calc("C D^T").by(definition(C), using(unbiased, because="hypothesis")).relation
        other_variance = d.calc("Var[beta_tilde]").by(
            definition(y, other), quietly(expand), linear_variance, quietly(transposes), expand, using(cross_term)
        )
        other_variance.by(using(make_equation(variance.steps[1].after, variance.start), because="above"))
        d.say("any")
        projected_variance = d.calc("c^T Var[beta_tilde] c").by(
            using(other_variance.relation, because="above"), expand, as_norms
        )
        d.conclude(projected_variance.by(drop(lambda summand: depends_on(summand, [d("D")]))))
