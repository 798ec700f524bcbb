"""A line through measurements with known uncertainties: χ², error propagation and the weighted mean."""

from collections.abc import Sequence

from lsqwork.derivation import Calc, Derivation, differentiate, gradient, normal_equations, quietly
from lsqwork.quantities import WEIGHTED_SUMS
from lsqwork.rules import (
    abbreviate,
    compare_entries,
    constants_out,
    definition,
    expand,
    factor,
    linear_in,
    simplify,
    small_inverse,
    solve_for,
    split_sums,
    swap_sides,
    using,
    write_out,
)
from lsqwork.terms import (
    ONE,
    Call,
    Derivative,
    Matrix,
    Relation,
    Sum,
    depends_on,
    get_relations,
    make_equation,
    make_index_symbol,
)


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; A, B: scalar", intercept="A", slope="B", abscissa="x", ordinate="y")
    d.let("sigma: positive sequence n; sigma_A, sigma_B, mu, sigma_mu: scalar")
    A, B = d.vary("A", "B")
    with d.section("loss"):
        loss = d.define("chi^2", "sum(((y_i - A - B x_i)/sigma_i)^2)")
        d.say("weights")
        d.define("w_i", "1/sigma_i^2")
        weighted = make_equation(loss.left, d("sum(w_i (y_i - A - B x_i)^2)"))
        d.conclude(weighted, boxed=False)
    with d.section("partials"):
        partials = gradient(d, weighted, A), gradient(d, weighted, B)
    with d.section("normal-equations"):
        normal = normal_equations(d, *partials)
    with d.section("solution"):
        sums = [d.define(name, f"sum({summand})") for name, summand in WEIGHTED_SUMS.items()]
        delta = d.define("Delta", "S_w S_wxx - S_wx^2")
        name_sums = using(*map(swap_sides, sums), because="names")
        d.say("invert")
        solution = d.calc(normal.term).by(name_sums, linear_in([A, B]), solve_for(Matrix((A, B))))
        solution.by(small_inverse, quietly(abbreviate(delta)), write_out)
        d.say("estimates")
        first, second = get_relations(compare_entries(solution.term))
        intercept, slope = d.define("A_hat", first.right, boxed=True), d.define("B_hat", second.right, boxed=True)
        d.result("A", intercept.right, "determinant_intercept")
        d.result("B", slope.right, "determinant_slope")
    with d.section("propagation"):
        for name, estimate, key in (("sigma_B", slope, "slope"), ("sigma_A", intercept, "intercept")):
            d.say(key)
            variance = _propagate_errors(d, name, estimate, sums)
            d.conclude(variance.by(expand, split_sums, name_sums, factor, abbreviate(delta), simplify))
            d.result(f"{key}_variance", variance.term, f"determinant_variance_{key}")
        d.say("scatter")
    with d.section("mean"):
        [mu] = d.vary("mu")
        derivative = gradient(d, d.define("Q", "sum(w_i (y_i - mu)^2)"), mu)
        solution = normal_equations(d, derivative).by(name_sums, solve_for(mu))
        d.say("estimate")
        mean = d.define("mu_hat", solution.relation.right, boxed=True)
        d.result("mean", mean.right, "weighted_mean_y")
        d.say("propagation")
        variance = _propagate_errors(d, "sigma_mu", mean, sums)
        d.conclude(variance.by(name_sums, simplify))
        d.result("mean_uncertainty", Call("sqrt", variance.term), "known_se_mean")
        d.say("equal")


def _propagate_errors(d: Derivation, name: str, estimate: Relation, sums: Sequence[Relation]) -> Calc:
    """Define `name` as the uncertainty of `estimate`, and return the calculation of its square as a weighted sum."""
    response_sums = [total for total in sums if depends_on(total, [d("y")])]
    partial = d.calc(Derivative(estimate.left, d("y_j"))).by(definition(estimate), definition(*response_sums))
    derivative = differentiate(partial).tries(factor).relation
    variance = d.define(f"{name}^2", Sum(derivative.left**2 * d("sigma_j^2"), make_index_symbol("j"), ONE, d("n")))
    calc = d.calc(variance.left).by(using(variance, because="definition"), using(derivative, because="above"))
    return calc.by(using(make_equation(d("sigma_j^2"), d("1/w_j"))), quietly(factor), constants_out)
