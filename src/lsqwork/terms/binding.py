"""Symbol names, free and bound symbols, and capture-avoiding substitution."""

from collections.abc import Callable, Collection, Iterable, Mapping
from copy import replace
from itertools import chain, count
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from lsqwork.i18n import Message
from lsqwork.terms.dimensions import SymbolicDimension
from lsqwork.terms.nodes import (
    IMAGINARY,
    Adjoint,
    Array,
    Call,
    Filled,
    Identity,
    Mean,
    Norm,
    Product,
    Sum,
    Symbol,
    Term,
    memoize,
)
from lsqwork.terms.shapes import get_shape, get_size_symbols, make_index_symbol
from lsqwork.terms.traits import Trait

ACCENTS = ("hat", "bar", "tilde", "star")


def split_name(name: str) -> tuple[str, str, str]:
    """Return the base, accent and subscript of `name`: `beta_hat_1` gives `beta`, `hat` and `1`."""
    if name.startswith("`"):
        return name, "", ""
    base, *rest = name.split("_")
    accent = rest.pop(0) if rest and rest[0] in ACCENTS else ""
    return base, accent, "_".join(rest)


def join_name(base: str, accent: str = "", subscript: str = "") -> str:
    return "_".join(filter(None, (base, accent, subscript)))


def add_accent(symbol: Symbol, accent: str) -> Symbol:
    base, _, subscript = split_name(symbol.name)
    return symbol.replace(name=join_name(base, accent, subscript))


def get_bound_indices(term: Term) -> tuple[Symbol, ...]:
    """Return the indices that the root of `term` binds."""
    if isinstance(term, Sum | Product | Mean):
        return (term.index,)
    return term.indices if isinstance(term, Array) else ()


@memoize
def _collect_free_symbols(term: Term) -> dict[Symbol, None]:
    match term:
        case Symbol():
            return {term: None}
        case Identity() | Filled():
            dimensions = (d for d in get_shape(term) if isinstance(d, SymbolicDimension))
            return dict.fromkeys(*get_size_symbols(dimension) for dimension in dimensions)
    bound = get_bound_indices(term)
    return {s: None for child in term.children for s in _collect_free_symbols(child) if s not in bound}


def get_free_symbols(*terms: Term) -> list[Symbol]:
    """Return the distinct free symbols of `terms`, from left to right."""
    return list({**_collect_free_symbols(term) for term in terms})


def get_free_variables(*terms: Term) -> list[Symbol]:
    """Return the free symbols of `terms` other than sizes and indices."""
    return [symbol for symbol in get_free_symbols(*terms) if not symbol.is_integer]


def get_free_indices(term: Term) -> list[Symbol]:
    return [symbol for symbol in _collect_free_symbols(term) if Trait.INDEX in symbol.traits]


def depends_on(term: Term, symbols: Collection[Term]) -> bool:
    """Whether any of `symbols` is free in `term`."""
    return any(map(_collect_free_symbols(term).__contains__, symbols))


@memoize
def is_complex(term: Term) -> bool:
    """Whether `term` may have an imaginary part, judged syntactically."""
    match term:
        case Symbol(traits=traits):
            return Trait.COMPLEX in traits
        case Norm() | Call("Re" | "Im" | "abs" | "rank"):
            return False
    return term == IMAGINARY or any(map(is_complex, term.children))


def make_adjoint(term: Term) -> Term:
    """Return `term`†, which is written as a transpose unless `term` is complex."""
    return Adjoint(term) if is_complex(term) else term.T


def make_fresh_name(candidates: Iterable[str], used_names: Collection[str]) -> str:
    """Return the first of `candidates` that is not in `used_names`, or else the first with a numeric subscript."""
    candidates = list(candidates)
    numbered = (f"{candidates[0]}_{k}" for k in count(1))
    return next(name for name in chain(candidates, numbered) if name not in used_names)


def make_fresh_index(*terms: Term) -> Symbol:
    """Return an index whose name occurs in none of `terms`."""
    used_names = {symbol.name for term in terms for symbol in term.find_all(Symbol)}
    return make_index_symbol(make_fresh_name("ijklrs", used_names))


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replace the keys of `values` in `term` simultaneously. Bound indices are renamed to avoid capture."""
    if term in values:
        return values[term]
    for index in get_bound_indices(term):
        values = {old: new for old, new in values.items() if not depends_on(old, [index])}
        if any(depends_on(new, [index]) for new in values.values()):
            values = {**values, index: make_fresh_index(term, *values.values())}
    return term.map(lambda child: substitute(child, values))


def map_symbols[T](root: T, function: Callable[[Symbol], Term]) -> T:
    """Apply `function` to every symbol in `root`: a term, or a structure of terms."""

    def map_term(term: Term) -> Term:
        return function(term) if isinstance(term, Symbol) else term.map(map_term)

    return map_terms(root, map_term)


def map_terms[T](root: T, function: Callable[[Term], Term]) -> T:
    """Apply `function` to each entire term in `root`: a term, or a message, struct, tuple or list of terms."""

    def visit(value: Any) -> Any:
        if isinstance(value, Term):
            return function(value)
        if isinstance(value, Message):
            return Message(value.key, **{name: visit(item) for name, item in value.values.items()})
        if isinstance(value, Struct):
            return replace(value, **{name: visit(item) for name, item in asdict(value).items()})
        return type(value)(map(visit, value)) if type(value) in (tuple, list) else value

    return visit(root)
