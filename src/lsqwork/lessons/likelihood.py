"""Maximum likelihood with Gaussian noise is least squares."""

from lsqwork.derivation import (
    Derivation,
    conclude_estimates,
    differentiate,
    gradient,
    normal_equations,
    quietly,
    solve_and_conclude,
)
from lsqwork.rules import (
    abbreviate,
    combine_fractions,
    constants_out,
    definition,
    expand,
    isolate,
    logarithms,
    matrix_form,
    split_products,
    using,
)
from lsqwork.terms import ZERO, Derivative, make_equation, substitute, unfold_definitions


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; beta: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("v: positive scalar", variance="v")
    [beta] = d.vary("beta")
    with d.section("model"):
        e = d.define("e", "y - X beta")
        density = d.define("f_i", "(1/sqrt(2 π v)) exp(-e_i^2/(2 v))")
    with d.section("product"):
        likelihood = d.define("L", "prod(f_i)")
        product = d.calc("L").by(
            definition(likelihood), definition(density), split_products, constants_out, matrix_form
        )
    with d.section("logarithm"):
        logs = d.calc("log(L)").by(using(product.relation, because="above"), logarithms)
        d.say("name")
        rss = d.define("RSS", "||y - X beta||^2")
        log_likelihood = make_equation(logs.start, d.calc(logs.term).by(definition(e), abbreviate(rss)).term)
    with d.section("coefficients"):
        derivative = gradient(d, rss, beta)
        d.say("solve")
        solution = solve_and_conclude(d, normal_equations(d, derivative), beta)
        d.result("beta", solution.right, "coefficients")
    with d.section("variance"):
        [v] = d.vary("v")
        variance_derivative = differentiate(
            d.calc(Derivative(log_likelihood.left, v)).by(using(log_likelihood, because="above"))
        )
        numerator, _ = variance_derivative.by(combine_fractions).term.children
        d.say("sign")
        root = d.calc(make_equation(numerator, ZERO), because="numerator").by(isolate(v))
        conclude_estimates(d, root.start, root.term)
        d.result("variance", substitute(unfold_definitions(root.relation.right, [rss]), {beta: solution.right}))
        d.say("biased")
    d.let("tau: positive scalar", precision="tau")
    with d.section("precision"):
        [tau] = d.vary("tau")
        objective = d.define("ell", "log(prod((sqrt(tau)/sqrt(2 π)) exp(-(tau/2) e_i^2)))")
        rewritten = d.calc("ell").by(definition(objective), split_products, quietly(constants_out), matrix_form)
        rewritten.by(logarithms, quietly(expand), definition(e), abbreviate(rss))
        d.say("derivative")
        precision_derivative = differentiate(
            d.calc(Derivative(objective.left, tau)).by(using(rewritten.relation, because="above"))
        )
        numerator, _ = precision_derivative.by(combine_fractions).term.children
        d.say("sign")
        root = d.calc(make_equation(numerator, ZERO), because="numerator").by(isolate(tau))
        d.define("tau_ML", root.relation.right, boxed=True)
        d.result("precision", root.relation.right, "likeliest_precision")
