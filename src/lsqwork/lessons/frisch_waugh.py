"""The Frisch–Waugh–Lovell theorem and omitted-variable bias."""

from lsqwork.derivation import Derivation, conclude_estimates, quietly
from lsqwork.rules import (
    abbreviate,
    cancel_inverse,
    collect,
    compare_blocks,
    definition,
    expand,
    factor_left,
    linear_expectation,
    multiply_blocks,
    solve_for,
    swap_sides,
    transposes,
    unknowns_left,
    using,
)
from lsqwork.terms import get_relations, make_equation


def lesson(d: Derivation) -> None:
    d.let("X_1: matrix n x p; X_2: matrix n x q; beta_1: vector p; beta_2: vector q")
    d.let("X: matrix n x p+q; beta: vector p+q; y: vector n", design="X", coefficients="beta", response="y")
    beta_1, beta_2 = d.vary("beta_1", "beta_2")
    with d.section("partition"):
        blocks = d.define("X", "[X_1, X_2]"), d.define("beta", "[beta_1; beta_2]")
        d.say("equations")
        normal = d.calc("X^T X beta = X^T y", because="normal_equations")
        normal.by(definition(*blocks), transposes, multiply_blocks, compare_blocks)
        first, second = get_relations(normal.term)
        d.say("first")
        eliminated = d.calc(first).by(unknowns_left(beta_1), factor_left(d("X_1^T")), solve_for(beta_1)).relation
    with d.section("residual-maker"):
        maker = d.define("M_1", "I - X_1 (X_1^T X_1)^-1 X_1^T")
        d.say("annihilates")
        d.calc("M_1 X_1").by(definition(maker), expand, cancel_inverse, collect)
        d.say("projection")
        symmetric = d.calc("M_1^T").by(definition(maker), transposes, abbreviate(maker))
        idempotent = d.calc("M_1 M_1").by(definition(maker), expand, cancel_inverse, collect, abbreviate(maker))
    with d.section("theorem"):
        with d.assuming(first):
            reduced = d.calc(second).by(using(eliminated, because="put_in"))
            reduced.by(using(make_equation(d("X_1 (X_1^T X_1)^-1 X_1^T"), d("I_n - M_1")), because="above"))
            reduced.by(expand, collect, unknowns_left(beta_2), quietly(collect))
        d.say("residuals")
        residuals = d.define("X_tilde_2", "M_1 X_2"), d.define("y_tilde", "M_1 y")
        d.say("products")
        square = d.calc("M_1^T M_1").by(using(symmetric.relation), using(idempotent.relation)).relation
        products = [
            d.calc(product).by(definition(*residuals), transposes, using(square)).relation
            for product in ("X_tilde_2^T X_tilde_2", "X_tilde_2^T y_tilde")
        ]
        d.say("solve")
        solution = d.calc(reduced.term).by(using(*map(swap_sides, products), because="above"), solve_for(beta_2))
        [estimate] = conclude_estimates(d, normal.term, solution.relation)
        d.result("beta_2", estimate.right)
        d.say("meaning")
    with d.section("omitted"):
        auxiliary = d.define("Gamma", "(X_1^T X_1)^-1 X_1^T X_2")
        short = d.define("beta_tilde_1", "(X_1^T X_1)^-1 X_1^T y")
        d.say("sample")
        comparison = d.calc(eliminated).by(expand, abbreviate(short, auxiliary), unknowns_left(short.left))
        conclude_estimates(d, first, comparison.relation, unknowns=[beta_1, beta_2])
    with d.section("bias"):
        d.let("sigma: positive scalar; y ~ (X_1 beta_1 + X_2 beta_2, sigma^2 I)")
        model = make_equation(d("E[y]"), d("X_1 beta_1 + X_2 beta_2"))
        d.say("model", model=model)
        short = d.define("beta_tilde_1", "(X_1^T X_1)^-1 X_1^T y")  # now a function of a random y
        mean = d.calc("E[beta_tilde_1]").by(definition(short), linear_expectation, using(model, because="hypothesis"))
        d.conclude(mean.by(expand, cancel_inverse, abbreviate(auxiliary)))
        d.result("omitted_mean", mean.term)
        d.say("meaning")
