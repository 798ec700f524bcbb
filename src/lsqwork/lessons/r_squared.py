"""The split of the sum of squares, and R² = r²."""

from lsqwork.derivation import Derivation, derive_zero_deviation_sum, quietly
from lsqwork.rules import (
    abbreviate,
    collect,
    constants_out,
    definition,
    expand,
    simplify,
    solve_linear_equation,
    split_sums,
    swap_sides,
    using,
)
from lsqwork.terms import make_equation


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; a, b: scalar", intercept="a", slope="b", abscissa="x", ordinate="y")
    with d.section("line"):
        u, v = d.define("u_i", "x_i - xbar"), d.define("v_i", "y_i - ybar")
        sums = (d.define("S_xx", "sum(u_i^2)"), d.define("S_xy", "sum(u_i v_i)"), d.define("S_yy", "sum(v_i^2)"))
        d.say("fit")
        b, a = d.define("b", "S_xy/S_xx"), d.define("a", "ybar - b xbar")
        fitted, e = d.define("y_hat_i", "a + b x_i"), d.define("e_i", "y_i - y_hat_i")
        d.roles["heights"] = d.parse_symbol("y_hat")
    with d.section("residuals"):
        shifts = using(solve_linear_equation(u, d("x_i")), solve_linear_equation(v, d("y_i")), because="names")
        centred = d.calc("e_i").by(definition(a, fitted, e), shifts, simplify).relation
        zero_sums = using(*(derive_zero_deviation_sum(d, deviation) for deviation in (u, v)))
        d.say("sums")
        total = d.calc("sum(e_i)").by(using(centred), split_sums, zero_sums)
        cross_term = d.calc("sum(u_i e_i)").by(
            using(centred), expand, split_sums, abbreviate(*sums), definition(b), simplify
        )
        weighted = d.calc("sum(x_i e_i)").by(
            shifts, expand, split_sums, using(total.relation, cross_term.relation, because="above")
        )
        d.conclude(total, weighted)
    with d.section("split"):
        explained, residual = d.define("ESS", "sum((y_hat_i - ybar)^2)"), d.define("RSS", "sum(e_i^2)")
        d.say("explained")
        ess = d.calc("ESS").by(definition(a, fitted, explained), quietly(collect), shifts, quietly(simplify))
        ess.by(constants_out, abbreviate(*sums))
        d.say("total")
        split = d.calc("S_yy").by(definition(*sums), using(solve_linear_equation(centred, v.left)), expand, split_sums)
        d.conclude(split.by(using(cross_term.relation), abbreviate(*sums, residual), using(swap_sides(ess.relation))))
    with d.section("determination"):
        determination, r = d.define("R^2", "1 - RSS/S_yy"), d.define("r", "S_xy/sqrt(S_xx S_yy)")
        explained_ratio = d.calc("R^2").by(
            definition(determination), using(solve_linear_equation(split.relation, residual.left)), simplify
        )
        explained_ratio.by(
            using(ess.relation),
            definition(b),
            quietly(simplify),
            using(make_equation(d("S_xy^2/(S_xx S_yy)"), r.left**2), because="names"),
        )
        d.conclude(explained_ratio)
        d.result("r_squared", explained_ratio.term, "r_squared")
        d.say("meaning")
