"""The inputs of a term: the symbols, sizes and differentials that need a value before it can be evaluated."""

from collections.abc import Sequence

from lsqwork.numeric.linalg import Values
from lsqwork.numeric.scalars import Undefined
from lsqwork.terms import (
    Array,
    Call,
    Covariance,
    Differential,
    Dimension,
    Distribution,
    Div,
    Filled,
    Identity,
    Inverse,
    Moment,
    Mul,
    NormalDensity,
    Symbol,
    Term,
    Trait,
    UnknownDimension,
    WeightedNorm,
    get_bound_indices,
    get_size_symbols,
    is_scalar,
    make_dimension,
    memoize,
    split_scalar_factors,
)


def get_differential_name(name: str) -> str:
    return f"d {name}"


def get_index_range(size: Dimension, values: Values) -> range:
    """Return the indices along `size`. Raises Undefined if it is symbolic and `values` omits it."""
    if isinstance(size, int):
        return range(1, size + 1)
    if isinstance(size, UnknownDimension):
        size = make_dimension(str(size))
    if any(name not in values for name in size.names):
        raise Undefined
    return range(size.first_index, size.first_index + sum(int(values[name]) for name in size.names) + size.offset)


@memoize
def find_input_names(term: Term) -> frozenset[str]:
    """Return the names that the value of `term` depends on, including implicit sizes and differentials."""
    implicit: frozenset[str] = frozenset()
    bound: Sequence[Symbol] = get_bound_indices(term)
    match term:
        case Symbol(name):
            return frozenset([name])
        case Identity(size):
            return frozenset(symbol.name for symbol in get_size_symbols(size))
        case Array(shape=(rows, columns)) | Filled(shape=(rows, columns)):
            implicit = find_input_names(Identity(rows)) | find_input_names(Identity(columns))
        case Differential(_, Symbol(name)):
            implicit = frozenset([get_differential_name(name)])
        case Moment(distributions=distributions) | Covariance(distributions=distributions):
            bound = [d.variable for d in distributions if isinstance(d.variable, Symbol)]
    return implicit.union(*map(find_input_names, term.children)) - {symbol.name for symbol in bound}


@memoize
def find_inputs(term: Term) -> tuple[Term, ...]:
    """Return the symbols, the implicit sizes (as identities) and the differentials in `term`."""
    match term:
        case Symbol(traits=traits):
            return () if Trait.INDEX in traits else (term,)
        case Identity():
            return (term,)
    sizes = [Identity(size) for size in term.shape] if isinstance(term, Array | Filled) else []
    differentials = [Differential(term.variable, term.variable)] if isinstance(term, Differential) else []
    return tuple(dict.fromkeys([*(leaf for c in term.children for leaf in find_inputs(c)), *sizes, *differentials]))


@memoize
def find_definite_symbols(term: Term) -> frozenset[Symbol]:
    """Return the symbols that `term` uses as a covariance or a weight, with the traits that this implies added."""
    symbols = frozenset(*find_definite_symbols(child) for child in term.children)
    match term:
        case Distribution(covariance=matrix) | NormalDensity(covariance=matrix) | WeightedNorm(weight=matrix):
            return symbols.union(_make_definite(matrix))
    return symbols


def _make_definite(matrix: Term) -> list[Symbol]:
    match matrix:
        case Symbol(traits=traits) if not is_scalar(matrix) and Trait.POSITIVE_DEFINITE not in traits:
            symmetry = Trait.HERMITIAN if Trait.COMPLEX in traits else Trait.SYMMETRIC
            return [matrix.replace(traits=traits | {Trait.POSITIVE_DEFINITE, symmetry})]
        case Call("diag", Symbol(traits=traits) as vector) if Trait.POSITIVE not in traits:
            return [vector.replace(traits=traits | {Trait.POSITIVE})]
        case Inverse(body) | Div(body):
            return _make_definite(body)
        case Mul(factors) if len(chain := split_scalar_factors(factors)[1]) == 1:
            return _make_definite(chain[0])
    return []
