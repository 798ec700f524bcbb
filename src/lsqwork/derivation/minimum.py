"""The proof that a stationary point of a quadratic loss is a minimum."""

from collections.abc import Sequence

from msgspec import Struct

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.gradients import make_loss_rule
from lsqwork.derivation.steps import Calc
from lsqwork.rules.matrices import as_norms
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.quadratic_forms import around, by_powers, drop, get_quadratic_part
from lsqwork.rules.rewriting import Rule, make_root_rule
from lsqwork.rules.strategies import limit_work
from lsqwork.terms import (
    ZERO,
    Add,
    Array,
    Derivative,
    Element,
    Mul,
    Neg,
    Relation,
    Sum,
    Symbol,
    Term,
    Transpose,
    add_accent,
    get_defined_symbol,
    get_index_bounds,
    get_summands,
    make_equation,
    make_fresh_name,
    make_product,
    make_sum,
    substitute,
)


def name_estimates(d: Derivation, unknowns: Sequence[Term]) -> dict[Term, Term]:
    """Map each unknown x to x̂, or to another accent if that name is in use."""
    return {x: _name_estimate(d, d.parse_symbol(x)) for x in unknowns}


def _name_estimate(d: Derivation, x: Symbol) -> Symbol:
    names = [add_accent(x, accent).name for accent in ("hat", "star", "tilde")]
    unused = (name for name in names if name != x.name and name not in d.scope.names)
    return x.replace(name=next(unused, make_fresh_name(["u"], d.scope.names)))


class Expansion(Struct, frozen=True):
    """The Taylor expansion of the quadratic `loss` at `point`, where it has `value`."""

    loss: Relation
    value: Relation  # a definition
    point: dict[Term, Term]
    calc: Calc

    @property
    def without_linear_terms(self) -> Term:
        quadratic_part = distribute_indices(get_quadratic_part(self.loss.right, self.point))
        return make_sum([self.value.left, *get_summands(quadratic_part)])

    @property
    def quadratic_part(self) -> Term:
        """The last line of the calculation without `value`, once the linear terms have been removed."""
        return make_sum(summand for summand in get_summands(self.calc.term) if summand != self.value.left)


def index_gradients(gradients: Sequence[Relation]) -> dict[Term, Term]:
    """Map the variable of each of `gradients` to its right side."""
    return {item.left.variable: item.right for item in gradients if isinstance(item.left, Derivative)}


def expand_around_estimates(d: Derivation, loss: Relation, derivatives: dict[Term, Term]) -> Expansion:
    """Define the value of `loss` at the estimates of the keys of `derivatives`, and expand `loss` there."""
    point, symbol = name_estimates(d, list(derivatives)), get_defined_symbol(loss)
    estimate = Symbol(make_fresh_name([add_accent(symbol, "hat").name], d.scope.names))
    value = d.define(substitute(loss.left, {symbol: estimate}), substitute(loss.right, point))
    d.write(d.get_message("minimum.around", point=list(point.values())))
    rules = around(point), by_powers(loss.right, value.left, derivatives, point)
    calc = d.calc(loss.left).by(make_loss_rule(d, loss)).tries(*map(_with_distributed_indices, rules))
    return Expansion(loss, value, point, calc)


def distribute_indices(term: Term) -> Term:
    """Rewrite (u − v)ᵢ to uᵢ − vᵢ, and uᵀ[gⱼ]ⱼ to Σ uⱼ gⱼ."""
    match term := term.map(distribute_indices):
        case Element(Add() | Neg() as base, indices):
            return base.map(lambda operand: distribute_indices(Element(operand, indices)))
        case Mul((*scalars, Transpose(vector), Array(entry, (index,), shape))):
            product = normalize_term(distribute_indices(Element(vector, (index,))) * entry)
            return make_product([*scalars, Sum(product, index, *get_index_bounds(shape.rows))])
    return term


def _with_distributed_indices(rule: Rule) -> Rule:
    return Rule(rule.name, lambda term: distribute_indices(rule(term)), limit_work)


def expand_at_stationary_point(d: Derivation, loss: Relation, *gradients: Relation) -> Expansion:
    """Derive that `loss` equals its stationary value plus its quadratic part."""
    derivatives = index_gradients(gradients)
    expansion = expand_around_estimates(d, loss, derivatives)
    with d.assuming(*(make_equation(substitute(value, expansion.point), ZERO) for value in derivatives.values())):
        expansion.calc.tries(make_root_rule("stationary", lambda _: expansion.without_linear_terms), as_norms)
    return expansion


def show_minimum(d: Derivation, loss: Relation, *gradients: Relation) -> Relation:
    """Derive that the quadratic `loss` is at least its stationary value, and return the identity that implies it."""
    expansion = expand_at_stationary_point(d, loss, *gradients)
    value = expansion.value
    identity = make_equation(loss.right, substitute(expansion.calc.term, {value.left: value.right}))
    expansion.calc.by(drop(lambda summand: summand != value.left))
    return identity
