"""A polynomial of any degree, and why it is the same problem as the line."""

from lsqwork.derivation import Derivation, gradient, normal_equations, set_to_zero, show_minimum, solve_and_conclude
from lsqwork.rules import (
    abbreviate,
    definition,
    expand,
    factor,
    linear_in,
    matrix_form,
    split_sums,
    swap_sums,
    unknowns_left,
    write_out,
)
from lsqwork.terms import Call, Matrix, Shape, get_defined_symbol, make_dimension


def lesson(d: Derivation) -> None:
    d.let("x, y: sequence n; w: vector 0..M; j, k: index", coefficients="w", response="y")
    [w] = d.vary("w")
    with d.section("loss"):
        loss = d.define("E", "(1/2) sum_i (sum_{j=0}^M w_j x_i^j - y_i)^2")
    with d.section("partials"):
        partial = gradient(d, loss, "w_k")
    with d.section("normal-equations"):
        equations = set_to_zero(d, partial).by(expand, split_sums, unknowns_left(w), swap_sums)
        d.say("sums")
        with d.assuming(equations.start):
            d.conclude(equations)
    with d.section("matrix-form"):
        powers = d.define("A_ij", "x_i^j", shape=Shape(make_dimension("n"), make_dimension("M", first_index=0)))
        d.roles["design"] = get_defined_symbol(powers)
        as_norm = d.calc(loss.left).by(definition(loss), abbreviate(powers), matrix_form)
        d.say("solve")
        derivative = gradient(d, as_norm.relation, w)
        d.result("w", solve_and_conclude(d, normal_equations(d, derivative), w).right, "coefficients", X="A")
    with d.section("one-problem"):
        d.let("u, v: sequence n")
        for model, count in (("w_0 + w_1 x_#", 2), ("w_0 + w_1 u_# + w_2 v_#", 3), ("w_0 + w_1 x_# + w_2 x_#^2", 3)):
            fitted = Matrix(tuple(d(model.replace("#", row)) for row in "123"))
            design = d.calc(fitted).by(linear_in([d(f"w_{k}") for k in range(count)])).term.children[0]
    with d.section("distinct"):
        d.calc(Call("det", design)).by(write_out, factor)
        d.say("general")
        d.quote("roots")
    with d.section("minimum"):
        show_minimum(d, as_norm.relation, derivative)
