"""Testing claims on samples that satisfy their hypotheses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

from flint import fmpq
from msgspec import Struct

from lsqwork.numeric import degenerate
from lsqwork.numeric.breakpoints import find_breakpoints, generate_steered_samples
from lsqwork.numeric.evaluator import Evaluator, limit_evaluation
from lsqwork.numeric.hypothesis_solver import (
    HypothesisSolver,
    LinearSystem,
    expand_indices,
    split_components,
    split_equations,
)
from lsqwork.numeric.inputs import find_input_names
from lsqwork.numeric.linalg import Value, Values, as_2d_array
from lsqwork.numeric.sampling import SampleCache, Sampler, find_constants
from lsqwork.numeric.scalars import Undefined, sign
from lsqwork.terms import (
    Call,
    Div,
    Inverse,
    Neg,
    Pow,
    Product,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_free_indices,
    get_free_symbols,
)

ALLOWED_SIGNS = {"=": {0}, "≈": {0}, "≠": {-1, 1}, "<": {-1}, "≤": {-1, 0}, ">": {1}, "≥": {0, 1}}
RANK_SAMPLE_COUNT = 30


class Counterexample(Struct, frozen=True):
    """Values at which the hypotheses hold and `relation` does not, with the values of its two sides."""

    values: dict[Symbol, Value]
    relation: Relation
    left: Value
    right: Value


class ClaimTester(Struct, frozen=True, dict=True):
    """Searches for a counterexample to `claims`. Each search raises LimitError past `limits.LINE_WORK`."""

    claims: Sequence[Relation]
    hypotheses: Sequence[Relation] = ()
    conditions: Sequence[Term] = ()  # nonzero scalars and invertible matrices
    unknowns: Sequence[Symbol] = ()  # the symbols to solve the hypotheses for, if possible
    cache: SampleCache = {}
    background: Sequence[Term] = ()  # other terms, whose inverses and denominators are also assumed to exist

    def search_generic(self, sample_count: int, small: bool = False) -> Counterexample | int:
        """Return a counterexample, or the number of generic samples, up to `sample_count`, that passed."""
        pass_count = 0
        with limit_evaluation():
            for sample in self._generate_generic(sample_count, small):
                with suppress(Undefined):
                    counterexample = self._test_sample(sample)
                    if counterexample and (not small or _has_integer_values(counterexample)):
                        return counterexample
                    pass_count += not counterexample
                if pass_count == sample_count:
                    break
        return pass_count

    def search_degenerate(self) -> Counterexample | None:
        """Return a counterexample on a branch of the hypotheses, at a discontinuity or at a small size."""
        constraints, _ = split_equations(self._solver.equations)
        with limit_evaluation():
            samples = chain(
                degenerate.generate_branches(constraints, self._sampler, self._base_sample),
                degenerate.generate_discontinuities([*self.claims, *self.hypotheses], self._base_sample),
                degenerate.generate_small_sizes(self._sampler, self._base_sample),
            )
            return self._find_counterexample(filter(self._is_in_domain, self._apply_hypotheses(samples)))

    def search_breakpoints(self, breakpoints: Sequence[Term], sample_count: int) -> Counterexample | list[Term]:
        """Return a counterexample, or the breakpoints that vary but were sampled on one side only."""
        observed: dict[Term, list[Value]] = {u: [] for u in breakpoints}

        def is_one_sided(u: Term) -> bool:
            return not (any(x > 0 for x in observed[u]) and any(x < 0 for x in observed[u]))

        def record_values(sample: Evaluator) -> Evaluator:
            for u in filter(is_one_sided, breakpoints):
                with suppress(Undefined):
                    for at in expand_indices(u, sample):
                        observed[u] += split_components(value := at.evaluate(u))[: as_2d_array(value).size]
            return sample

        def generate_samples() -> Iterator[Evaluator]:
            yield from map(record_values, islice(self._generate_generic(sample_count), sample_count))
            if targets := [u for u in breakpoints if is_one_sided(u) or find_constants(u)]:
                steered = generate_steered_samples(targets, self._sampler, self._base_sample)
                small = degenerate.generate_small_sizes(self._sampler, self._base_sample)
                yield from filter(self._is_in_domain, map(record_values, self._apply_hypotheses(chain(steered, small))))

        with limit_evaluation():
            if counterexample := self._find_counterexample(generate_samples()):
                return counterexample
            return [u for u in filter(is_one_sided, breakpoints) if not _is_constant(observed[u])]

    def draw_valid_samples(self, attempt_count: int) -> list[Values]:
        """Return the generic samples, out of `attempt_count`, that satisfy the hypotheses and conditions."""
        with limit_evaluation():
            return [sample.values for sample in self._apply_hypotheses(self._sampler.draw_generic(attempt_count))]

    @cached_property
    def _terms(self) -> list[Term]:
        return [*self.claims, *self.hypotheses, *self.conditions]

    @cached_property
    def _sampler(self) -> Sampler:
        # The hypotheses come first, so that their claims get the same sizes and reuse the solved samples.
        return Sampler([*self.hypotheses, *self._terms], self.cache, self.background)

    @cached_property
    def _solver(self) -> HypothesisSolver:
        return HypothesisSolver((h for h in self.hypotheses if h.sign == "="), self.unknowns)

    @cached_property
    def _base_sample(self) -> Evaluator:
        """The first generic sample at which the claims have a value, before the hypotheses are applied."""
        for sample in self._generate_generic(RANK_SAMPLE_COUNT):
            with suppress(Undefined):
                self._test_sample(sample)
                return sample.parent or sample
        raise Undefined

    @cached_property
    def _fixed_inverses(self) -> list[Term]:
        """Inverses of rational expressions. Solving cannot repair one that is singular at generic values."""
        constraints, assignments = split_equations(self._solver.equations)
        targets = [*self.unknowns, *(symbol for symbol, _ in assignments)]
        inverses = dict.fromkeys(s for claim in self.claims for s in claim.walk() if isinstance(s, Inverse))
        return [
            inverse
            for inverse in (inverses if constraints else ())
            if not (depends_on(inverse, targets) or get_free_indices(inverse))
            and not any(isinstance(subterm, Call) for subterm in inverse.walk())
        ]

    @cached_property
    def _domain(self) -> list[Relation]:
        """Relations that fail where a written inverse or denominator does not exist, or a sum is empty."""
        names = {*self._sampler.symbols, *self._sampler.size_names}
        domain = []
        for subterm in dict.fromkeys([*term.walk() for term in [*self._terms, *self.background]]):
            match subterm:
                case Div(_, divisor) | Inverse(divisor) | Pow(divisor, Neg()):
                    domain.append(Relation(Inverse(divisor), "=", Inverse(divisor)))
                case Sum(lower=lower, upper=upper) | Product(lower=lower, upper=upper) if not get_free_indices(
                    upper - lower
                ):
                    domain.append(Relation(lower, "≤", upper))
        return [r for r in domain if find_input_names(r) - {i.name for i in get_free_indices(r)} <= names]

    def _is_in_domain(self, sample: Evaluator) -> bool:
        with suppress(Undefined):
            return not any(_find_violation(relation, sample) for relation in self._domain)
        return False

    def _generate_generic(self, sample_count: int, small: bool = False) -> Iterator[Evaluator]:
        return self._apply_hypotheses(self._sampler.draw_generic(24 + 8 * sample_count, small))

    def _apply_hypotheses(self, samples: Iterable[Evaluator | None]) -> Iterator[Evaluator]:
        """Move each sample onto the equations, and keep it if it satisfies the inequalities and conditions."""
        inequalities = [h for h in self.hypotheses if h.sign != "="]
        for sample in filter(None, samples):
            try:
                for inverse in self._fixed_inverses:
                    sample.evaluate(inverse)
                if not (solved := self._solver.solve(sample)) or any(_find_violation(h, solved) for h in inequalities):
                    continue
                for condition in self.conditions:
                    solved.evaluate(Inverse(condition))
            except Undefined:
                continue
            yield solved

    def _find_counterexample(self, samples: Iterable[Evaluator]) -> Counterexample | None:
        for sample in samples:
            with suppress(Undefined):
                if counterexample := self._test_sample(sample):
                    return counterexample
        return None

    def _test_sample(self, sample: Evaluator) -> Counterexample | None:
        for claim in self.claims:
            if at := _find_violation(claim, sample):
                named = (s for term in self._terms for s in get_free_symbols(term) if Trait.FUNCTION not in s.traits)
                values = {s: at.values[s.name] for s in named if s.name in at.values}
                return Counterexample(values, claim, at.evaluate(claim.left), at.evaluate(claim.right))
        return None


def _find_violation(relation: Relation, sample: Evaluator) -> Evaluator | None:
    """Return `sample` with the first values of the free indices at which `relation` is false, if any."""
    for at in expand_indices(relation, sample):
        differences = as_2d_array(at.evaluate(relation.left) - at.evaluate(relation.right)).flat
        if relation.sign in "=≈≠":
            nonzero = [x for x in differences if type(x) is not fmpq or x]
            signs = {int(any(sign(component) for x in nonzero for component in split_components(x)))}
        else:
            signs = set(map(sign, differences))
        if not signs <= ALLOWED_SIGNS[relation.sign]:
            return at
    return None


def _is_constant(values: Sequence[Value]) -> bool:
    return len(values) > 1 and all(isinstance(x, fmpq) and x == values[0] for x in values)


def _has_integer_values(counterexample: Counterexample) -> bool:
    components = [*split_components(value) for value in counterexample.values.values()]
    return all(isinstance(x, fmpq) and x.q == 1 for x in components)


def find_determined_unknowns(equations: Sequence[Relation], unknowns: Sequence[Symbol]) -> list[Symbol] | None:
    """Return the unknowns that linear `equations` determine, on the sample where the rank is highest.

    Return None if the equations are inconsistent on every sample.
    """
    sampler = Sampler([*equations, *unknowns])

    def generate_samples() -> Iterator[Evaluator | None]:
        yield from sampler.draw_generic(RANK_SAMPLE_COUNT)
        if breakpoints := find_breakpoints(equations):
            for base in islice(sampler.draw_generic(RANK_SAMPLE_COUNT), 2):
                yield from generate_steered_samples(breakpoints, sampler, base)

    best = None
    with limit_evaluation():
        for sample in filter(None, generate_samples()):
            with suppress(Undefined):
                if (system := LinearSystem(equations, sample, unknowns)).is_consistent:
                    best = max(best or [], system.find_determined(), key=len)
            if best == list(unknowns):
                break
    return best
