"""Parsing and declaration of the left side of a definition."""

import re

from lsqwork.errors import DerivationError
from lsqwork.notation import Scope, canonicalize_name, parse
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    ZERO,
    Call,
    Shape,
    Symbol,
    Term,
    Trait,
    find_index_dimension,
    get_defined_symbol,
    get_free_indices,
    get_free_symbols,
    get_shape,
    is_complex,
    make_equation,
)
from lsqwork.verification import Context, verify

SINGLE_NAME_PATTERN = re.compile(r"(?!.*_[ijk]+$)\w+")  # RSS and s_xy, which would parse as products


def parse_defined_name(text: str, scope: Scope) -> Term:
    """Parse the left side of a definition, such as `J`, `e_i`, `s_x^2` or `A^+`."""
    if SINGLE_NAME_PATTERN.fullmatch(text):
        name = canonicalize_name(text)
        return scope.names.get(name, Symbol(name))
    return parse(text, scope)


def declare_defined_symbol(name: Term, value: Term, context: Context, shape: Shape | None = None) -> Symbol:
    """Return the symbol in `name` with the shape of `value`. It is complex or symmetric only if `value` is."""

    def is_equal(left: Term, right: Term) -> bool:
        return verify(make_equation(left, right), context, prove=False).holds

    head = get_defined_symbol(make_equation(name, value))
    if unbound_indices := set(get_free_indices(value)) - set(get_free_indices(name)):
        raise DerivationError("derivation.error.free-index", index=unbound_indices.pop().name)
    if isinstance(name, Call):  # defining A⁺ does not redeclare A
        return head
    sizes = [find_index_dimension(value, index) or DEFAULT_DIMENSION for index in get_free_indices(name)]
    if sizes and not shape:
        shape = Shape(sizes[0], sizes[1] if sizes[1:] else 1)
    traits = set()
    if is_complex(value) and not is_equal(Call("Im", value), ZERO):
        traits.add(Trait.COMPLEX)
    if any(Trait.RANDOM in symbol.traits for symbol in get_free_symbols(value)):
        traits.add(Trait.RANDOM)
    if Trait.SYMMETRIC in head.traits and is_equal(value, value.T):
        traits.add(Trait.SYMMETRIC)
    return Symbol(head.name, shape or get_shape(value), frozenset(traits))
