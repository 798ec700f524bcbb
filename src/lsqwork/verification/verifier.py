"""The only module that produces verdicts. It sees a claim and its context, never the rule that produced it."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cached_property, partial

from msgspec import Struct, field
from msgspec.structs import replace

from lsqwork import limits
from lsqwork.budget import limit_budget
from lsqwork.errors import LimitError
from lsqwork.numeric import ClaimTester, Counterexample, Undefined
from lsqwork.numeric.breakpoints import find_breakpoints
from lsqwork.numeric.inputs import find_input_names
from lsqwork.numeric.moments import is_distribution_decidable
from lsqwork.numeric.sampling import SampleCache
from lsqwork.terms import (
    CONSTANT,
    ZERO,
    Covariance,
    Derivative,
    Differential,
    Distribution,
    Moment,
    Norm,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Trait,
    get_defined_symbol,
    get_free_symbols,
    get_free_variables,
    get_relations,
    get_shape,
    is_scalar,
    make_equation,
    substitute,
    unfold_definitions,
)
from lsqwork.verification.certificates import compute_margin, has_fixed_sign, is_nonnegative, is_positive
from lsqwork.verification.randomness import has_random_constraint, unfold_in_moments
lazy from lsqwork import algebra  # loads SymPy

CROSS_CHECK_SAMPLE_COUNT = 3  # generic samples that must confirm a proof
TEST_SAMPLE_COUNT = 12  # generic samples that must all pass where there is no proof
PIECEWISE_SAMPLE_COUNT = 60  # the same for inequalities and claims with breakpoints, which may fail on few samples


class Status(StrEnum):
    """The outcome of a verification. docs/verification.md defines each value."""

    PROVED = "proved"
    TESTED = "tested"
    REFUTED = "refuted"
    ILL_FORMED = "ill-formed"
    UNDECIDED = "undecided"


class Cache:
    """The samples and normal forms that successive claims in one context share."""

    def __init__(self) -> None:
        self.samples: SampleCache = {}

    def __reduce__(self) -> tuple[type[Cache], tuple[()]]:
        return Cache, ()

    @cached_property
    def normal_forms(self) -> algebra.Normalizer:
        return algebra.Normalizer()


class Context(Struct, frozen=True, eq=False):
    """The premises of a claim. Copies made with `replace` share the cache, which equality ignores."""

    definitions: tuple[Relation, ...] = ()  # D = …, eᵢ = … or E(k) = …
    hypotheses: tuple[Relation, ...] = ()  # one with a free index holds for each value of that index
    conditions: tuple[Term, ...] = ()  # nonzero scalars and invertible matrices
    unknowns: tuple[Symbol, ...] = ()  # hypotheses are solved for these, and `const` does not depend on them
    distributions: tuple[Distribution, ...] = ()  # of the random variables, which are independent
    cache: Cache = field(default_factory=Cache)

    @property
    def _premises(self) -> tuple[tuple[Term, ...], ...]:
        return self.definitions, self.hypotheses, self.conditions, self.unknowns, self.distributions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self._premises == other._premises

    def __hash__(self) -> int:
        return hash(self._premises)

    def with_hypotheses(self, *hypotheses: Relation) -> Context:
        """Return a copy with `hypotheses` added."""
        return replace(self, hypotheses=(*self.hypotheses, *hypotheses))


class Verdict(Struct, frozen=True, dict=True):
    """A status, with the shape error if it is `ill-formed` and the refutation if it is `refuted`."""

    status: Status
    error: ShapeError | None = None
    refutation: tuple[ClaimTester, Counterexample] | None = None

    @cached_property
    def counterexample(self) -> Counterexample | None:
        """A counterexample, in small integers if a search finds one. The search runs on first access."""
        if not self.refutation:
            return None
        tester, original = self.refutation
        with suppress(LimitError):
            if isinstance(simple := tester.search_generic(TEST_SAMPLE_COUNT, small=True), Counterexample):
                return simple
        return original

    @property
    def holds(self) -> bool:
        return self.status in (Status.PROVED, Status.TESTED)


def verify(claim: Term, context: Context | None = None, prove: bool = True) -> Verdict:
    """Decide whether `claim` holds wherever `context` holds and every written inverse exists.

    Args:
        claim: A relation, a system of relations, or the distribution of a function of `context.distributions`.
        context: The premises; none by default.
        prove: If false, SymPy is not loaded and the best status is `tested`.

    Raises:
        LimitError: Evaluating the claim on generic samples exceeds the work budget.
    """
    context = context or Context()
    try:
        claims = [*_eliminate_constant(relation, context) for relation in _to_relations(claim, context)]
        for relation in [*claims, *context.hypotheses]:
            get_shape(relation)
    except ShapeError as error:
        return Verdict(Status.ILL_FORMED, error=error)
    tester = _create_tester(claims, context)
    outcome = Status.UNDECIDED if has_random_constraint(tester) else _decide_claims(claims, tester, context, prove)
    if isinstance(claim, Distribution):  # a wrong mean or covariance refutes it, whether or not it is normal
        needs_normality = claim.is_normal and isinstance(outcome, Status)
        if not is_distribution_decidable(tester.claims[0].left, needs_normality):
            outcome = Status.UNDECIDED
    return Verdict(outcome) if isinstance(outcome, Status) else Verdict(Status.REFUTED, refutation=(tester, outcome))


def verify_step(before: Term, sign: str, after: Term, context: Context, prove: bool = True) -> Verdict:
    """Verify `before sign after`, where ⇒ and ⇔ join relations and any other sign joins expressions."""
    if sign not in "⇒⇔":
        return verify(Relation(before, sign, after), context, prove)
    forward = verify(after, context.with_hypotheses(*get_relations(before)), prove)
    if sign == "⇒" or not forward.holds:
        return forward
    backward = verify(before, context.with_hypotheses(*get_relations(after)), prove)
    return forward if backward.status is Status.PROVED else backward


def _to_relations(claim: Term, context: Context) -> Sequence[Relation]:
    """Return the relations in `claim`. Those of a distribution state its mean and its covariance."""
    if not isinstance(claim, Distribution):
        return get_relations(claim)
    mean = Moment("E", claim.variable, context.distributions)
    return [make_equation(mean, claim.mean), make_equation(mean.replace(kind="Var"), claim.covariance)]


def _decide_claims(
    claims: Sequence[Relation], tester: ClaimTester, context: Context, prove: bool
) -> Status | Counterexample:
    """Run the checks from cheapest to costliest. A proof counts only if the samples confirm it."""
    outcome = tester.search_generic(CROSS_CHECK_SAMPLE_COUNT)
    if outcome == CROSS_CHECK_SAMPLE_COUNT and prove and _is_proved(claims, tester, context):
        return Status.PROVED
    if outcome and isinstance(outcome, int):
        outcome = tester.search_generic(TEST_SAMPLE_COUNT)
    if isinstance(outcome, Counterexample):
        return outcome
    with suppress(LimitError, Undefined):
        if outcome:
            return _test_special_samples(tester, outcome == TEST_SAMPLE_COUNT)
    return Status.UNDECIDED


def _test_special_samples(tester: ClaimTester, has_enough_samples: bool) -> Status | Counterexample:
    """Test what generic samples say nothing about: the far side of each argument, and degenerate values."""
    margins = [compute_margin(h) for h in tester.hypotheses if h.sign in "<≤>≥"]
    breakpoints = find_breakpoints([*tester.claims, *tester.hypotheses], lambda u: has_fixed_sign(u, margins))
    inequalities = [claim for claim in tester.claims if claim.sign not in "=≈" and find_input_names(claim)]
    one_sided = tester.search_breakpoints(breakpoints, PIECEWISE_SAMPLE_COUNT) if breakpoints or inequalities else []
    if isinstance(one_sided, Counterexample):
        return one_sided
    if inequalities:  # samples can refute an inequality, but only a certificate establishes one
        return Status.UNDECIDED
    is_covered = has_enough_samples and all(_equals_nonnegative_subterm(u, tester) for u in one_sided)
    return tester.search_degenerate() or (Status.TESTED if is_covered else Status.UNDECIDED)


def _equals_nonnegative_subterm(argument: Term, tester: ClaimTester) -> bool:
    """Whether the claims also write `argument` in a form with no negative side, as Σ(xᵢ − x̄)² for Σxᵢ² − n x̄²."""
    subterms = dict.fromkeys([*claim.walk() for claim in tester.claims])
    forms = (term**2 if isinstance(term, Norm) else term for term in subterms)
    return any(
        replace(tester, claims=[make_equation(argument, form)]).search_generic(TEST_SAMPLE_COUNT) == TEST_SAMPLE_COUNT
        for form in forms
        if is_scalar(form) and is_nonnegative(form) and not find_breakpoints([form], has_fixed_sign)
    )


def _create_tester(claims: Sequence[Relation], context: Context) -> ClaimTester:
    """Unfold the definitions, and keep the hypotheses that share symbols with the claims, transitively."""

    unfold = partial(unfold_definitions, definitions=context.definitions)
    claims, hypotheses = unfold_in_moments([c.map(unfold) for c in claims], [h.map(unfold) for h in context.hypotheses])
    conditions = list(map(unfold, context.conditions))
    declared = get_free_symbols(*claims, *hypotheses)
    conditions += [s for s in declared if Trait.INVERTIBLE in s.traits and s.shape.is_square]
    variables = {premise: _get_variable_names(premise) for premise in [*hypotheses, *conditions]}
    reached = {*_get_variable_names(claim) for claim in claims}
    while added := {*names for names in variables.values() if names & reached} - reached:
        reached |= added
    relevant = [h for h in hypotheses if variables[h] <= reached]
    background = [*hypotheses, *(unfold(d.right) for d in context.definitions), *map(unfold, context.distributions)]
    return ClaimTester(claims, relevant, conditions, context.unknowns, context.cache.samples, background)


def _get_variable_names(term: Term) -> set[str]:
    return {symbol.name for symbol in get_free_variables(term)}


def _eliminate_constant(relation: Relation, context: Context) -> list[Relation]:
    """Rewrite `left = right + const` as: the derivative of the difference by each unknown is zero."""
    if CONSTANT not in relation.walk() or not context.unknowns:
        return [relation]
    difference = substitute(relation.left - relation.right, {CONSTANT: ZERO})
    present = get_free_symbols(unfold_definitions(difference, context.definitions))
    derivatives: list[Term] = [Derivative(difference, u) for u in context.unknowns if u in present]
    return [make_equation(derivative, ZERO) for derivative in derivatives or [ZERO]]


def _is_proved(claims: Sequence[Relation], tester: ClaimTester, context: Context) -> bool:
    def is_assumed(term: Term) -> bool:
        inequalities = (h for h in tester.hypotheses if h.sign in "<≤>≥")
        return any(algebra.are_equal(term, compute_margin(h)) for h in inequalities)

    def is_certified(claim: Relation) -> bool:
        larger = next((h.right for h in context.hypotheses if h.sign == "=" and h.left == claim.left), claim.left)
        margin = unfold_definitions(compute_margin(claim.replace(left=larger)), context.definitions)
        if claim.sign in "≤≥":
            return is_nonnegative(margin, is_assumed)
        return is_scalar(margin) and is_positive(margin)

    folded, unfolded = ([c for c in group if c.sign in "=≈" and c.left != c.right] for group in (claims, tester.claims))
    with suppress(LimitError), limit_budget(limits.PROOF_WORK):
        if not all(is_certified(claim) for claim in claims if claim.sign not in "=≈"):
            return False
        forms = context.cache.normal_forms
        # Most claims hold with their defined names left opaque, which is faster to prove.
        should_try_folded = unfolded and folded != unfolded and not _needs_definitions(folded, context)
        if should_try_folded and algebra.is_provable(folded, context.hypotheses, context.conditions, forms):
            return True
        return algebra.is_provable(unfolded, tester.hypotheses, tester.conditions, forms)
    return False


def _needs_definitions(claims: Sequence[Relation], context: Context) -> bool:
    """Whether a defined name may depend on a variable of differentiation, or occurs on one side only."""
    if any(r.contains(Derivative | Differential | Moment | Covariance) for r in [*claims, *context.hypotheses]):
        return True
    unmatched = {s for claim in claims for s in {*get_free_symbols(claim.left)} ^ {*get_free_symbols(claim.right)}}
    unmatched -= set(get_free_symbols(*context.hypotheses))
    return not unmatched.isdisjoint(map(get_defined_symbol, context.definitions))
