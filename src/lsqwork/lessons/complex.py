"""Least squares with complex entries."""

from lsqwork.derivation import (
    Derivation,
    differentiate_by_differential,
    normal_equations,
    show_minimum,
    solve_and_conclude,
)
from lsqwork.rules import (
    adjoints,
    build_inner_product,
    conjugate_pair,
    expand,
    factor_left,
    gradient_formulas,
    gradient_termwise,
    squared_norm,
    using,
)
from lsqwork.terms import Derivative, Differential, make_equation


def lesson(d: Derivation) -> None:
    d.let(
        "A: complex matrix m x n; x, c: complex vector n; b: complex vector m",
        design="A",
        coefficients="x",
        response="b",
    )
    d.let("B: hermitian matrix n x n")
    [x] = d.vary("x")
    with d.section("expansion"):
        loss = d.define("J", "||A x - b||^2")
        d.say("expand")
        expanded = d.calc(loss.right).by(squared_norm, adjoints, expand, conjugate_pair)
    with d.section("convention"):
        d.let("f: scalar")
        d.say(
            "differential",
            rule=make_equation(Differential(d("f"), x), build_inner_product(Derivative(d("f"), x), Differential(x, x))),
        )
    with d.section("formulas"):
        lemmas = [
            differentiate_by_differential(d, make_equation(form, form), x, explained=False)
            for form in (d("Re(c^H x)"), d("x^H B x"))
        ]
        d.conclude(*lemmas)
    with d.section("gradient"):
        d.calc("(A^H A)^H").by(adjoints)
        d.say("apply")
        derivative = d.calc("grad_x J").by(
            using(make_equation(loss.left, expanded.term), because="expansion"), gradient_termwise, gradient_formulas
        )
        d.conclude(derivative.by(factor_left(d("2 A^H"))))
        d.result("gradient", derivative.term)
    with d.section("normal-equations"):
        normal = normal_equations(d, derivative.relation)
        d.say("solve")
        d.result("x", solve_and_conclude(d, normal, x).right)
    with d.section("minimum"):
        show_minimum(d, loss, derivative.relation)
        d.say("unique")
