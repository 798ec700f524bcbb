"""Several predictors: from one partial derivative to the matrix equation."""

from lsqwork.derivation import Derivation, gradient, set_to_zero, show_minimum, solve_and_conclude
from lsqwork.rules import definition, expand, matrix_form, split_sums, stack, swap_sums, unknowns_left


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; w: vector p; y: vector n; j: index", design="X", coefficients="w", response="y")
    [w], j = d.vary("w"), d.parse_symbol("j")
    with d.section("loss"):
        loss = d.define("D", "sum_i (y_i - sum_k X_ik w_k)^2")
    with d.section("partials"):
        partial = gradient(d, loss, "w_j")
    with d.section("normal-equations"):
        equations = set_to_zero(d, partial).by(expand, split_sums, unknowns_left(d("w")), swap_sums)
        d.say("stack")
        normal = d.calc(equations.term).by(stack(j))
    with d.section("solution"):
        d.result("w", solve_and_conclude(d, normal, w).right, "coefficients")
    with d.section("minimum"):
        as_norm = d.calc(loss.left).by(definition(loss), matrix_form)
        derivative = d.calc(partial).by(stack(j))
        d.say("compare")
        show_minimum(d, as_norm.relation, derivative.relation)
        d.say("unique")
