"""Matrix input for `solve`."""

import os
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from lsqwork.errors import InputError
from lsqwork.fitting.options import parse_number, to_halfwidth
from lsqwork.notation import parse
from lsqwork.numeric import Complex, Undefined, Value, evaluate
from lsqwork.numeric.conversions import from_fraction
from lsqwork.numeric.linalg import as_2d_array
from lsqwork.tables import ReadOptions, read_matrix_file
from lsqwork.tables.rational_column import ComplexEntry
from lsqwork.terms import get_free_symbols, get_shape


def read_matrix(source: Any, read_options: ReadOptions) -> Value:
    """Convert text, a path, nested lists, an array or a SymPy matrix to a 2-D array. Raises InputError."""
    if isinstance(source, str) and (re.match(r"\s*(\[|\\)", to_halfwidth(source)) and not os.path.isfile(source)):
        return as_2d_array(_evaluate_constant(source))
    if isinstance(source, str | os.PathLike):
        source = read_matrix_file(source, read_options)
    if hasattr(source, "__array__"):  # keep NumPy scalars, because a float32 has its own shortest decimal
        source = source.tolist() if hasattr(source, "free_symbols") else np.asarray(source)
    rows = source if isinstance(source, Iterable) else [] if source is None else [source]
    cells = [list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [row] for row in rows]
    if len({len(row) for row in cells}) != 1 or not cells[0]:
        raise InputError("fitting.ragged")
    return np.array([list(map(_convert_entry, row)) for row in cells], dtype=object)


def _convert_entry(value: Any) -> Value:
    if isinstance(value, complex | np.complexfloating | ComplexEntry):
        return Complex(_convert_entry(value.real), _convert_entry(value.imag))
    if isinstance(value, Fraction) and (entry := from_fraction(value)).height_bits() < 64:  # within every limit
        return entry
    if hasattr(value, "free_symbols"):  # from SymPy
        return _evaluate_constant(str(value).replace("I", "i"))
    return from_fraction(parse_number(value, "solve"))


def _evaluate_constant(text: str) -> Value:
    term = parse(text)
    if free_symbols := get_free_symbols(term):
        raise InputError("fitting.letters", name=free_symbols[0].name)
    get_shape(term)
    try:
        return evaluate(term, {})
    except Undefined:
        raise InputError("fitting.no-value", text=text) from None
