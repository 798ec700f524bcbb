"""The lasso: soft thresholding, and the conditions that certify a solution."""

from lsqwork.derivation import Derivation, differentiate, name_estimates, quietly
from lsqwork.rules import (
    around,
    arrange,
    as_norms,
    at_most_size,
    by_powers,
    collect,
    definition,
    drop,
    expand,
    factor,
    factor_out,
    isolate,
    scalar_transpose,
    signs,
    simplify,
    size_of_product,
    squared_norm,
    swap_sides,
    transposes,
    using,
)
from lsqwork.terms import ZERO, make_equation, substitute

CASES = {"above": "z > 0, z > lambda/2", "below": "z < 0, z < -lambda/2", "between": "|z| <= lambda/2"}


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x: vector n; b, a: vector m", design="A", coefficients="x", response="b")
    d.let("lambda: positive scalar; w: scalar; j: index")
    with d.section("penalty"):
        d.define("J", "||A x - b||^2 + lambda ||x||_1")
    [w] = d.vary("w")
    with d.section("one-coefficient"):
        names = d.define("s", "||a||^2"), d.define("z", "a^T b")
        loss = d.define("f", "||w a - b||^2 + lambda |w|")
        f = d.calc("f").by(definition(loss), squared_norm, transposes, expand, scalar_transpose, as_norms)
        by_names = using(*map(swap_sides, names), make_equation(d("b^T a"), d("z")), because="names")
        expansion = using(f.by(by_names, quietly(arrange)).relation, because="expansion")
    roots = []
    for case, side in (("positive", "w > 0"), ("negative", "w < 0")):
        with d.section(case):
            derivative = differentiate(d.calc("df/dw").by(expansion, signs(*d.assume(side, shown=False))))
            stationarity = d.calc(make_equation(derivative.term, ZERO), because="set_to_zero")
            roots.append(stationarity.by(isolate(w), quietly(factor)).relation)
            d.say("root")
    with d.section("zero"):
        d.assume("2 |z| <= lambda", shown=False)
        increase = d.calc("f - ||b||^2").by(expansion, collect, at_most_size, size_of_product)
        increase.by(factor_out(d("|w|")), drop(lambda _: True, because="drop_nonnegative"))
    with d.section("soft-threshold"):
        solution = d.define("w_hat", "sign(z) max(|z| - lambda/2, 0)/s")
        d.result("w", solution.right)
        for case, facts in CASES.items():
            d.say(case)
            with d.assuming(facts) as hypotheses:
                d.calc("w_hat").by(quietly(definition(solution)), signs(*hypotheses)).tries(quietly(factor))
        d.conclude(solution)
    with d.section("conditions"):
        negative_gradient = d.calc("2 a^T (b - w a)").by(expand, as_norms, by_names, quietly(arrange))
        d.say("values")
        for root in roots:
            with d.assuming(root):
                d.calc(negative_gradient.term).by(using(root), quietly(simplify))
        d.say("many")
        [x] = d.vary("x")
        d.define("g", "2 A^T (b - A x_hat)")
        d.say("cases", active=d("g_j = lambda sign(x_hat_j)"), inactive=d("|g_j| <= lambda"))
        error, point = d("||A x - b||^2"), name_estimates(d, [x])
        d.calc(error).by(around(point), by_powers(error, substitute(error, point), {x: d("-g")}, point))
        d.quote("subgradient", bound=d("lambda ||x||_1 >= lambda ||x_hat||_1 + (x - x_hat)^T g"))
        d.say("sum")
