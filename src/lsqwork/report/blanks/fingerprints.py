"""Identifies equivalent formulas by their value on one seeded sample."""

from collections.abc import Hashable
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from lsqwork.errors import LsqworkError
from lsqwork.numeric import Undefined, evaluate
from lsqwork.numeric.sampling import Sampler
from lsqwork.report.symbols import replace_function
from lsqwork.terms import (
    Symbol,
    Term,
    Trait,
    get_free_indices,
    get_free_symbols,
    get_shape,
    get_size_symbols,
    map_symbols,
)

POSITIVE_SEED = 3  # its sample is positive, so that roots and logarithms are defined
MAX_CONSTANT_DENOMINATOR = 12
ROW_COUNT, COLUMN_COUNT = 4, 3  # a square matrix would make every projection the identity


def compute_fingerprint(term: Term, column_sizes: frozenset[str]) -> Hashable | None:
    """Return a value that equivalent formulas share, a Fraction if `term` is a real scalar, or None if it has none."""
    term = map_symbols(term, lambda symbol: Symbol(symbol.name, symbol.shape, symbol.traits))  # without typefaces
    term = replace_function(term, "ln", "log")
    if any(isinstance(part, Symbol) and Trait.FUNCTION in part.traits for part in term.walk()):
        return None
    try:
        get_shape(term)
        sampler = Sampler([term])
        sizes = {name: COLUMN_COUNT if name in column_sizes else ROW_COUNT for name in sampler.size_names}
        if not (sample := sampler.draw(POSITIVE_SEED, sizes)):
            return None
        indices = {symbol.name: fmpq(1) for symbol in get_free_indices(term)}
        value = evaluate(term, {**sample.values, **indices})
    except LsqworkError, Undefined:
        return None
    return tuple(map(_convert_scalar, value.flat)) if isinstance(value, np.ndarray) else _convert_scalar(value)


def is_generic(fingerprint: Hashable | None) -> bool:
    """Whether `fingerprint` depends on the sample, unlike that of any formula that is identically 0 or I."""
    entries = fingerprint if isinstance(fingerprint, tuple) else (fingerprint,)
    return any(isinstance(entry, Fraction) and entry.denominator > MAX_CONSTANT_DENOMINATOR for entry in entries)


def find_column_sizes(terms: list[Term]) -> frozenset[str]:
    """Return the names of the sizes that count the columns of a rectangular matrix."""
    shapes = (symbol.shape for term in terms for symbol in get_free_symbols(term))
    return frozenset(size.name for rows, columns in shapes if rows != columns for size in get_size_symbols(columns))


def _convert_scalar(value: object) -> Hashable:
    if isinstance(value, arb) and value.is_finite() and abs(value) < 1e300:
        return Fraction(f"{float(value):.12g}")
    return Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else repr(value)
