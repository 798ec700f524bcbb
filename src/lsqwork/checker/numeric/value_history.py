"""The values that a student may be carrying for a quantity: exact, rounded earlier, or from a wrong line."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, product, zip_longest
from math import isclose
from typing import NamedTuple

import numpy as np
from flint import fmpq

from lsqwork.budget import consume_budget
from lsqwork.checker.numeric.fit_quantities import ROW
from lsqwork.checker.numeric.rounding import are_equal, list_entries, parse_literal
from lsqwork.checker.numeric.values import Fingerprint, Values, compute_key
from lsqwork.numeric import Complex, Undefined, Value
from lsqwork.terms import (
    ONE,
    Apply,
    Array,
    Call,
    Derivative,
    Element,
    Inverse,
    Leaf,
    Mul,
    Number,
    Pow,
    Shape,
    Sum,
    Symbol,
    Term,
    Transpose,
    get_free_indices,
    get_free_symbols,
    get_rational_value,
    get_shape,
    is_scalar,
    make_product,
    substitute,
)

COMBINATION_COST = 50  # budget units for one combination of values, beside its arithmetic
MAX_COMBINATIONS = 24  # of its operands' values, for one term
MAX_MIXED_ERRORS = 3  # with more wrong lines, operands are either all true or all as last written
MAX_CANDIDATES = 12  # values of one term
MAX_WRITTEN = 4  # values kept for one quantity


class Candidate(NamedTuple):
    """A value, with the number of the wrong line that it comes from, if any."""

    value: Value
    error_line: int | None = None


def find_first_error(candidates: Iterable[Candidate]) -> int | None:
    return min((candidate.error_line for candidate in candidates if candidate.error_line is not None), default=None)


class ValueHistory:
    """What a sheet has written so far for each quantity."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.written: dict[Fingerprint, list[Candidate]] = {}  # the latest first
        self.departures: list[tuple[fmpq, Candidate]] = []  # each written number that differs from its true value
        self.exact_magnitudes: set[float] = set()  # the others
        self.unnamed_errors: list[tuple[float, Candidate]] = []  # wrong results of bare arithmetic, by true value
        self.half_widths: set[Term] = set()  # the numbers after ±, which equal an exact value only by chance
        self._error_lines: set[int] = set()
        self._operand_keys: set[float] = set()  # the fingerprints of what cached candidates were computed from
        self._cache: dict[Term, list[Candidate]] = {}

    def record(self, term: Term, candidate: Candidate) -> None:
        """Note that the sheet gives `term` this value."""
        true, fingerprint = self.values.evaluate(term), self.values.get_fingerprint(term)
        pairs = list(zip(list_entries(true), list_entries(candidate.value)))
        if len(pairs) != len(fingerprint) or any(isinstance(entry, Complex) for pair in pairs for entry in pair):
            return
        if candidate.error_line is not None and len(pairs) == 1 and not get_free_symbols(term):
            self.unnamed_errors.append((fingerprint[0], candidate))
            self._cache.clear()
        if isinstance(true, np.ndarray):
            self._prepend(fingerprint, candidate._replace(value=np.reshape(candidate.value, true.shape)))
        for key, (true_entry, entry) in zip(fingerprint, pairs):
            if are_equal(true_entry, entry):
                self._prepend((key,), Candidate(true_entry))
                self.exact_magnitudes.add(abs(compute_key(entry)[0]))
            else:
                self._prepend((key,), candidate._replace(value=entry))
                self.departures.insert(0, (entry, candidate._replace(value=true_entry)))
                self._error_lines.update(filter(None, [candidate.error_line]))
                self._invalidate_cache(key)

    def _invalidate_cache(self, key: float) -> None:
        """Forget the candidates that a new value of the quantity with the fingerprint `key` may change."""
        kept = () if key in self._operand_keys else self._cache.items()
        self._cache = {term: cached for term, cached in kept if key not in self.values.get_fingerprint(term)}

    def _list_operand_candidates(self, operand: Term) -> list[Candidate]:
        self._operand_keys.update(self.values.get_fingerprint(operand))
        return self.list_candidates(operand)

    def _prepend(self, fingerprint: Fingerprint, candidate: Candidate) -> None:
        self.written[fingerprint] = [candidate, *self.written.get(fingerprint, [])][:MAX_WRITTEN]

    def list_candidates(self, term: Term, is_recomputed: bool = False) -> list[Candidate]:
        """Return the true value of `term`, then the values that the sheet's earlier numbers give it.

        A quantity that was written has only its written values, unless it is being computed again.
        """
        true = Candidate(self.values.evaluate(term))
        if not self.departures or isinstance(term, Number):
            return [true]
        if term not in self._cache:
            self._cache[term] = written = _deduplicate([true, *self._list_written(term)])  # also ends circular formulas
            if self.values.get_fingerprint(term) not in self.written:
                self._cache[term] = _deduplicate([*written, *self._list_derived(term)])
        return (
            _deduplicate([*self._cache[term], *self._list_derived(term)], 2 * MAX_CANDIDATES)
            if is_recomputed
            else self._cache[term]
        )

    def _list_written(self, term: Term) -> list[Candidate]:
        true, fingerprint = self.values.evaluate(term), self.values.get_fingerprint(term)
        written = [c for c in self.written.get(fingerprint, []) if np.size(c.value) == np.size(true)]
        if not isinstance(true, np.ndarray):
            errors = (c for value, c in self.unnamed_errors if isclose(value, compute_key(true)[0], rel_tol=1e-3))
            return [*written, *errors][:MAX_WRITTEN]
        entries = [self.written.get((key,), [Candidate(entry)])[0] for key, entry in zip(fingerprint, true.flat)]
        assembled = Candidate(np.array([entry.value for entry in entries], dtype=object), find_first_error(entries))
        return [c._replace(value=np.reshape(c.value, true.shape)) for c in (*written, assembled)]

    def _list_derived(self, term: Term) -> list[Candidate]:
        """The values by the term's own formula and by each alternative, in turns."""
        formulas = [term, *self.values.list_alternatives(term)]
        if isinstance(term, Inverse) and not is_scalar(term):  # as the adjugate over a determinant
            determinant = Call("det", term.body)
            scales = self._list_operand_candidates(determinant)
            true = self.values.evaluate(term) * scales[0].value
            extra = [
                Candidate(true / scale.value, scale.error_line) for scale in scales[1:] if compute_key(scale.value)[0]
            ]
        else:
            extra = []
        rounds = zip_longest(
            *(_deduplicate(self.combine(f, self._list_operand_candidates))[1:] for f in formulas), extra
        )
        return [candidate for candidates in rounds for candidate in candidates if candidate]

    def combine(self, term: Term, list_values: Callable[[Term], list[Candidate]]) -> Iterator[Candidate]:
        """Yield `term` at combinations of its operands' values, starting with their first values."""
        if isinstance(term, Leaf | Derivative):
            yield Candidate(self.values.evaluate(term))
            return
        template, operands = _split_operands(term)
        options = [list_values(operand) for operand in operands]
        max_count = MAX_COMBINATIONS if len(self._error_lines) <= MAX_MIXED_ERRORS else 2
        for indices in islice(_list_combinations(tuple(map(len, options))), max_count):
            consume_budget(COMBINATION_COST)
            chosen = [candidates[index] for candidates, index in zip(options, indices)]
            with suppress(Undefined):
                overrides = {f"#{index}": candidate.value for index, candidate in enumerate(chosen)}
                yield Candidate(self.values.evaluate(template, overrides), find_first_error(chosen))

    def list_readings(self, term: Term, literals: Collection[Term], is_rounded: bool = True) -> list[Candidate]:
        """Return the values that an expression may stand for, given that `literals` are numbers typed in it.

        A literal that copies an earlier value may stand for that quantity's true value. With `is_rounded`, a decimal
        that is not known to be exact is an interval of half a unit in its last place.
        """
        if isinstance(term, Number):
            return self._list_literal_readings(term, is_rounded) if term in literals else self.list_candidates(term)
        if not any(part in literals for part in term.walk()):
            return self.list_candidates(term)
        readings = list(self.combine(term, lambda operand: self.list_readings(operand, literals, is_rounded)))
        carried = self.list_candidates(term)[1:] if get_free_symbols(term) else []
        return [*readings[: 2 * MAX_CANDIDATES], *carried] or self.list_candidates(term)

    def _list_literal_readings(self, number: Number, is_rounded: bool) -> list[Candidate]:
        literal = parse_literal(number)
        assert literal
        consume_budget(len(self.departures))
        is_copy = (
            literal.is_rounding_of if number.text and literal.digit_count > 1 else lambda x: are_equal(x, literal.value)
        )
        originals = [
            original._replace(value=-original.value if written < 0 else original.value)
            for written, original in self.departures
            if is_copy(abs(written))
        ]
        magnitude = compute_key(literal.value)[0]
        is_known = magnitude in self.exact_magnitudes or magnitude in self.values.exact_magnitudes
        is_exact = not (is_rounded and number.text) or (is_known and number not in self.half_widths)
        return [Candidate(literal.value if is_exact else literal.interval), *_deduplicate(originals, 3)]


