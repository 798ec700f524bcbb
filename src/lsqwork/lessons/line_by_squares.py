"""The regression line by completing the square, with no calculus."""

from lsqwork.derivation import Derivation, conclude_estimates, derive_zero_deviation_sum
from lsqwork.rules import (
    abbreviate,
    complete_square,
    definition,
    drop,
    expand,
    isolate_each,
    solve_linear_equation,
    split_sums,
    using,
)
from lsqwork.terms import (
    ZERO,
    Pow,
    depends_on,
    get_relations,
    make_equation,
    make_system,
    substitute,
    unfold_definitions,
)


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; a, b: scalar", intercept="a", slope="b", abscissa="x", ordinate="y")
    a, b = d.vary("a", "b")
    with d.section("deviations"):
        loss = d.define("D", "sum((y_i - a - b x_i)^2)")
        d.say("centre")
        u, v, c = (d.define("u_i", "x_i - xbar"), d.define("v_i", "y_i - ybar"), d.define("c", "ybar - a - b xbar"))
        d.say("residual")
        shifts = solve_linear_equation(u, d("x_i")), solve_linear_equation(v, d("y_i"))
        residual = d.calc("y_i - a - b x_i").by(using(*shifts, because="names"), expand, abbreviate(c))
        d.say("balance")
        zero_sums = [derive_zero_deviation_sum(d, deviation) for deviation in (u, v)]
    with d.section("expansion"):
        sums = (d.define("S_xx", "sum(u_i^2)"), d.define("S_xy", "sum(u_i v_i)"), d.define("S_yy", "sum(v_i^2)"))
        expanded = d.calc("D").by(definition(loss), using(residual.relation, because="above"), expand, split_sums)
        expanded.by(using(*zero_sums), abbreviate(*sums))
    with d.section("square"):
        squares = d.calc(expanded.term).by(complete_square(b))
        bases = [
            subterm.base
            for subterm in squares.term.walk()
            if isinstance(subterm, Pow) and depends_on(subterm, [b, c.left])
        ]
        squares.by(drop(lambda summand: depends_on(summand, [b, c.left])))
        d.say("equality")
        solution = d.calc(make_system(make_equation(base, ZERO) for base in bases), because="squares_vanish")
        solution.by(definition(c), isolate_each(b, a))
        conclude_estimates(d, unfold_definitions(solution.start, [c]), solution.term)
        slope, intercept = get_relations(solution.term)
        d.result("b", slope.right, "slope")
        d.result("a", substitute(intercept.right, {b: slope.right}), "intercept")
