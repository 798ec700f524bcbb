"""The decomposition of the expected squared error, and the bias and variance of ridge regression."""

from lsqwork.derivation import Derivation, differentiate
from lsqwork.rules import (
    cancel_inverse,
    collect,
    definition,
    expand,
    factor,
    isolate,
    linear_expectation,
    linear_variance,
    noise_moments,
    split_mean_square,
    transposes,
    using,
)
from lsqwork.terms import Derivative, make_equation


def lesson(d: Derivation) -> None:
    d.let("f, g, eta, mu: scalar; v, sigma: positive scalar; g ~ (mu, v); eta ~ (0, sigma^2)")
    with d.section("decomposition"):
        y_0 = d.define("y_0", "f + eta")
        d.say("error")
        error = d.calc("E[(y_0 - g)^2]").by(definition(y_0), split_mean_square, linear_expectation, noise_moments)
        d.conclude(error.by(linear_variance))
        d.say("parts")
    d.let("X: matrix n x p; beta, x_0: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("epsilon: noise vector n; lambda: positive scalar; S: symmetric matrix p x p")
    with d.section("ridge"):
        y = d.define("y", "X beta + epsilon")
        d.define("S", "(X^T X + lambda I)^-1")
        estimate = d.define("beta_hat", "S X^T y")
        d.say("shrinkage")
        shrinkage = d.calc("S X^T X").by(using(make_equation(d("X^T X"), d("S^-1 - lambda I"))), expand, cancel_inverse)
        deviation = d.calc("beta_hat").by(
            definition(estimate), definition(y), expand, using(shrinkage.relation), expand
        )
        d.say("moments")
        substitute_estimate = using(deviation.relation, because="above")
        bias = d.calc("E[beta_hat] - beta").by(substitute_estimate, linear_expectation, noise_moments, collect)
        variance = d.calc("Var[beta_hat]").by(substitute_estimate, linear_variance, transposes)
        d.conclude(bias, variance)
        d.result("bias", bias.term, "ridge_bias", w="beta", D="I_p")
        d.result("variance", variance.term, "ridge_variance")
        d.say("limits")
    with d.section("prediction"):
        error = d.calc("E[(x_0^T beta + eta - x_0^T beta_hat)^2]")
        parts = make_equation(error.start, d("(x_0^T (E[beta_hat] - beta))^2 + x_0^T Var[beta_hat] x_0 + sigma^2"))
        error.by(using(parts, because="bias_variance"), using(bias.relation, variance.relation, because="above"))
    with d.section("optimum"):
        d.let("b: scalar; c: positive scalar")
        [penalty] = d.vary("lambda")
        risk = d.define("R", "(lambda^2 b^2 + sigma^2 c)/(c + lambda)^2")
        differentiate(d.calc(Derivative(risk.left, penalty)).by(definition(risk))).by(factor)
        d.say("sign")
        root = d.calc("lambda b^2 - sigma^2 = 0", because="numerator").by(isolate(penalty))
        d.result("lambda", root.relation.right)
        d.say("meaning")
