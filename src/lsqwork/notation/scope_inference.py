"""Inference of undeclared names: sequences, functions and sizes from their use, then the shapes of the rest."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec.structs import replace

from lsqwork.notation.namespace import Namespace
from lsqwork.notation.parser import parse_cached
from lsqwork.notation.shape_inference import find_undeclared_symbols, infer_shapes
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    SCALAR,
    ZERO,
    Apply,
    Array,
    Block,
    Call,
    Dimension,
    Distribution,
    Div,
    Element,
    Filled,
    Hadamard,
    Identity,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    NormalDensity,
    Number,
    Pow,
    Product,
    Relation,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    depends_on,
    get_factors,
    get_free_symbols,
    get_relations,
    join_name,
    make_dimension,
    make_size_symbol,
    split_name,
    substitute,
)

DATA_NAME = re.compile("[xyztuvweXY]|x_[0-9]|y_hat")  # sequences if under a sum that has no index
DEFAULT_WIDTH = make_dimension("p")  # of an indexed matrix


def infer_scope[S: Namespace](texts: Sequence[str], scope: S, unknowns: Collection[str] = ()) -> S:
    """Return `scope` extended with every undeclared name in `texts`, with shapes that suit all of them."""
    scope = replace(scope, variables=frozenset(unknowns))
    terms = [parse_cached(text, scope)[0] for text in texts]
    for infer in (_infer_sequences, _infer_functions, _infer_sizes):
        if symbols := infer(terms, scope):
            scope = scope.with_symbols(*symbols)
            terms = [parse_cached(text, scope)[0] for text in texts]
    needs_reparsing = [_depends_on_shapes(term, scope) for term in terms]

    def instantiate_term(position: int, assignment: Mapping[Term, Symbol]) -> Term:
        if not needs_reparsing[position]:
            return substitute(terms[position], assignment)
        names = {**scope.names, **{symbol.name: symbol for symbol in assignment.values()}}
        return parse_cached(texts[position], replace(scope, names=names))[0]

    inferred = infer_shapes(terms, scope, instantiate_term)
    positive = set(_find_positive_names(terms))
    return scope.with_symbols(*(_make_positive(s) if s.name in positive else s for s in inferred))


def _depends_on_shapes(term: Term, scope: Namespace) -> bool:
    """Whether the syntax tree itself may change once the undeclared names of `term` have shapes."""
    for subterm in term.walk():
        match subterm:
            case Matrix() | Block() | Call("abs") | Hadamard() | NormalDensity() | Distribution() if (
                find_undeclared_symbols([subterm], scope)
            ):
                return True
    return False


def _find_positive_names(terms: Sequence[Term]) -> Iterator[str]:
    """Yield the V of each covariance V or σ²V, and of each weighted norm."""
    for subterm in (*term.walk() for term in terms):
        match subterm:
            case (
                Distribution(covariance=matrix)
                | NormalDensity(covariance=matrix)
                | WeightedNorm(weight=matrix)
                | Relation(Moment("Var", Symbol()), "=", matrix)
            ):
                factors = get_factors(matrix.body if isinstance(matrix, Inverse) else matrix)
                if all(isinstance(scale, Pow) for scale in factors[:-1]):
                    yield from (last.name for last in factors[-1:] if isinstance(last, Symbol))


def _make_positive(symbol: Symbol) -> Symbol:
    traits = {Trait.POSITIVE} if symbol.shape == SCALAR else {Trait.POSITIVE_DEFINITE, Trait.SYMMETRIC}
    return symbol.replace(traits=frozenset(traits))


def _infer_functions(terms: Sequence[Term], scope: Namespace) -> list[Symbol]:
    functions = {call.function for term in terms for call in term.find_all(Apply)} - {*scope.names.values()}
    return sorted((Symbol(f.name) if f.name in scope.variables else f for f in functions), key=lambda f: f.name)


def _infer_sizes(terms: Sequence[Term], scope: Namespace) -> list[Symbol]:
    sizes: list[Symbol] = []
    for subterm in (*term.walk() for term in terms):
        match subterm:
            case Sum(upper=bound) | Product(upper=bound) | Mean(count=bound):
                sizes += get_free_symbols(bound)
            case Identity() | Filled():
                sizes += get_free_symbols(subterm)
    return list(map(make_size_symbol, sorted({s.name for s in sizes if Trait.INDEX not in s.traits} - {*scope.names})))


def _divides_sum_by_m(term: Term) -> bool:
    """Whether `term` has an average such as (1/2m) Σ …, which makes m the number of rows."""
    products = (part for part in term.walk() if isinstance(part, Mul | Div))
    return any(
        any(isinstance(factor, Sum) for factor in part.children)
        and any(
            isinstance(f, Div) and "m" in {s.name for s in get_free_symbols(f.denominator)}
            for f in (part, *part.children)
        )
        for part in products
    )


def _infer_sequences(terms: Sequence[Term], scope: Namespace) -> list[Symbol]:
    """Return declarations for the undeclared names that are indexed, averaged or summed."""
    undeclared_symbols = [s for s in find_undeclared_symbols(terms, scope) if not s.traits]
    indexed = {part.base for term in terms for part in term.walk() if isinstance(part, Element)}
    names = {s.name for s in undeclared_symbols if s not in indexed}
    default_name = "n" if "n" in names else "N" if "N" in names else "m" if any(map(_divides_sum_by_m, terms)) else "n"
    default_length = scope.sequence_length or make_dimension(default_name)
    lengths: dict[Term, Dimension] = {}
    sequences: dict[str, Symbol] = {}
    subterms = [*term.walk() for term in terms]
    index_counts = {
        s.base.name: 2 for s in subterms if isinstance(s, Element) and isinstance(s.base, Symbol) and s.indices[1:]
    }
    equations = (first for term in terms for first in get_relations(term)[:1])
    literal_shapes = {e.left: Shape(len(e.right.rows), e.right.width) for e in equations if isinstance(e.right, Matrix)}

    def declare_array(name: str, *sizes: Dimension) -> None:
        if scope.resolve_name(name) is None and len(sizes) >= index_counts.get(name, 0):
            shape = literal_shapes.get(Symbol(name)) or Shape(sizes[0], sizes[1] if sizes[1:] else 1)
            sequences.setdefault(name, Symbol(name, shape, frozenset(() if sizes[1:] else {Trait.SEQUENCE})))

    for subterm in subterms:  # each index has one size, and rows and columns have distinct sizes
        match subterm:
            case Element(Symbol(name), (row, column)) if row != column and scope.resolve_name(name) is None:
                lengths.setdefault(column, DEFAULT_WIDTH)
            case Element(Symbol(name, shape), indices) if name in scope.names:
                lengths |= {k: size for k, size in zip(indices, shape) if size != 1 and isinstance(k, Symbol)}
    rows = set(_find_row_elements(subterms))
    for subterm in subterms:
        match subterm:
            case Element(Symbol(name), (index,)) if subterm in rows:
                declare_array(name, lengths.get(index) or default_length, DEFAULT_WIDTH)
            case Sum(body, index) | Product(body, index) | Mean(body, index) if not depends_on(body, [index]):
                for s in get_free_symbols(body):
                    if s in undeclared_symbols and DATA_NAME.fullmatch(s.name) and s.name not in scope.variables:
                        declare_array(s.name, default_length)
            case Sum(_, index, lower, Symbol(name) as size) | Product(_, index, lower, Symbol(name) as size) if (
                Trait.SIZE not in size.traits or name != "n"
            ):
                lengths[index] = make_dimension(name, first_index=0 if lower == ZERO else 1)
            case Array(_, indices, shape) if shape != (DEFAULT_DIMENSION, DEFAULT_DIMENSION):  # the default of [aᵢⱼ]ᵢⱼ
                lengths |= dict(zip(indices, shape))
            case Distribution(Symbol(name, shape)) if shape != SCALAR:
                declare_array(name, default_length)
            case Sum(_, index, _, Number(count)) | Product(_, index, _, Number(count)):
                lengths[index] = max(2, int(count))
            case Element(Symbol(name), indices):
                defaults = zip(indices, [default_length, DEFAULT_WIDTH])
                declare_array(name, *(lengths.get(index) or default for index, default in defaults))
            case Symbol(name) if subterm in undeclared_symbols and split_name(name)[1] == "bar":
                declare_array(join_name(split_name(name)[0], "", split_name(name)[2]), default_length)
    return list(sequences.values())


def _find_row_elements(subterms: list[Term]) -> Iterator[Term]:
    """Yield the xᵢ of wᵀxᵢ or xᵢᵀw, which is a row of a matrix."""
    for subterm in subterms:
        if isinstance(subterm, Transpose):
            yield subterm.body
        for before, factor in pairwise(get_factors(subterm)):
            if isinstance(before, Transpose):
                yield factor
