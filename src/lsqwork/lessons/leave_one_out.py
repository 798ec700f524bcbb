"""The effect of deleting one observation, without refitting."""

from lsqwork.derivation import Derivation, quietly
from lsqwork.quantities import QUANTITIES, instantiate_formula
from lsqwork.rules import (
    abbreviate,
    apply_sherman_morrison,
    arrange,
    cancel_defined_inverse,
    cancel_inverse,
    collect,
    combine_fractions,
    definition,
    expand,
    expand_in,
    factor_matrix,
    factor_norm,
    rotate_trace,
    squared_norm,
    swap_sides,
    trace_of_identity,
    transposes,
    using,
)
from lsqwork.terms import Norm, Symbol, make_equation


def lesson(d: Derivation) -> None:
    d.let("X: matrix n x p; beta: vector p; y: vector n", design="X", coefficients="beta", response="y")
    d.let("G: symmetric matrix p x p; s: positive scalar")
    # The observation is fixed, so i is part of each name and not an index.
    d.scope = d.scope.with_symbols(d.parse_symbol("beta").replace(name="X_i"), Symbol("y_i"))
    with d.section("fit"):
        inverse, estimate = d.define("G", "(X^T X)^-1"), d.define("beta_hat", "G X^T y")
        residual = d.define(Symbol("e_i"), "y_i - X_i^T beta_hat")
    with d.section("leverage"):
        leverage = d.define(Symbol("h_i"), "X_i^T G X_i")
        d.say("range")
        column = d.calc("||X G X_i||^2").by(
            squared_norm, transposes, cancel_defined_inverse(inverse), abbreviate(leverage)
        )
        d.say("sum")
        d.calc("tr(X G X^T)").by(rotate_trace, definition(inverse), cancel_inverse, trace_of_identity)
    with d.section("sherman-morrison"):
        d.let("B: matrix p x p; u, v: vector p")
        denominator = d.define("c", "1 + v^T B^-1 u")
        d.say("check")
        candidate = d.define("K", "B^-1 - B^-1 u v^T B^-1/c")
        product = d.calc("(B + u v^T) K").by(definition(candidate), expand, cancel_inverse)
        product.by(factor_matrix(d("u v^T B^-1")), definition(denominator), combine_fractions)
        d.conclude("(B + u v^T)^-1 = B^-1 - B^-1 u v^T B^-1/c")
    with d.section("deletion"):
        reduced = d.define(Symbol("G_-i"), "(X^T X - X_i X_i^T)^-1")
        refit = d.define(Symbol("beta_hat_-i"), reduced.left * d("X^T y - y_i X_i"))
        d.say("inverse")
        update = d.calc(reduced.left).by(definition(reduced), apply_sherman_morrison)
        update.by(abbreviate(inverse), abbreviate(leverage))
        gain = d.calc(reduced.left * d("X_i")).by(using(update.relation, because="above"), expand)
        gain.by(abbreviate(leverage), factor_matrix(d("G X_i")), combine_fractions)
        d.say("right-side")
        right_side = d.calc("(X^T X - X_i X_i^T) beta_hat - e_i X_i").by(definition(residual), expand, collect)
        right_side.by(definition(inverse, estimate), cancel_inverse)
        d.say("combine")
        change = d.calc(refit.left).by(definition(refit), using(swap_sides(right_side.relation), because="above"))
        change.by(expand_in(residual.left), cancel_defined_inverse(reduced))
        d.conclude(change.by(using(gain.relation, because="above"), arrange))
        d.result("beta", change.term)
    with d.section("residual"):
        deleted = d.define(Symbol("d_i"), d("y_i") - d("X_i^T") * refit.left)
        shortcut = d.calc("d_i").by(definition(deleted), using(change.relation, because="above"), expand)
        d.conclude(shortcut.by(abbreviate(leverage, residual), combine_fractions))
        d.result("deleted_residual", shortcut.term)
        d.say("press")
        d.define(QUANTITIES["press"].symbol, QUANTITIES["press"].formula)
    with d.section("cook"):
        distance = d.define(Symbol("D_i"), Norm(d("X") * (estimate.left - refit.left)) ** 2 / d("p s^2"))
        d.say("shift")
        shift = d.calc(estimate.left - refit.left).by(using(change.relation, because="above"), expand, collect)
        d.say("substitute")
        cook = d.calc("D_i").by(definition(distance), using(shift.relation, because="above"), factor_norm)
        d.conclude(cook.by(using(column.relation, because="above"), quietly(arrange)))
        d.result("cooks_distance", cook.term)
        d.say("standardised")
        d.assume("h_i < 1", shown=False)
        names = {name: d(name) for name in ("e_i", "h_i", "s", "p")}
        names["r_i"] = d.define(Symbol("r_i"), instantiate_formula("standardized_residual", names)).left
        d.conclude(make_equation(distance.left, instantiate_formula("cooks_distance", names)))
        d.say("meaning")
