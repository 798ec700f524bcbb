"""What a claim may depend on: the definitions and hypotheses that stand above it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import replace
from functools import lru_cache
from typing import cast

from lsqwork.checker.symbolic.definitions import (
    DefinitionTable,
    find_derivatives,
    find_undefined_function,
    list_derivative_variables,
    unfold_fully,
)
from lsqwork.checker.symbolic.objective import NOISES, Objective, list_variables
from lsqwork.checker.symbolic.random_model import RandomModel, has_moment
from lsqwork.checker.symbolic.roles import Claim
from lsqwork.errors import LimitError
from lsqwork.terms import (
    ZERO,
    Apply,
    Call,
    Derivative,
    Element,
    Mean,
    Relation,
    Sum,
    Symbol,
    Term,
    add_accent,
    depends_on,
    get_defined_symbol,
    get_relations,
    make_equation,
    make_sum,
    split_name,
    substitute,
)
from lsqwork.verification import Context, Status, Verdict, verify


@lru_cache(2048)
def verify_claim(claim: Relation, context: Context, prove: bool = False, may_prove: bool = True) -> Verdict:
    """Test `claim`, and try a proof if `prove` is set, or if `may_prove` is and the samples settle nothing.

    The cache makes a sheet that is checked again after an edit cost only its changed lines.
    """
    verdict = verify(claim, context, prove)
    return verify(claim, context) if verdict.status is Status.UNDECIDED and may_prove and not prove else verdict


def is_confirmed(claim: Relation, context: Context) -> bool:
    """Whether samples confirm `claim`. Running out of work counts as no."""
    with suppress(LimitError):
        return verify_claim(claim, context, may_prove=False).holds
    return False


def _list_noises(model: Relation) -> list[Symbol]:
    variables = list_variables(model.right)
    return [symbol for symbol in variables if symbol.name in NOISES] or variables[-1:]


class Environment:
    """The definitions and hypotheses of one section so far. Hypotheses are stored with every definition written out."""

    def __init__(self, inverses: Sequence[Term], random_model: RandomModel) -> None:
        """`inverses` are the matrices that the section inverts anywhere, which are taken to be invertible."""
        self.inverses, self.random_model = inverses, random_model
        self.definitions = DefinitionTable()
        self.models: list[Relation] = []
        self.assumptions: list[Relation] = []
        self.stationary_derivatives: list[Term] = []
        self.solved_equations: list[Relation] = []  # verified at an unstated minimum
        self._context = Context()  # its copies share their samples

    def unfold_term[T: Term](self, term: T) -> T:
        """Write out every defined name but those of differentiation, and attach to each moment its distributions."""
        variables = {symbol for d in find_derivatives(term) for symbol in list_variables(d.variable)[:1]}
        unfolded = unfold_fully(term, [d for d in self.definitions if get_defined_symbol(d) not in variables])
        return cast(T, self.random_model.bind_distributions(unfolded) if has_moment(unfolded) else unfolded)

    def add_assumption(self, relation: Relation) -> None:
        """Add an assumption. Σxᵢ = 0 defines x as the deviations of another sequence, so that every sample meets it."""
        total = relation.left
        if isinstance(total, Sum | Mean) and relation == make_equation(total, ZERO):
            match total.body:
                case Element(Symbol() as x, (index,)) if index == total.index and x not in self.definitions:
                    free = Element(add_accent(x, "tilde"), (index,))
                    self.definitions.define(
                        make_equation(total.body, free - Mean(free, total.index, total.children[-1]))
                    )
                    return
        self.assumptions.append(relation)

    def add_stationary_point(self, derivative: Term) -> None:
        """Assume that `derivative` is zero, in place of any earlier derivative by the same variable."""
        variables = [d.variable for d in find_derivatives(derivative)]
        self.stationary_derivatives = [
            *(
                old
                for old in self.stationary_derivatives
                if [d.variable for d in find_derivatives(old)] != variables or not variables
            ),
            derivative,
        ]

    def is_constrained(self, symbol: Symbol) -> bool:
        terms = (*self.assumptions, *self.stationary_derivatives, *self.solved_equations, *self.models)
        return any(depends_on(self.unfold_term(term), [symbol]) for term in terms)

    def is_plain_identity(self, relation: Relation) -> bool:
        """Whether `relation` holds whatever its defined names stand for, which is far cheaper to test."""
        return self.is_self_contained(relation) and verify_claim(relation, Context(), may_prove=False).holds

    def is_self_contained(self, relation: Relation) -> bool:
        """Whether `relation` can be evaluated with its defined names as free variables."""
        variables = list_derivative_variables(relation)
        defined = (self.unfold_term(s) for s in list_variables(relation) if variables and s not in variables)
        return (
            not has_moment(relation)
            and not any(isinstance(part, Apply) for part in relation.walk())
            and not find_undefined_function(relation)
            and not any(depends_on(formula, variables) for formula in defined)
            and not (variables and any(isinstance(d.left, Element) for d in self.definitions))
        )

    def accept_claim(self, claim: Claim) -> None:
        """Keep what a verified claim says about the unknowns. The closed form of an estimate becomes its definition."""
        if not (claim.is_at_minimum and claim.objective and claim.relation.sign == "="):
            return
        left, right = claim.relation.left, self.unfold_term(claim.relation.right)
        is_estimate = isinstance(left, Symbol) and claim.objective.find_unknown(left) and left not in self.definitions
        if (
            is_estimate
            and not depends_on(right, [left])
            and (left not in claim.objective.unknowns or split_name(left.name)[1])
        ):
            self.definitions.define(make_equation(left, right))
        elif any(map(claim.objective.find_unknown, list_variables(unfolded := self.unfold_term(claim.relation)))):
            self.solved_equations.append(unfolded)

    def list_hypotheses(self, claim: Claim, overrides: Mapping[Term, Term] = frozendict()) -> list[Relation]:
        """Return the equations that `claim` depends on, with `overrides` substituted into the derivatives."""
        relation, objective = self.unfold_term(claim.relation), claim.objective
        derivatives = [self.unfold_term(derivative) for derivative in self.stationary_derivatives]
        solved = [] if claim.is_at_minimum else self.solved_equations
        if variables := [*claim.variables, *list_derivative_variables(relation)]:
            # A formula for a derivative is an identity in its own variable.
            derivatives = [
                d
                for d in derivatives
                if set(variables).isdisjoint(list_derivative_variables(d)[:1] or list_variables(d))
            ]
            solved = [e for e in solved if isinstance(e.left, Symbol) and e.left not in variables]
        if objective and claim.is_at_minimum:
            derivatives = self._list_gradient(objective)
        conditions = [make_equation(substitute(derivative, overrides), ZERO) for derivative in derivatives]
        if objective and (estimates := self._find_estimates(objective, claim)):
            conditions = [get_relations(substitute(condition, estimates))[0] for condition in conditions]
            # An estimate that has its closed form meets its own condition, and is put into the others.
            closed = [
                make_equation(d.left, self.unfold_term(d.right))
                for d in self.definitions
                if d.left in estimates.values()
            ]
            conditions = (
                [*conditions, *closed]
                if any(e not in self.definitions for e in list_variables(make_sum(estimates.values())))
                else []
            )
        if has_moment(relation):  # the models are written out inside the moments
            return list(map(self.unfold_term, self.assumptions))
        is_about_noise = any(depends_on(relation, _list_noises(model)) for model in self.models)
        if is_about_noise and not claim.is_at_minimum:
            conditions, solved = [], []
        assumptions = list(map(self.unfold_term, self.assumptions))
        # A model constrains nothing unless its noise occurs elsewhere.
        models = [
            model
            for model in map(self.unfold_term, self.models)
            if any(depends_on(term, _list_noises(model)) for term in (relation, *assumptions, *conditions))
        ]
        return list(dict.fromkeys([*assumptions, *models, *conditions, *solved]))

    def _list_gradient(self, objective: Objective) -> list[Term]:
        return [Derivative(self.unfold_term(objective.loss), unknown) for unknown in objective.unknowns]

    def _find_estimates(self, objective: Objective, claim: Claim) -> dict[Term, Term]:
        return objective.find_estimates(claim.relation) | objective.find_estimates(self.unfold_term(claim.relation))

    def build_context(self, claim: Claim, hypotheses: Sequence[Relation]) -> Context:
        """Return the verifier's context for `claim` under `hypotheses`."""
        relation = self.unfold_term(claim.relation)
        variables = {symbol for term in (relation, *hypotheses) for symbol in list_variables(term)}
        unknowns = [
            s
            for term in (relation, *hypotheses)
            for s in list_variables(term)
            if claim.objective and claim.objective.find_unknown(s)
        ]
        needs_rank = hypotheses or any(
            isinstance(part, Call) and part.function in ("pinv", "rank") for part in relation.walk()
        )
        inverses = [
            m for m in map(self.unfold_term, self.inverses) if needs_rank and variables.issuperset(list_variables(m))
        ]
        return replace(
            self._context,
            hypotheses=tuple(hypotheses),
            conditions=tuple(inverses),
            unknowns=tuple(dict.fromkeys(unknowns)),
        )
