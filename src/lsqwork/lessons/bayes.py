"""Bayesian linear regression with a Gaussian prior."""

from lsqwork.derivation import Derivation, differentiate, quietly
from lsqwork.quantities import instantiate_formula
from lsqwork.rules import (
    abbreviate,
    cancel_inverse,
    collect,
    combine_fractions,
    complete_square,
    definition,
    divide_by,
    drop_constants,
    expand,
    factor_out,
    logarithms,
    multiply_by,
    quadratic_form,
    scalar_transpose,
    solve_for,
    solve_linear_equation,
    split_traces,
    squared_norm,
    swap_sides,
    trace_of_identity,
    transposes,
    using,
)
from lsqwork.terms import ONE, Derivative, Element, Relation, Sum, Symbol, make_equation, make_index_symbol


def lesson(d: Derivation) -> None:
    d.let("Phi: matrix N x M; w, phi: vector M; t: vector N", design="Phi", coefficients="w", response="t")
    d.let("alpha, beta: positive scalar; S: symmetric matrix M x M", precision="beta")
    d.default_notation = "prml"
    [w] = d.vary("w")
    with d.section("model"):
        exponent = d.define("L", "-(beta/2) ||Phi w - t||^2 - (alpha/2) ||w||^2")
    with d.section("square"):
        expanded = d.calc("L").by(definition(exponent), squared_norm, transposes, expand, scalar_transpose)
        expanded.by(drop_constants(w), quadratic_form(w))
        d.say("names")
        covariance = d.define("S", "(alpha I + beta Phi^T Phi)^-1")
        mean = d.define("m", "beta S Phi^T t")
        d.roles |= {"posterior_mean": d.parse_symbol("m"), "posterior_covariance": d.parse_symbol("S")}
        d.say("linear")
        linear = d.calc("m^T S^-1 w").by(definition(mean), transposes, cancel_inverse)
        precision = make_equation(covariance.right.children[0], d("S^-1"))
        square = d.calc(expanded.term).by(
            using(precision, swap_sides(linear.relation), because="names"), complete_square(w, mean.left)
        )
    with d.section("posterior"):
        d.quote("gaussian", exponent=square.term)
        d.conclude(swap_sides(precision), mean)
        d.result("precision", precision.left, "posterior_precision", X="Phi")
        d.result("mean", mean.right, "posterior_mean", X="Phi", y="t")
    with d.section("ridge"):
        ratio = d.define("lambda", "alpha/beta")
        mode = d.calc(mean).by(
            multiply_by(d("S^-1"), sign="⇔"), cancel_inverse, using(swap_sides(precision), because="names")
        )
        mode.by(expand, divide_by(d("beta")), abbreviate(ratio), factor_out(mean.left), solve_for(mean.left))
        d.conclude(mode)
    with d.section("prediction"):
        d.quote("linear")
        predicted, variance = d.define("mu", "phi^T m"), d.define("v", "1/beta + phi^T S phi")
        d.roles["predictive_variance"] = d.parse_symbol("v")
        d.result("predictive_mean", predicted.right, "predictive_mean", X="Phi", y="t")
        d.result("predictive_variance", variance.right, "predictive_variance", X="Phi")
        d.say("band")
    with d.section("evidence"):
        d.define("E_0", "(beta/2) ||Phi m - t||^2 + (alpha/2) ||m||^2")
        d.conclude("L = -(1/2) (w - m)^T S^-1 (w - m) - E_0", boxed=False)
        d.quote("integral")
        integral = d.define("G", "(2 π)^(M/2)/sqrt(det(S^-1))")
        d.say("factors")
        evidence = d.define("Z", "(beta/(2 π))^(N/2) (alpha/(2 π))^(M/2) exp(-E_0) G")
        logarithm = d.calc("log(Z)").by(definition(integral, evidence), logarithms, expand, quietly(collect))
        d.conclude(logarithm)
        d.result("log_evidence", logarithm.term, "log_evidence", X="Phi", n="N", p="M", RSS="||Phi m - t||^2")
        d.say("meaning")
    with d.section("precisions"):
        _derive_precision_updates(d, exponent, covariance)


def _derive_precision_updates(d: Derivation, exponent: Relation, covariance: Relation) -> None:
    """Derive the fixed-point equations for the α and β that maximize the evidence."""
    terms = d("(N/2) log(beta) + (M/2) log(alpha) + L - (1/2) log(det(alpha I + beta Phi^T Phi))")
    objective = d.define("F", definition(exponent)(terms))
    d.say("effective")
    names = {"p": d("M"), "n": d("N"), "alpha": d("alpha"), "S": d("S"), "m": d("m"), "RSS": d("||Phi m - t||^2")}
    gamma = d.define("gamma", instantiate_formula("effective_parameters", names))
    j = make_index_symbol("j")
    eigenvalue = Element(Symbol("kappa"), (j,))
    d.quote("eigenvalues", eigenvalue=eigenvalue, total=Sum(eigenvalue / (d("alpha") + eigenvalue), j, ONE, d("M")))
    d.say("trace")
    trace = d.calc("tr(S Phi^T Phi)").by(using(make_equation(d("Phi^T Phi"), d("(1/beta) (S^-1 - alpha I)"))))
    trace.by(split_traces, expand, cancel_inverse, split_traces, quietly(trace_of_identity), abbreviate(gamma))
    traces = using(solve_linear_equation(gamma, d("tr(S)")), trace.relation)
    d.say("derivatives")
    for precision in d.vary("alpha", "beta"):
        calc = differentiate(d.calc(Derivative(objective.left, precision)).by(definition(objective)))
        calc.by(abbreviate(covariance), traces, combine_fractions)
    d.say("update")
    for name, key in (("alpha_hat", "prior_precision_update"), ("beta_hat", "noise_precision_update")):
        d.define(name, instantiate_formula(key, names | {"gamma": gamma.left}), boxed=True)
    d.say("iterate")
