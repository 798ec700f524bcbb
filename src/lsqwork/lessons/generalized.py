"""Noise with any covariance matrix: the sandwich variance, whitening and generalised least squares."""

from lsqwork.derivation import Derivation, quietly
from lsqwork.lessons.estimator import derive_line_inverse
from lsqwork.rules import (
    abbreviate,
    arrange,
    cancel_inverse,
    collect,
    definition,
    expand,
    invert_product,
    linear_variance,
    swap_sides,
    transposes,
    using,
)
from lsqwork.terms import Apply, Inverse, Relation, Symbol, make_equation


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; beta: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("Omega: positive-definite matrix n x n; epsilon: vector n; epsilon ~ (0, Omega); sigma: positive scalar")
    with d.section("model"):
        y = d.define("y", "X beta + epsilon")
        C, ordinary = d.define("C", "(X^T X)^-1 X^T"), d.define("beta_hat", "C y")
    with d.section("sandwich"):
        error = _derive_error(d, y, C, ordinary)
        d.say("variance")
        sandwich = d.calc("Var[beta_hat]").by(using(error, because="above"), linear_variance)
        ordinary_variance = sandwich.relation
        d.conclude(sandwich.by(definition(C), transposes))
        d.result("sandwich", sandwich.term, "sandwich")
        d.say("robust")
    with d.section("equal-variances"):
        [spherical] = d.assume("Omega = sigma^2 I", shown=False)
        d.calc("Var[beta_hat]").by(using(sandwich.relation, because="above"), using(spherical), cancel_inverse)
        d.say("line")
        _, entry, *_ = derive_line_inverse(d).children
        d.let("beta_hat_0, beta_hat_1, sigma_01: scalar")
        d.say("covariance", covariance=Apply(Symbol("Cov"), (d("beta_hat_0"), d("beta_hat_1"))))
        d.result("covariance", d.define("sigma_01", arrange(d("sigma^2") * entry), boxed=True).right)
        d.say("sign")
    with d.section("whitening"):
        d.let("T: matrix n x n")
        [cholesky] = d.assume("Omega^-1 = T^T T", shown=False)
        d.quote("cholesky", factorization=cholesky)
        d.say("multiply")
        Z, z = d.define("Z", "T X"), d.define("z", "T y")
        d.calc("z").by(definition(z), definition(y), expand, abbreviate(Z))
        d.say("white")
        d.calc("Var[T epsilon]").by(
            linear_variance, using(make_equation(d("Omega"), Inverse(cholesky.right))), invert_product, cancel_inverse
        )
        d.say("solve")
        solution = d.calc("(Z^T Z)^-1 Z^T z").by(definition(Z, z), transposes, using(swap_sides(cholesky)))
        d.say("estimator")
        generalized = d.define("beta_tilde", solution.term, boxed=True)
        d.result("beta", generalized.right, "weighted_coefficients", W="Omega^-1")
        d.say("weighted")
    with d.section("variance"):
        G = d.define("G", "(X^T Omega^-1 X)^-1 X^T Omega^-1")
        error = _derive_error(d, y, G, make_equation(generalized.left, d("G y")))
        variance = d.calc("Var[beta_tilde]").by(using(error, because="above"), linear_variance)
        generalized_variance = variance.relation
        d.conclude(variance.by(definition(G), transposes, cancel_inverse))
        d.result("variance", variance.term)
    with d.section("efficiency"):
        D = d.define("D", "C - G")
        null = d.calc("D X").by(definition(D), expand, definition(C, G), cancel_inverse, collect).relation
        cross_term = d.calc("D Omega G^T").by(definition(G), transposes, cancel_inverse, using(null)).relation
        d.say("compare")
        excess = d.calc("Var[beta_hat]").by(
            using(ordinary_variance, because="above"),
            using(make_equation(C.left, G.left + D.left)),
            quietly(transposes),
            expand,
        )
        d.conclude(excess.by(using(cross_term), using(swap_sides(generalized_variance), because="above")))
        d.say("smaller")


def _derive_error(d: Derivation, model: Relation, matrix: Relation, estimate: Relation) -> Relation:
    """Derive and return `estimate`, which is `matrix` times y, as β plus a linear function of the noise."""
    left_inverse = d.calc(matrix.left * d("X")).by(definition(matrix), cancel_inverse).relation
    return d.calc(estimate.left).by(definition(estimate), definition(model), expand, using(left_inverse)).relation
