"""Whether a false claim is correct work from an earlier wrong line."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from lsqwork.checker.symbolic.environment import Environment, is_confirmed
from lsqwork.checker.symbolic.objective import list_variables
from lsqwork.checker.symbolic.random_model import has_moment
from lsqwork.checker.symbolic.roles import Claim
from lsqwork.terms import (
    ONE,
    TWO,
    Add,
    Neg,
    NormalDensity,
    Product,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Trait,
    get_free_symbols,
    get_relations,
    get_shape,
    make_equation,
    substitute,
)

MAX_PREMISES = 4  # the latest false relations that a claim is tried against


class FalseRelation(NamedTuple):
    """A relation that is wrong or follows from the wrong line `error_line`. `head` is the first side of its chain."""

    relation: Relation
    head: Term
    error_line: int


def find_source_line(claim: Claim, premises: Sequence[FalseRelation], environment: Environment) -> int | None:
    """Return the wrong line from which `claim` follows, if there is one."""
    relation = _drop_hats(environment.unfold_term(claim.relation), claim)
    plain_claim = Claim(relation, claim.objective, claim.is_at_minimum)
    recent = [
        premise._replace(relation=_drop_hats(environment.unfold_term(premise.relation), claim))
        for premise in premises[-MAX_PREMISES:]
    ]
    for premise in reversed(recent):
        if set(list_variables(premise.relation)).isdisjoint(list_variables(relation)) and list_variables(relation):
            continue
        for candidate, hypotheses in _list_readings(plain_claim, premise, recent, environment):
            if any(isinstance(part, NormalDensity | Product) for h in hypotheses for part in h.walk()):
                hypotheses = []  # no linear solver meets a condition on a likelihood
            with suppress(ShapeError):
                get_shape(candidate)
                if is_confirmed(candidate, environment.build_context(plain_claim, hypotheses)):
                    return premise.error_line
    return None


def _drop_hats(relation: Relation, claim: Claim) -> Relation:
    """Write each estimate as its unknown, since a sheet may change from one to the other between lines."""
    estimates = claim.objective.find_estimates(relation) if claim.objective and claim.is_at_minimum else {}
    return get_relations(substitute(relation, {estimate: unknown for unknown, estimate in estimates.items()}))[0]


def _list_readings(
    claim: Claim, premise: FalseRelation, premises: Sequence[FalseRelation], environment: Environment
) -> Iterator[tuple[Relation, list[Relation]]]:
    """Yield (claim, hypotheses) for each way in which a false relation can be carried on."""
    relation, false = claim.relation, premise.relation
    true_hypotheses = environment.list_hypotheses(claim)
    # As a formula, which replaces what it was written for.
    own = {premise.head: false.right, false.left: false.right}
    for overrides in (own, {p.head: p.relation.right for p in premises} | own):
        overrides = {old: new for old, new in overrides.items() if get_free_symbols(old)}
        replaced = get_relations(substitute(relation, overrides))[0]
        hypotheses = environment.list_hypotheses(
            claim, {old: new for old, new in overrides.items() if not isinstance(old, Symbol)}
        )
        if replaced != relation or hypotheses != true_hypotheses:
            yield replaced, hypotheses
            yield relation.replace(left=replaced.left), hypotheses
    # As an equation, in place of one of the true ones.
    equation = make_equation(
        premise.head if premise.head != false.left and len(get_free_symbols(premise.head)) == 1 else false.left,
        false.right,
    )
    is_about_data = has_moment(equation) or all(Trait.SEQUENCE in s.traits for s in list_variables(equation))
    if false.sign == "=" and not is_about_data:  # which is not solved for
        yield relation, [equation]
        for dropped in true_hypotheses[:MAX_PREMISES] if true_hypotheses[1:] else ():
            yield relation, [equation, *(hypothesis for hypothesis in true_hypotheses if hypothesis != dropped)]
    # As an identity, rearranged or scaled.
    yield from ((identity, true_hypotheses) for identity in list_rescalings(relation, false))


def list_rescalings(relation: Relation, premise: Relation) -> Iterator[Relation]:
    """Yield identities, any of which makes `relation` a rearrangement of `premise` times ±1, ±2 or ±n."""
    difference, premise_difference = (Add((r.left, Neg(r.right))) for r in (relation, premise))
    sizes = [symbol for symbol in get_free_symbols(premise) if Trait.SIZE in symbol.traits]
    for scale in (ONE, TWO, *sizes[:1]) if relation.sign == premise.sign == "=" else ():
        for left, right in ((scale * difference, premise_difference), (difference, scale * premise_difference)):
            yield from (make_equation(left, side) for side in (right, Neg(right)))
