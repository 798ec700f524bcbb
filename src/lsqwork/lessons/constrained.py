"""Least squares subject to linear equations."""

from lsqwork.derivation import Derivation, conclude_estimates, derive_kkt_system, gradient, show_constrained_minimum
from lsqwork.derivation.constraints import Lagrangian
from lsqwork.rules import Rule, abbreviate, divide_by, expand, multiply_by, solve_for, unknowns_left, using
from lsqwork.rules.normalization import normalize_term
from lsqwork.terms import TWO, Relation, Term, get_relations, substitute


def lesson(d: Derivation) -> None:
    d.let("A: matrix m x n; x: vector n; b: vector m", design="A", coefficients="x", response="b")
    d.let("C: matrix k x n; d, z: vector k")
    [x] = d.vary("x")
    with d.section("problem"):
        loss = d.define("J", "||A x - b||^2")
        d.say("constraints")
        [constraint] = d.assume("C x = d")
    with d.section("lagrangian"):
        _, z = d.vary("x", "z")  # the multiplier of `solve --subject-to`, with no factor 2
        lagrangian = Lagrangian(d.define("L", "||A x - b||^2 + z^T (C x - d)"), loss, {z: constraint}, scale=1)
        d.say("gradient")
        derivative = gradient(d, lagrangian.definition, x)
    with d.section("kkt"):
        system = derive_kkt_system(d, lagrangian, derivative).term
    with d.section("minimum"):
        show_constrained_minimum(d, lagrangian, derivative)
        d.say("unique")
    with d.section("restricted"):
        inverse, unconstrained = d.define("G", "(A^T A)^-1"), d.define("x_tilde", "G A^T b")
        rules = solve_for(x), abbreviate(inverse), expand, abbreviate(unconstrained)
        d.result("x", _solve_kkt_system(d, system, *rules).right)
        d.say("meaning")
    with d.section("least-norm"):
        special_case = normalize_term(substitute(system, {d("A"): d("I_n"), d("b"): d("0_n")}))
        d.result("least_norm", _solve_kkt_system(d, special_case).right, "least_norm_coefficients", X="C", y="d")


def _solve_kkt_system(d: Derivation, system: Term, *rules: Rule) -> Relation:
    """Eliminate x, solve for the multiplier and substitute it back. `rules` finish solving the first equation."""
    (stationarity, constraint), (x, multiplier) = get_relations(system), d.unknowns
    d.write(d.get_message("elimination.first"))
    point = d.calc(stationarity).by(unknowns_left(x), divide_by(TWO)).tries(expand).by(*rules).relation
    d.write(d.get_message("elimination.second"))
    with d.assuming(stationarity):
        solved = d.calc(constraint).by(using(point, because="put_in")).tries(expand)
        solved.by(unknowns_left(multiplier), multiply_by(TWO, sign="⇔"), solve_for(multiplier))
    d.write(d.get_message("elimination.back"))
    return conclude_estimates(d, system, using(solved.relation)(point))[0]
