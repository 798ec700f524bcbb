"""Closed forms for a scalar unknown in which the loss is not quadratic, such as a precision or a variance."""

from msgspec import Struct

from lsqwork import algebra
from lsqwork.derivation.builder import Derivation, Outcome
from lsqwork.derivation.minimum import name_estimates
from lsqwork.derivation.side_conditions import find_domain_conditions, make_sign_condition, split_signed_factors
from lsqwork.rules.canonical_order import sort_operands
from lsqwork.rules.rewriting import make_root_rule
from lsqwork.terms import (
    ONE,
    ZERO,
    Call,
    Div,
    Inverse,
    Neg,
    Pow,
    Relation,
    Symbol,
    Term,
    compute_degree,
    depends_on,
    make_equation,
    substitute,
)
from lsqwork.verification import is_positive


class SignChange(Struct, frozen=True):
    """The factorization `factor`·(`monotone` − `level`) of a derivative, which changes sign only at `root`."""

    variable: Symbol
    monotone: Term  # an increasing function of the variable: x, x², eˣ or log x
    level: Term
    root: Term
    factor: Term  # positive on the whole domain, under `conditions`
    domain: list[Relation]
    conditions: list[Relation]
    is_maximum: bool  # `factor` is negative instead


def find_sign_change(loss: Term, derivative: Term, x: Symbol) -> SignChange | None:
    """Return the factorization of the `derivative` of `loss`, or None if none determines its sign on an interval."""
    inequalities = [condition for condition in find_domain_conditions([loss], []) if depends_on(condition, [x])]
    domain = [condition.left for condition in inequalities]
    is_interval = all(item.sign == ">" and compute_degree(item, [x]) == 1 for item in inequalities)
    if not (is_interval and _is_smooth(loss, x, domain)):
        return None
    u, is_positive_variable = Symbol("?u"), is_positive(x) or x in domain
    inverses: dict[Term, Term] = {x: u, Call("exp", x): Call("log", u)}
    if is_positive_variable:
        inverses |= {x**2: Call("sqrt", u), Call("log", x): Call("exp", u)}
    crossings = [
        factor
        for factor in split_signed_factors(derivative)[1]
        if depends_on(factor, [x]) and not (_is_positive_on(factor, domain) or _is_positive_on(Neg(factor), domain))
    ]
    for monotone, inverse in inverses.items() if len(crossings) == 1 else ():
        linear = substitute(crossings[0], {monotone: u})
        if depends_on(linear, [x]) or compute_degree(linear, [u]) != 1:
            continue
        at_zero, at_one = (substitute(linear, {u: value}) for value in (ZERO, ONE))
        level = sort_operands(algebra.factor_scalar(at_zero / (at_zero - at_one)))
        factor = sort_operands(algebra.factor_scalar(derivative / (monotone - level)))
        root = substitute(inverse, {u: level})
        bounds = [substitute(bound, {x: root}) for bound in domain if monotone == x or bound != x]
        if monotone != Call("log", x) and (monotone != x or is_positive(x)):
            bounds.append(level)
        is_maximum = _is_positive_on(Neg(factor), domain)
        requirements = [Neg(factor) if is_maximum else factor, *bounds]
        conditions = _collect_conditions(requirements, domain)
        if conditions is None or any(depends_on(condition, [x]) for condition in conditions):
            return None
        return SignChange(x, monotone, level, root, factor, inequalities, conditions, is_maximum)
    return None


def _is_positive_on(term: Term, domain: list[Term]) -> bool:
    return make_sign_condition(term, domain) is None


def _is_smooth(loss: Term, x: Symbol, domain: list[Term]) -> bool:
    """Return whether `loss` has no pole and no non-differentiable point inside `domain`."""
    for subterm in loss.walk():
        match subterm:
            case Div(_, body) | Inverse(body) | Pow(body, Neg()) | Call("abs" | "ramp" | "sign" | "tan", body):
                if depends_on(body, [x]) and not _is_positive_on(body, domain):
                    return False
    return True


def _collect_conditions(requirements: list[Term], domain: list[Term]) -> list[Relation] | None:
    """Return the conditions under which each of `requirements` is positive, or None if one cannot be."""
    conditions: list[Relation] = []
    for term in requirements:
        positives = [*domain, *(condition.left for condition in conditions)]
        if algebra.factor_scalar(term) == ZERO or _is_positive_on(Neg(term), positives):
            return None
        conditions += filter(None, [make_sign_condition(term, positives)])
    return conditions


def solve_by_sign_change(d: Derivation, derivative: Term, change: SignChange) -> Outcome:
    """Derive the factorization `change` of `derivative`, then the stationary point and whether it is a minimum."""
    x = change.variable
    d.side_conditions += [*change.domain, *change.conditions]
    assumption = [d.get_message("sign.assume", conditions=change.conditions)] if change.conditions else []
    d.write(*assumption, d.get_message("sign.factor", x=x))
    product = change.factor * (change.monotone - change.level)
    with d.assuming(*change.conditions):
        d.calc(derivative).tries(make_root_rule("factor", lambda _: product))
        sign = "negative" if change.is_maximum else "positive"
        d.write(d.get_message(f"sign.{sign}", factor=change.factor), d.get_message("sign.zero"))
        [estimate] = name_estimates(d, [x]).values()
        estimate = d.define(estimate, change.root, boxed=True).left
        d.write(d.get_message("sign.check"))
        d.conclude(make_equation(substitute(derivative, {x: estimate}), ZERO), boxed=False)
    d.write(d.get_message("sign.maximum" if change.is_maximum else "sign.minimum", estimate=estimate))
    return Outcome.NONE if change.is_maximum else Outcome.UNIQUE
