"""Seeded random values for the symbols of a claim, constructed to satisfy their declarations."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
from flint import arb, fmpq
from msgspec import Struct

from lsqwork.budget import consume_budget
from lsqwork.errors import LimitError
from lsqwork.numeric import linalg
from lsqwork.numeric.conversions import get_midpoint
from lsqwork.numeric.evaluator import Evaluator, evaluate
from lsqwork.numeric.inputs import (
    find_definite_symbols,
    find_input_names,
    find_inputs,
    get_differential_name,
    get_index_range,
)
from lsqwork.numeric.linalg import Value
from lsqwork.numeric.scalars import Complex, Scalar, Undefined
from lsqwork.terms import (
    Differential,
    Identity,
    Mean,
    Pow,
    Product,
    Sum,
    Symbol,
    Term,
    Trait,
    get_size_symbols,
    memoize,
)

type SampleCache = dict[Hashable, dict[Hashable, Any]]  # the evaluator cache of each sample

DIFFERENTIAL_TRAITS = frozenset({Trait.COMPLEX, Trait.SYMMETRIC, Trait.HERMITIAN, Trait.DIAGONAL})
UNIT_SCALE, LARGE_SCALE, SMALL_SCALE = fmpq(1), fmpq(30), fmpq(1, 20)
MAX_SCALE = fmpq(10) ** 300
MAX_SIZE = 36
DISTINCT_SIZE_COUNT = 5  # within one sample; further sizes differ only between samples


class Sampler:
    """Draws values for all symbols in `terms`. Samplers that share a `cache` share evaluated subterms.

    A matrix that `terms` or `background` use as a covariance or as the weight of a norm is drawn positive definite.
    """

    def __init__(
        self, terms: Iterable[Term], cache: SampleCache | None = None, background: Iterable[Term] = ()
    ) -> None:
        terms = list(terms)
        inputs = dict.fromkeys([*find_inputs(term) for term in terms])
        declared = [leaf for leaf in inputs if isinstance(leaf, Symbol)]
        dimensions = [*(size for s in declared for size in s.shape), *(i.size for i in inputs if type(i) is Identity)]
        candidates = [*(*get_size_symbols(size) for size in dimensions), *declared]
        self.size_names = list(dict.fromkeys(s.name for s in candidates if Trait.SIZE in s.traits))
        self.symbols = {s.name: s for s in declared if s.name not in self.size_names}
        # Cached terms identify a value by its symbol, which fails if two symbols have one name.
        is_ambiguous = len({s.name for s in declared}) < len(declared)
        self.cache = {} if cache is None or is_ambiguous else cache
        self.definite_symbols = frozenset(*find_definite_symbols(term) for term in [*terms, *background])
        self.symbols |= {s.name: s for s in self.definite_symbols if s.name in self.symbols}
        for leaf in inputs:
            if isinstance(leaf, Differential) and isinstance(s := leaf.variable, Symbol):
                self.symbols[get_differential_name(s.name)] = s.replace(traits=s.traits & DIFFERENTIAL_TRAITS)
        magnitudes = [LARGE_SCALE, SMALL_SCALE, *(value for term in terms for value in find_constants(term))]
        self.scales = (UNIT_SCALE, UNIT_SCALE, max(magnitudes), UNIT_SCALE, min(magnitudes))

    def draw_generic(self, count: int, small: bool = False) -> Iterator[Evaluator]:
        """Yield at most `count` samples in general position, with distinct sizes of at minimum 3.

        `small` samples have small integer values and sizes from 2, for counterexamples that are easy to check.
        """
        for seed in range(count):
            sizes = dict(zip(self.size_names, _choose_sizes(len(self.size_names), seed, small)))
            if sample := self.draw(seed, sizes, fmpq(0) if small else self.scales[seed % 5]):
                yield sample

    def draw(self, seed: int, sizes: Mapping[str, int], scale: fmpq = UNIT_SCALE) -> Evaluator | None:
        """Return one sample, or None if the declarations exclude `sizes`. Scale 0 gives small integers."""
        values: dict[str, Value] = {name: fmpq(size) for name, size in sizes.items()}
        is_positive, scale_key = seed % 4 == (3 if scale else 0), (int(scale.p), int(scale.q))
        cache = self.cache.setdefault((seed, scale_key, self.definite_symbols, *sizes.items()), {})
        for name, symbol in self.symbols.items():
            if (key := (name, symbol)) not in cache:
                rows, columns = (len(get_index_range(size, values)) for size in symbol.shape)
                consume_budget(rows * columns // 4)
                try:
                    cache[key] = _draw_value(f"{name} {seed}", symbol.traits, rows, columns, scale_key, is_positive)
                except Undefined:
                    return None
            values[name] = cache[key]
        return Evaluator(values, cache)

    def get_sizes(self, sample: Evaluator) -> dict[str, int]:
        return {name: int(sample.values[name]) for name in self.size_names}


@memoize
def find_constants(term: Term) -> tuple[fmpq, ...]:
    """Return the nonzero magnitudes of the constant subterms, such as 10³, outside exponents and index bounds."""
    if not find_input_names(term):
        with suppress(Undefined, LimitError):
            if isinstance(value := evaluate(term, {}), fmpq | arb):
                return (abs(get_midpoint(value)),) if 1 / MAX_SCALE < abs(value) < MAX_SCALE else ()
    children = term.children[:1] if isinstance(term, Pow | Sum | Product | Mean) else term.children
    return tuple(value for child in children for value in find_constants(child))


@lru_cache(4096)
def _draw_value(
    seed: str, traits: frozenset[Trait], rows: int, columns: int, scale: tuple[int, int], is_positive: bool
) -> Value:
    value = _Generator(Random(seed), fmpq(*scale), is_positive).draw_value(traits, rows, columns)
    return linalg.unwrap_scalar(value) if isinstance(value, np.ndarray) else value


@lru_cache(1024)
def _choose_sizes(count: int, seed: int, small: bool) -> list[int]:
    random = Random(seed)
    if small:
        return [random.randint(2, 2 + min(seed // 6, 3)) for _ in range(count)]
    minimum = 3 + ((0, 1, 0, 2)[seed % 4] if count == 1 else 0) + min(seed // 8, 5)
    sizes = [minimum + k % DISTINCT_SIZE_COUNT for k in range(count)]
    if count > 2 and seed % 2 and seed > 2:  # one size above the sum of the others, so that [A B C] has full rank
        others = random.sample([3 + k % 3 for k in range(count - 1)], count - 1)
        others.insert(seed // 2 % count, min(sum(others) + 1 + seed // (2 * count) % 2, MAX_SIZE))
        return others
    return sizes[::-1] if seed in (0, 2) else sizes if seed == 1 else random.sample(sizes, count)


class _Generator(Struct):
    random: Random
    scale: Scalar  # 0 for small integers
    all_positive: bool  # in some samples, so that logs and roots of unrestricted symbols are defined

    def draw_scalar(self, traits: frozenset[Trait]) -> Scalar:
        if Trait.COMPLEX in traits:
            return Complex(self.draw_scalar(frozenset()), self.draw_scalar(frozenset()))
        size = self.scale * fmpq(self.random.randint(1, 293), 97) if self.scale else fmpq(self.random.randint(1, 3))
        positive = self.all_positive or traits & {Trait.POSITIVE, Trait.NONNEGATIVE}
        return size if positive or self.random.random() < 0.55 else -size

    def draw_array(self, rows: int, columns: int, traits: frozenset[Trait]) -> Value:
        return np.array([[self.draw_scalar(traits) for _ in range(columns)] for _ in range(rows)], dtype=object)

    def draw_value(self, traits: frozenset[Trait], rows: int, columns: int) -> Value:
        if Trait.FUNCTION in traits:
            return self.draw_function()
        if rows == columns == 1 and not traits & {Trait.ORTHONORMAL, Trait.POSITIVE_DEFINITE, Trait.HERMITIAN}:
            return self.draw_scalar(traits)
        array = linalg.project_onto_traits(traits, self.draw_array(rows, columns, traits))
        if Trait.ORTHONORMAL in traits:
            return draw_orthonormal(self.random, rows, columns, traits)
        if Trait.POSITIVE_DEFINITE in traits:
            return array @ array + linalg.identity(rows) * (self.scale * self.scale / 10 or 1)
        return array * np.triu(np.ones(array.shape, dtype=object)) if Trait.TRIANGULAR in traits else array

    def draw_function(self) -> Value:
        """Return a generic rational function of the entries of its arguments."""
        weights = [self.draw_scalar(frozenset()) for _ in range(12)]

        def function(*arguments: Value) -> Scalar:
            entries = [entry for argument in arguments for entry in linalg.as_2d_array(argument).flat]
            t = sum((k + 1 + weights[0] * k * k) * entry for k, entry in enumerate(entries))
            numerator = sum(weight * linalg.multiply_values([t] * k) for k, weight in enumerate(weights[1:7]))
            # Without this term, the gradient would have the same direction everywhere.
            coupling = sum((k + 1) * entries[k - 1] * entry * entry for k, entry in enumerate(entries))
            return numerator * linalg.inverse(1 + t * t) + weights[7] * coupling

        return function


def draw_orthonormal(random: Random, rows: int, columns: int, traits: frozenset[Trait]) -> Value:
    """Return columns of a product of Householder reflections, which is rational.

    Raises Undefined if the matrix is wide, or the result does not have the other `traits`.
    """
    if rows < columns:
        raise Undefined
    basis = linalg.identity(rows)[:, :columns]
    for _ in range(columns + random.randint(0, 1)):
        v = _Generator(random, fmpq(0), False).draw_array(rows, 1, traits)
        row = linalg.as_2d_array(linalg.adjoint(v))
        basis = basis - 2 * v @ (row @ basis) * linalg.inverse(row @ v)
    if traits & {Trait.SYMMETRIC, Trait.HERMITIAN}:  # its eigenvalues are ±1
        signs = np.array([random.choice([1, -1]) for _ in range(columns)], dtype=object)
        basis = (basis * signs) @ linalg.as_2d_array(linalg.adjoint(basis))
    if not linalg.has_traits(traits - {Trait.ORTHONORMAL}, basis):
        raise Undefined
    return basis
