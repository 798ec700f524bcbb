"""Nested models: the extra sum of squares, the analysis of variance and the F statistic."""

from lsqwork.derivation import Derivation, quietly
from lsqwork.rules import (
    abbreviate,
    as_norms,
    cancel_inverse,
    collect,
    definition,
    expand,
    linear_expectation,
    linear_variance,
    multiply_ones,
    noise_moments,
    rotate_trace,
    split_mean_square,
    split_traces,
    squared_norm,
    trace_of_identity,
    transposes,
    using,
    vanishing,
)
from lsqwork.rules.rewriting import make_equation_rule
from lsqwork.terms import Call, make_equation

_transpose_sides = make_equation_rule("transposes", lambda equation: equation.map(lambda side: transposes(side.T)))


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; beta: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("K: matrix p x r; gamma: vector r; epsilon: noise vector n; sigma: positive scalar")
    with d.section("models"):
        y = d.define("y", "X beta + epsilon")
        d.say("reduced")
        nested = d.define("X_0", "X K")
        d.say("projections")
        P, P_0 = d.define("P", "X (X^T X)^-1 X^T"), d.define("P_0", "X_0 (X_0^T X_0)^-1 X_0^T")
        rss, nested_rss = d.define("RSS", "||y - P y||^2"), d.define("RSS_0", "||y - P_0 y||^2")
    with d.section("projections"):
        symmetries = [d.calc(Q.left.T).by(definition(Q), transposes, abbreviate(Q)).relation for Q in (P, P_0)]
        squares = [d.calc(Q.left * Q.left).by(definition(Q), cancel_inverse, abbreviate(Q)).relation for Q in (P, P_0)]
        d.say("nested")
        fixed = d.calc("P X_0").by(definition(P, nested), cancel_inverse, abbreviate(nested)).relation
        product = d.calc("P P_0").by(definition(P_0), using(fixed), abbreviate(P_0)).relation
        d.say("transposed")
        transposed = d.calc(product).by(_transpose_sides, using(*symmetries)).relation
        multiply_projections = (
            quietly(transposes),
            using(*symmetries),
            expand,
            using(*squares, product, transposed, because="above"),
            collect,
        )
    with d.section("extra"):
        M, D = d.define("M", "I - P"), d.define("D", "P - P_0")
        d.say("perpendicular")
        cross_term = d.calc("D^T M").by(definition(M, D), *multiply_projections).relation
        d.say("pythagoras")
        extra, residual = d.define("Delta", "||D y||^2"), make_equation(rss.left, d("||M y||^2"))
        split = d.calc("RSS_0").by(
            definition(nested_rss), using(make_equation(d("y - P_0 y"), d("M y + D y")), because="names")
        )
        split.by(squared_norm, quietly(transposes), expand, using(cross_term), as_norms, abbreviate(residual, extra))
        d.conclude(split)
        d.result("extra", extra.right, "extra_ss")
        d.say("meaning")
    with d.section("anova"):
        d.calc("1_n (1_n^T 1_n)^-1 1_n^T y").by(
            multiply_ones, using(make_equation(d("n^-1 sum(y_i)"), d("ybar")), because="from_means")
        )
        d.say("names")
        names = d.define("TSS", "RSS_0"), d.define("ESS", "Delta")
        d.conclude(abbreviate(*names)(split.relation))
    with d.section("freedom"):
        traces = [
            d.calc(Call("tr", Q.left)).by(definition(Q), rotate_trace, cancel_inverse, trace_of_identity).relation
            for Q in (P, P_0)
        ]
        d.say("idempotent")
        M_square, D_square = [
            d.calc(Q.left * Q.left.T).by(definition(Q), *multiply_projections).relation for Q in (M, D)
        ]
        d.say("residual")
        null = d.calc("M X").by(definition(M), expand, definition(P), cancel_inverse, collect).relation
        moments = (split_mean_square, definition(y), linear_expectation, noise_moments, linear_variance)
        residual_mean = d.calc("E[RSS]").by(using(residual, because="names"), *moments, using(M_square), split_traces)
        residual_mean.by(using(*traces), quietly(trace_of_identity), vanishing([null], because="above"))
        d.say("extra")
        extra_mean = d.calc("E[Delta]").by(definition(extra), *moments, using(D_square), split_traces, using(*traces))
        d.conclude(residual_mean, extra_mean)
    with d.section("test"):
        d.calc("D X K gamma").by(
            abbreviate(nested), definition(D), expand, using(fixed), definition(P_0), cancel_inverse, collect
        )
        d.say("ratio")
        d.define("q", "p - r")
        d.define("MS_Delta", "Delta/q")
        d.define("MSE", "RSS/(n - p)")
        d.result("F", d.define("F", "MS_Delta/MSE", boxed=True).right, "partial_f")
        d.quote("distribution")
        d.say("decision")
