"""Least squares as projection onto the column space."""

from lsqwork.derivation import Derivation, apply_pythagoras
from lsqwork.document import ColumnSpace, Figure
from lsqwork.i18n import Message
from lsqwork.rules import (
    abbreviate,
    cancel_inverse,
    collect,
    definition,
    expand,
    power_as_product,
    solve_for,
    transposes,
    unknowns_left,
    using,
)
from lsqwork.terms import Symbol

_COLUMNS, _B = ((0.25, 0.6, 0.0), (1.05, 0.5, 0.0)), (0.9, 0.0, 0.6)  # any vectors will do for the picture


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x: vector n; b: vector m", design="A", coefficients="x", response="b")
    d.vary("x")
    with d.section("column-space"):
        p, e = d.define("p", "A x_hat"), d.define("e", "b - p")
        d.roles["fitted"] = d.parse_symbol("p")
        space = ColumnSpace(_COLUMNS, _B, (Symbol("a_1"), Symbol("a_2"), d("b"), p.left, e.left))
        d.add_item(Figure(Message("worked.figure.schematic"), (space,), "figure-projection"))
    with d.section("perpendicular"):
        [perpendicular] = d.assume("A^T e = 0", shown=False)
        normal = d.calc(perpendicular, because="perpendicular").by(definition(p, e), expand, unknowns_left(d("x_hat")))
        d.conclude(solution := normal.by(solve_for(d("x_hat"))))
        d.result("x", solution.relation.right, "coefficients", X="A", y="b")
    with d.section("matrix"):
        P = d.define("P", "A (A^T A)^-1 A^T")
        d.result("P", P.right, "projection_matrix", X="A")
        with d.assuming(perpendicular):
            d.calc("p").by(definition(p), using(solution.relation, because="above"), abbreviate(P))
        d.say("idempotent")
        idempotence = d.calc("P^2").by(power_as_product, definition(P), cancel_inverse, abbreviate(P))
        d.say("symmetric")
        d.conclude(idempotence, d.calc("P^T").by(definition(P), transposes, abbreviate(P)))
    with d.section("null-space"):
        d.calc("A^T (b - P b)").by(definition(P), expand, cancel_inverse, collect)
    with d.section("pythagoras"):
        d.assume(perpendicular, shown=False)
        cross_term = d.calc("p^T e").by(definition(p), transposes, using(perpendicular))
        d.conclude(apply_pythagoras(d, d("||b||^2"), p.left, e.left, cross_term.relation, bounded=False))
        d.say("nearest")
        v = d.define("v", "A (x_hat - x)")
        cross_term = d.calc("v^T e").by(definition(v), transposes, using(perpendicular))
        apply_pythagoras(d, d("||b - A x||^2"), e.left, v.left, cross_term.relation)
