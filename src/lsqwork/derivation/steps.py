"""Verified steps, and calculations as sequences of steps."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from lsqwork.document import Inline
from lsqwork.errors import DerivationError
from lsqwork.notation import format_term
from lsqwork.rules.rewriting import Folding, Rule
from lsqwork.terms import Relation, Term
from lsqwork.verification import Context


class StepStatus(StrEnum):
    PROVED = auto()
    TESTED = auto()
    DEFINED = auto()
    CITED = auto()


class Step(Struct, frozen=True):
    """The claim `before sign after`, with the rule that produced it and its verification status."""

    id: str
    rule: str
    reason: Inline
    before: Term
    sign: str
    after: Term
    status: StepStatus
    context: Context  # the definitions and hypotheses under which it was verified
    folding: Folding = Folding.NEVER

    @property
    def is_minor(self) -> bool:
        return self.folding is not Folding.NEVER


class Calc(Struct):
    """A term and the steps that follow from it. Each step is verified before it is appended."""

    start: Term
    verify_rewrite: Callable[[Term, Rule, Term], Step]
    opening_step: Step | None = None  # the reason for the first equation, unless it repeats an earlier one
    steps: list[Step] = []

    @property
    def term(self) -> Term:
        """The last line."""
        return self.steps[-1].after if self.steps else self.start

    @property
    def relation(self) -> Relation:
        """The derived relation: the last equation, or the relation between the first and last expressions."""
        if isinstance(self.term, Relation):
            return self.term
        return Relation(self.start, next((step.sign for step in self.steps if step.sign != "="), "="), self.term)

    def by(self, *rules: Rule) -> Self:
        """Append one step per rule. Raise DerivationError if a rule does not change the last line."""
        for rule in rules:
            if not self.apply_rule(rule):
                raise DerivationError("derivation.error.stuck", rule=rule.name, term=format_term(self.term))
        return self

    def tries(self, *rules: Rule) -> Self:
        """Append one step per rule that changes the last line, and skip the other rules."""
        for rule in rules:
            self.apply_rule(rule)
        return self

    def apply_rule(self, rule: Rule) -> Self | None:
        """Append the step that `rule` produces and return self, or return None if the rule changes nothing."""
        if (after := rule(self.term)) == self.term:
            return None
        self.steps.append(self.verify_rewrite(self.term, rule, after))
        return self


def quietly(rule: Rule) -> Rule:
    """Return a copy of `rule` whose step has its own line only at full detail."""
    return replace(rule, folding=Folding.INTO_PREVIOUS) if rule.folding is Folding.NEVER else rule
