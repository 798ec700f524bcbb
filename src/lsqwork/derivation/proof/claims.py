"""The derivation that `prove` returns: a typed claim is parsed, tested, and then derived."""

import re
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.problem.parsing import add_declarations, check_limits
from lsqwork.derivation.problem.roles import infer_roles
from lsqwork.derivation.proof.tactic import fill_steps
from lsqwork.errors import DerivationError, InputError, LimitError, Span
from lsqwork.i18n import Message
from lsqwork.notation import Scope
from lsqwork.notation.scope_inference import infer_scope
from lsqwork.terms import (
    Element,
    Relation,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_defined_symbol,
    get_free_indices,
    get_free_symbols,
    get_relations,
    is_scalar,
)
from lsqwork.verification import Status, Verdict, verify

IMPLICATION_PATTERN = re.compile(r"=+>|[⇒⟹]|\\(?:implies|Rightarrow|Longrightarrow)(?![a-zA-Z])")
EQUIVALENCE_PATTERN = re.compile(r"<=+>|[⇔⟺]|\\(?:iff|Leftrightarrow|Longleftrightarrow)(?![a-zA-Z])")


class ProofOutcome(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    NO_STEPS = "no-steps"  # the claim holds
    UNDECIDED = "undecided"


class Proof(NamedTuple):
    derivation: Derivation
    outcome: ProofOutcome
    verdict: Verdict
    claim: Term  # the relations that `verdict` is about
    premise: Term | None = None  # of an implication


def derive_proof(text: str, let: str = "", assumptions: Sequence[str] = ()) -> Proof:
    """Test the claim `text` under the declarations `let` and `assumptions`, and derive it unless it is false."""
    is_equivalence = bool(EQUIVALENCE_PATTERN.search(text))
    sides = (EQUIVALENCE_PATTERN if is_equivalence else IMPLICATION_PATTERN).split(text, maxsplit=1)
    d, declared = Derivation(title=Message("proof.title")), Scope().declare(let)
    d.let(let)
    d.scope = infer_scope([*sides, *assumptions], declared)
    with d.section("problem"):
        terms = [_parse_relations(d, text) for text in [*sides, *assumptions]]
        d.roles = infer_roles(terms[0], _find_coefficients(terms[0]))
        add_declarations(d, declared, terms)
        _add_assumptions(d, assumptions)
        context = d.context
    d.context = context  # the hypotheses outlast their section
    *premises, claim = map(d, sides)
    premise = premises[0] if premises else None
    verdict = verify(claim, d.context.with_hypotheses(*get_relations(premise) if premise else ()))
    if premise and is_equivalence and verdict.holds:
        converse = verify(premise, d.context.with_hypotheses(*get_relations(claim)))
        if not converse.holds:
            claim, premise, verdict = premise, claim, converse
    if verdict.error:
        raise verdict.error
    if verdict.status is Status.REFUTED:
        return Proof(d, ProofOutcome.REFUTED, verdict, claim, premise)
    if _derive_claim(d, claim, premise, is_equivalence):
        return Proof(d, ProofOutcome.PROVED, verdict, claim, premise)
    return Proof(d, ProofOutcome.NO_STEPS if verdict.holds else ProofOutcome.UNDECIDED, verdict, claim, premise)


def _derive_claim(d: Derivation, claim: Term, premise: Term | None, is_equivalence: bool) -> bool:
    """Record the steps of `claim` and return True, or record nothing and return False."""
    with d.section("steps", Message("proof.steps")):
        if premise:
            with suppress(DerivationError, LimitError):
                fill_steps(d, premise, claim)
                return True
            d.assume(premise)
        with suppress(DerivationError, LimitError):
            if not is_equivalence:
                for relation in get_relations(claim):
                    if not fill_steps(d, relation.left, relation.right, sign=relation.sign).steps:
                        d.write(Message("proof.identical"))
                return True
    d.sections.pop()
    return False


def _parse_relations(d: Derivation, text: str) -> Term:
    check_limits(term := d(text))
    if not get_relations(term):
        raise InputError("proof.error.no-relation").with_location(Span(text, 0, len(text)))
    return term


def _add_assumptions(d: Derivation, texts: Sequence[str]) -> None:
    """Define each name that an assumption gives a value, in dependency order, and assume the other relations."""
    pending = list(texts)

    def is_ready(text: str) -> bool:
        relation, others = d(text), (d(other) for other in pending if other != text)
        undefined = [get_defined_symbol(r) for r in others if isinstance(r, Relation) and _is_definition(d, r)]
        is_definition = isinstance(relation, Relation) and _is_definition(d, relation)
        return is_definition and not depends_on(relation.children[1], undefined)

    if pending:
        d.write(Message("proof.assumptions"))
    while text := next(filter(is_ready, pending), None):
        pending.remove(text)
        name, value = d(text).children
        d.define(name, value)
    if pending:
        d.assume(*pending)


def _is_definition(d: Derivation, relation: Relation) -> bool:
    """Whether `relation` gives the value of a name, such as H or eᵢ, that is still unconstrained."""
    name = relation.left.base if isinstance(relation.left, Element) else relation.left
    indices = relation.left.indices if isinstance(relation.left, Element) else ()
    return (
        relation.sign == "="
        and isinstance(name, Symbol)
        and name.traits <= {Trait.SEQUENCE}
        and list(indices) == get_free_indices(relation.left)
        and set(get_free_indices(relation.right)) <= set(indices)
        and not any(depends_on(term, [name]) for term in (relation.right, *d.definitions))
        and is_scalar(relation.left) == is_scalar(relation.right)
    )


def _find_coefficients(claim: Term) -> list[Symbol]:
    """Return the names that `--notation` treats as coefficients: the x of Ax, or else the scalars."""
    symbols = get_free_symbols(claim)
    matrices = [s for s in symbols if 1 not in s.shape]
    vectors = [x for x in symbols if x.shape.columns == 1 and any(matrix * x in claim.walk() for matrix in matrices)]
    return vectors or [s for s in symbols if is_scalar(s) and not s.traits]
