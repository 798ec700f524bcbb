"""A rule is a named rewrite with a strategy. The verifier checks its output and never sees the rule."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from lsqwork.i18n import Message, has_wording
from lsqwork.rules.strategies import AT_ROOT, ONCE, Rewrite, Strategy
from lsqwork.terms import Relation, Term

MAX_CITED_NAMES = 3


class Folding(Enum):
    """The line that a step is merged into at normal detail."""

    NEVER = auto()
    INTO_PREVIOUS = auto()
    INTO_NEXT = auto()


class Rule(Struct, frozen=True, eq=False):
    """A callable that applies `rewrite` to a term under `strategy`. It returns the term itself if nothing matches."""

    name: str  # the wording key of its reason, and the JSON `rule`
    rewrite: Rewrite
    strategy: Strategy = ONCE
    folding: Folding = Folding.NEVER
    sign: str = ""  # replaces = or ⇔ if the result is weaker than the input
    values: Mapping[str, object] = frozendict()  # for the placeholders in its reason
    facts: tuple[Relation, ...] = ()  # the relations that it may substitute

    def __call__(self, term: Term) -> Term:
        return _apply_rule(self, term)

    def get_reason(self, before: Term, after: Term) -> Message | str:
        """Return the annotation of the step from `before` to `after`, citing only the facts that the step used."""
        if not has_wording(f"rules.{self.name}"):
            return self.name.replace("_", " ")
        changed = set(before.walk()) ^ set(after.walk())
        for fact in reversed(self.facts):
            if self.name == "definition" and fact.left in changed:  # a definition may refer to an earlier one
                changed |= set(fact.right.walk())
        used = [fact for fact in self.facts if fact.left in changed] or list(self.facts)
        key = "names" if self.name == "abbreviate" and len(used) > MAX_CITED_NAMES else self.name
        return Message(f"rules.{key}", facts=used, names=[fact.left for fact in used], **self.values)


@lru_cache(512)  # tactics often try a rule sequence before they record it
def _apply_rule(rule: Rule, term: Term) -> Term:
    return rule.strategy(rule.rewrite)(term) or term


def rule(strategy: Strategy = ONCE, folding: Folding = Folding.NEVER) -> Callable[[Rewrite], Rule]:
    """Return a decorator that converts a rewrite function to a `Rule` with the function's name."""
    return lambda rewrite: Rule(rewrite.__name__, rewrite, strategy, folding)


def make_equation_rule(name: str, rewrite: Callable[[Relation], Term | None], sign: str = "", **values: object) -> Rule:
    """Return a rule that applies `rewrite` to a relation, or to each relation of a system."""
    return Rule(name, lambda term: rewrite(term) if isinstance(term, Relation) else None, sign=sign, values=values)


def make_root_rule(name: str, rewrite: Rewrite, sign: str = "", **values: object) -> Rule:
    """Return a rule that applies `rewrite` to the entire term and never to a subterm."""
    return Rule(name, rewrite, AT_ROOT, sign=sign, values=values)


def apply_rules(term: Term, *rules: Rule) -> Term:
    """Apply `rules` to `term` in order, without recording or verifying steps."""
    for next_rule in rules:
        term = next_rule(term)
    return term
