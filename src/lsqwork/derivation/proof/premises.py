"""Definitions and hypotheses as rules of the search."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct

from lsqwork import rules
from lsqwork.derivation.proof.keys import subtract_sides
from lsqwork.derivation.proof.rule_sets import EXPANSIONS, REDUCTIONS, select_rules
from lsqwork.errors import LimitError
from lsqwork.rules import Rule
from lsqwork.rules.canonical_order import negate_summands, sort_factors, split_coefficient
from lsqwork.rules.equations import solve_product_equation
from lsqwork.rules.rewriting import apply_rules
from lsqwork.terms import (
    SCALAR,
    Call,
    Derivative,
    Differential,
    Inverse,
    Mul,
    Relation,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_defined_symbol,
    get_factors,
    get_free_symbols,
    get_shape,
    get_summands,
    is_scalar,
    make_equation,
    make_number,
    make_product,
    make_sum,
    replace_first,
    unfold_definitions,
)
from lsqwork.verification import Context

MAX_NORMALIZATION_PASSES = 3
MAX_ISOLATED_SUMMANDS = 4  # of one hypothesis


_make_definition_rule = lru_cache(256)(rules.definition)  # results are cached by the identity of the rule


class Substitutions(NamedTuple):
    """The rules that substitute an equation."""

    direct: list[Rule]  # each as it was stated, in the direction that terminates
    solved: list[Rule]  # each expanded, and solved for its leading summand
    others: list[Rule]


class Premises(Struct, frozen=True, dict=True):
    """What a proof may use: `context`, and the `lemmas` that were derived in it."""

    context: Context
    lemmas: Sequence[Relation] = ()

    def list_definition_rules(self, term: Term) -> list[Rule]:
        """Return rules that unfold the names in `term`: first the latest that no fact mentions, then other groups."""
        used = [d for d in self.context.definitions if depends_on(term, [get_defined_symbol(d)])]
        squares = [
            make_equation(d.left**2, d.right.body)
            for d in used
            if isinstance(d.right, Call) and d.right.function == "sqrt" and d.left**2 in term.walk()
        ]
        facts = [*self.lemmas, *self.context.hypotheses]
        free = [d for d in used if not any(depends_on(fact, [get_defined_symbol(d)]) for fact in facts)]
        groups = dict.fromkeys(
            [
                tuple(d for d in squares if d.left.children[0] == used[-1].left),
                tuple(free[-1:]),
                tuple(free),
                (*used, *squares),
                *((definition,) for definition in [*squares, *used]),
            ]
        )
        return [_make_definition_rule(*group) for group in groups if group]

    @cached_property
    def substitutions(self) -> Substitutions:
        substitutions = Substitutions([], [], [])
        for fact in [*self.lemmas, *self.context.hypotheses]:
            if fact.sign != "=":
                continue
            forms = sorted([fact, rules.swap_sides(fact)], key=_rank_orientation)
            isolated = sorted(self._isolate_summands(fact), key=_rank_orientation)
            groups = dict.fromkeys(isolated[:1], substitutions.solved) | {forms[0]: substitutions.direct}
            for form in dict.fromkeys([*forms, *isolated, *filter(None, map(_invert_equation, [*forms, *isolated]))]):
                if get_free_symbols(form.left):
                    groups.get(form, substitutions.others).append(replace(rules.using(form), facts=(fact,)))
        if inequalities := [h for h in self.context.hypotheses if h.sign in "<≤>≥"]:
            substitutions.direct.append(rules.signs(*inequalities))
        return substitutions

    def respects_derivatives(self, rule: Rule, before: Term, after: Term) -> bool:
        """Whether a step neither puts a hypothesis under a derivative, nor treats a dependent name as a constant."""
        old, new = ({u for u in term.walk() if isinstance(u, Derivative | Differential)} for term in (before, after))
        if rule.facts:
            return rule.name == "definition" or new <= old
        return not any(self._has_dependent_name(derivative) for derivative in old - new)

    def _has_dependent_name(self, derivative: Derivative | Differential) -> bool:
        variable, definitions = get_free_symbols(derivative.variable)[0], self.context.definitions
        used = (d for d in definitions if depends_on(derivative.body, [get_defined_symbol(d)]))
        return any(depends_on(unfold_definitions(d.right, definitions), [variable]) for d in used)

    def expand_fully(self, term: Term) -> Term:
        """Return `term` with its names unfolded and its products multiplied out, without steps."""
        term = unfold_definitions(term, self.context.definitions)
        for _ in range(MAX_NORMALIZATION_PASSES):
            term = apply_rules(term, *select_rules((*EXPANSIONS, *REDUCTIONS), term))
        return term

    def _isolate_summands(self, fact: Relation) -> Iterator[Relation]:
        """Expand `fact`, and yield it solved for each summand: Aᵀ(b − Ax) = 0 gives AᵀAx = Aᵀb."""
        with suppress(LimitError):
            difference = self.expand_fully(subtract_sides(fact.left, fact.right))
            for summand in (summands := get_summands(difference))[:MAX_ISOLATED_SUMMANDS]:
                number, rest = split_coefficient(summand)
                positives = [factor for factor in get_factors(rest) if _is_positive_scalar(factor)]
                divisor = make_product([make_number(number), *positives])
                others = get_summands(negate_summands(make_sum(replace_first(summands, summand))))
                yield make_equation(
                    make_product(factor for factor in get_factors(rest) if factor not in positives),
                    make_sum(sort_factors(other / divisor) for other in others),
                )


def _invert_equation(equation: Relation) -> Relation | None:
    """Solve M⁻¹ = N for M, or Mx = r for x if M is a square matrix."""
    match equation.left:
        case Inverse(Symbol() as matrix):
            return make_equation(matrix, Inverse(equation.right))
        case Mul((*factors, Symbol() as x)) if (
            get_shape(make_product(factors)) == (x.shape.rows, x.shape.rows) != SCALAR
        ):
            return solve_product_equation(equation, x)
    return None


def _is_positive_scalar(term: Term) -> bool:
    return isinstance(term, Symbol) and Trait.POSITIVE in term.traits and is_scalar(term)


def _rank_orientation(equation: Relation) -> tuple[bool, int]:
    """Prefer to eliminate a name, and otherwise to replace the longer side."""
    is_solved = isinstance(equation.left, Symbol) and not depends_on(equation.right, [equation.left])
    return not is_solved, -equation.left.node_count
