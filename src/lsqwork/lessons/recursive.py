"""Recursive least squares and sequential Bayesian learning."""

from lsqwork.derivation import Derivation
from lsqwork.rules import (
    abbreviate,
    apply_sherman_morrison,
    arrange,
    cancel_defined_inverse,
    cancel_inverse,
    collect,
    combine_fractions,
    definition,
    drop_squares,
    expand,
    expand_in,
    factor_matrix,
    multiply_blocks,
    swap_sides,
    transposes,
    using,
)
from lsqwork.terms import Inverse, Mul, Term, make_equation


def lesson(d: Derivation) -> None:
    d.let("Phi: matrix N x M; w, phi: vector M; t: vector N", design="Phi", coefficients="w", response="t")
    d.let("t_{N+1}: scalar; P_N: symmetric matrix M x M")
    with d.section("row"):
        inverse, estimate = d.define("P_N", "(Phi^T Phi)^-1"), d.define("w_N", "P_N Phi^T t")
        d.say("append")
        gram = d.calc("[Phi; phi^T]^T [Phi; phi^T]").by(transposes, multiply_blocks).term
        moment = d.calc("[Phi; phi^T]^T [t; t_{N+1}]").by(transposes, multiply_blocks).term
        d.say("refit")
        new_inverse = d.define("P_{N+1}", Inverse(gram))
        new_estimate = d.define("w_{N+1}", new_inverse.left * moment)
    with d.section("inverse"):
        update = d.calc("P_{N+1}").by(definition(new_inverse), apply_sherman_morrison, abbreviate(inverse))
        d.conclude(update)
        d.result("P", update.term)
        d.say("gain")
        gain = d.define("k", "P_{N+1} phi")
        calc = d.calc("k").by(definition(gain), using(update.relation, because="above"), expand)
        d.conclude(calc.by(factor_matrix(d("P_N phi")), combine_fractions))
    with d.section("coefficients"):
        error = d.define("e", "t_{N+1} - phi^T w_N")
        d.say("right-side")
        right_side = d.calc("(Phi^T Phi + phi phi^T) w_N + e phi").by(definition(error), expand, collect)
        right_side.by(definition(inverse, estimate), cancel_inverse)
        d.say("combine")
        calc = d.calc("w_{N+1}").by(definition(new_estimate), using(swap_sides(right_side.relation), because="above"))
        calc.by(expand_in(error.left), cancel_defined_inverse(new_inverse), abbreviate(gain))
        d.conclude(calc)
        d.result("w", calc.term)
        d.say("meaning")
    _derive_bayesian_update(d, gram, moment)


def _derive_bayesian_update(d: Derivation, gram: Term, moment: Term) -> None:
    """`gram` and `moment` are ΦᵀΦ and Φᵀt with the new row."""
    d.let("alpha, beta: positive scalar; S_N: symmetric matrix M x M; z: vector M", precision="beta", variance="v")
    with d.section("bayes"):
        d.quote("posterior")
        covariance = d.define("S_N", "(alpha I + beta Phi^T Phi)^-1")
        d.define("m_N", "beta S_N Phi^T t")
        d.say("append")
        new_covariance = d.define("S_{N+1}", Inverse(d("alpha I_M") + d("beta") * gram))
        new_mean = d.define("m_{N+1}", Mul((d("beta"), new_covariance.left, moment)))
        d.say("compare")
        precision = d.calc("S_{N+1}^-1").by(definition(new_covariance), expand)
        precision.by(using(make_equation(covariance.right.children[0], d("S_N^-1"))))
        mean = d.calc("S_{N+1}^-1 m_{N+1}").by(definition(new_mean), cancel_inverse, expand)
        d.conclude(precision, mean.by(using(make_equation(d("beta Phi^T t"), d("S_N^-1 m_N")))))
        d.say("prior")
    with d.section("variance"):
        old, new = d.define("v_N", "1/beta + z^T S_N z"), d.define("v_{N+1}", "1/beta + z^T S_{N+1} z")
        d.say("update")
        update = d.calc("S_{N+1}").by(using(make_equation(d("S_{N+1}"), Inverse(precision.term)), because="above"))
        update.by(apply_sherman_morrison)
        d.say("difference")
        decrease = d.calc("v_N - v_{N+1}").by(definition(old, new), using(update.relation, because="above"))
        decrease.by(
            expand, collect, using(make_equation(d("phi^T S_N z"), d("z^T S_N phi")), because="scalar_transpose")
        )
        d.result("variance_decrease", decrease.by(arrange).term)
        d.conclude(decrease.by(drop_squares))
        d.say("meaning")
