"""Rules that substitute definitions, hypotheses and earlier results."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from lsqwork import algebra
from lsqwork.rules.canonical_order import filter_summands, sort_factors
from lsqwork.rules.matrices import conjugate_transpose, transposes
from lsqwork.rules.rewriting import Rule, make_root_rule
from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Identity,
    Mean,
    Mul,
    Neg,
    Relation,
    Sum,
    System,
    Term,
    get_factors,
    get_free_symbols,
    get_shape,
    is_scalar,
    make_equation,
    replace_first,
    unfold_definitions,
)


def swap_sides(fact: Relation) -> Relation:
    """Return the equation `fact` with its sides exchanged."""
    return make_equation(fact.right, fact.left)


def definition(*definitions: Relation) -> Rule:
    """Return a rule that replaces each defined name with its definition."""
    return Rule("definition", lambda term: unfold_definitions(term, definitions), facts=definitions)


def abbreviate(*definitions: Relation) -> Rule:
    """Return a rule that replaces the right side of each definition with its name."""
    return Rule("abbreviate", using(*map(swap_sides, definitions)).rewrite, facts=definitions)


def using(*facts: Relation, because: str = "using") -> Rule:
    """Return a rule that replaces each fact's left side, or its transpose, with the right side.

    `because` is the wording key of the step's reason.
    """
    pairs = [(fact.left, fact.right) for fact in facts]
    pairs += [
        (transposes(conjugate_transpose(old)), transposes(conjugate_transpose(new)))
        for old, new in pairs
        if isinstance(old, Mul) and not is_scalar(old)
    ]
    replacements = [new for _, new in pairs]

    def rewrite(term: Term) -> Term | None:
        for old, new in pairs:
            if (result := _replace_match(term, old, new)) == new:
                return new
            if result:
                return result.map(lambda child: child if child in replacements else rule(child))
        return None

    rule = Rule(because, rewrite, facts=facts)
    return rule


def _replace_match(term: Term, old: Term, new: Term) -> Term | None:
    if term == old:
        return new
    if isinstance(term, Mul) and isinstance(old, Mul):
        operands, pattern = list(term.factors), list(old.factors)
        for i in range(len(operands)):
            if operands[i : i + len(pattern)] == pattern:
                return Mul((*operands[:i], new, *operands[i + len(pattern) :]))
    if isinstance(term, Add) and isinstance(old, Add) and Counter(old.terms) < Counter(term.terms):
        first, *others = sorted(old.terms, key=term.terms.index)
        return Add(tuple(reduce(replace_first, others, replace_first(term.terms, first, new))))
    is_same_kind = isinstance(term, Add | Sum | Mean) and type(term) is type(old)
    if is_same_kind and set(get_free_symbols(term)) == set(get_free_symbols(old)):
        return new if get_shape(term) == get_shape(old) and algebra.are_equal(term, old) else None
    return None


def vanishing(facts: Sequence[Relation], because: str) -> Rule:
    """Return a rule that removes each summand that is provably zero given `facts`."""

    def rewrite(term: Term) -> Term | None:
        if isinstance(term, Relation | System):
            return None
        return filter_summands(term, lambda summand: not algebra.is_provable([make_equation(summand, ZERO)], facts))

    return make_root_rule(because, rewrite)


def signs(*facts: Relation) -> Rule:
    """Return a rule that evaluates |u|, sign(u) and max(u, 0) where `facts` determine the sign of u."""

    def rewrite(term: Term) -> Term | None:
        if isinstance(term, Call) and term.function in ("abs", "sign", "ramp"):
            body = rule(term.body)
            candidates = (ONE, Neg(ONE)) if term.function == "sign" else (body, ZERO, sort_factors(Neg(body)))
            return next((u for u in candidates if algebra.is_provable([make_equation(term, u)], facts)), None)
        return None

    rule = Rule("signs", rewrite)
    return rule


def cancel_defined_inverse(fact: Relation) -> Rule:
    """Return a rule for GM = I, where `fact` is the definition G = M⁻¹."""
    product = Mul((fact.left, *get_factors(fact.right.children[0])))
    return using(make_equation(product, Identity(get_shape(product).rows)), because="cancel_inverse")