@lru_cache(1024)
def _list_combinations(counts: tuple[int, ...]) -> list[tuple[int, ...]]:
    """Which value each operand takes: all true, all carried, those with one change, then the rest."""
    ends = [(0,) * len(counts), tuple(min(1, count - 1) for count in counts)]
    changed = (
        (*end[:position], index, *end[position + 1 :])
        for index in range(max(counts, default=0))
        for end in reversed(ends)
        for position, count in enumerate(counts)
        if index < count
    )
    combinations = islice(chain(ends, changed, product(*map(range, counts))), 20 * MAX_COMBINATIONS)
    return list(dict.fromkeys(combinations))[:MAX_COMBINATIONS]


def _deduplicate(candidates: Iterable[Candidate], max_count: int = MAX_CANDIDATES) -> list[Candidate]:
    """Keep one candidate for each value, preferring one that comes from no error."""
    by_value: dict[Fingerprint, Candidate] = {}
    for candidate in candidates:
        if (key := compute_key(candidate.value)) not in by_value or candidate.error_line is None:
            by_value[key] = candidate
    return list(by_value.values())[:max_count]


@lru_cache(4096)
def _split_operands(term: Term) -> tuple[Term, list[Term]]:
    """Return `term` with a placeholder `#k` for each operand, and the operands. A summand's are whole columns."""
    operands: list[Term] = []
    index: Symbol | None = None
    row_count = 0
    match term:
        case Sum(_, index, lower, upper) if lower == ONE and get_rational_value(upper):
            row_count = int(get_rational_value(upper) or 0)
        case Array(_, (index,), Shape(int(row_count), 1)):
            pass

    def extract(part: Term) -> Term:
        indices = get_free_indices(part)
        if indices == [index] and row_count > 1 and is_scalar(part) and index:
            entry = substitute(part, {index: ROW})
            is_whole = (
                isinstance(entry, Element) and entry.indices == (ROW,) and get_shape(entry.base) == (row_count, 1)
            )
            return Element(
                extract(entry.children[0] if is_whole else Array(entry, (ROW,), Shape(row_count, 1))), (index,)
            )
        if indices:
            return extract_children(part)
        if isinstance(part, Number) or part not in operands:  # two equal literals may be different quantities
            operands.append(part)
        return Symbol(f"#{len(operands) - 1 - operands[::-1].index(part)}", get_shape(part))

    def extract_children(part: Term) -> Term:
        match part:
            case Pow(base, Number()):
                return part.replace(base=extract(base))
            case Element(base):
                return part.replace(base=extract(base))
            case Apply(_, arguments):
                return part.replace(arguments=tuple(map(extract, arguments)))
            case Sum(body):
                return part.replace(body=extract(body))
            case Array(body):
                return part.replace(body=extract_children(body) if body.children else body)
            case Mul(factors) if len(factors) > 2 and not get_free_indices(part):
                return _group_products(factors).map(extract)
        return part.map(extract)

    return extract_children(term), operands


def _group_products(factors: tuple[Term, ...]) -> Term:
    """Make the Xᵀy of (XᵀX)⁻¹Xᵀy one operand, since the sheet may have a value for it."""
    for start, factor in enumerate(factors[:-1]):
        is_weighted = isinstance(following := factors[start + 1], Call) and following.function == "diag"
        group = factors[start : start + 2 + is_weighted]
        if isinstance(factor, Transpose) and len(group) < len(factors) and not any(map(is_scalar, group)):
            return make_product([*factors[:start], Mul(group), *factors[start + len(group) :]])
    return Mul(factors)
