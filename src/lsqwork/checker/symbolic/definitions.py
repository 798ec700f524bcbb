"""The definitions in force in a section, and the substitution of their formulas."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from lsqwork.checker.symbolic.objective import list_variables
from lsqwork.errors import LimitError
from lsqwork.terms import (
    Apply,
    Derivative,
    Relation,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_defined_symbol,
    get_free_symbols,
    unfold_definitions,
)

MAX_UNFOLDED_NODES = 5_000  # definitions that use each other can double a term at each level


class DefinitionTable:
    """The latest definition of each name."""

    def __init__(self) -> None:
        self.definitions: dict[Term, Relation] = {}

    def __contains__(self, symbol: object) -> bool:
        return symbol in self.definitions

    def __iter__(self) -> Iterator[Relation]:
        return iter(self.definitions.values())

    def define(self, definition: Relation) -> None:
        self.definitions.pop(name := get_defined_symbol(definition), None)
        self.definitions[name] = definition


def unfold_fully(term: Term, definitions: Iterable[Relation]) -> Term:
    """Write out every defined name. A definition may use names that are defined after it."""
    return _unfold_cached(term, tuple(definitions))


@lru_cache(2048)
def _unfold_cached(term: Term, definitions: tuple[Relation, ...]) -> Term:
    for _ in definitions:
        previous = term
        for definition in reversed(definitions):
            if depends_on(term, [get_defined_symbol(definition)]) and _matches_calls(definition, term):
                term = unfold_definitions(term, [definition])
                if term.node_count > MAX_UNFOLDED_NODES:
                    raise LimitError("maths.too-much-work")
        if term == previous:
            break
    return term


def _matches_calls(definition: Relation, term: Term) -> bool:
    """Whether `definition` has as many arguments as each call of its name in `term`."""
    name, count = get_defined_symbol(definition), len(definition.left.children) * isinstance(definition.left, Apply)
    return all(len(part.children) == count for part in term.walk() if isinstance(part, Apply) and part.function == name)


def find_derivatives(term: Term) -> list[Derivative]:
    return [part for part in term.walk() if isinstance(part, Derivative)]


def list_derivative_variables(term: Term) -> list[Symbol]:
    return [symbol for derivative in find_derivatives(term) for symbol in list_variables(derivative.variable)]


def find_undefined_function(relation: Relation) -> Symbol | None:
    """A name with no formula whose derivative is taken, or a function that stands without arguments."""
    operands = (child for part in relation.walk() for child in part.children[isinstance(part, Apply) :])
    bodies = (d.body for d in find_derivatives(relation) if d.body != d.variable)
    differentiated = (get_free_symbols(body)[0] for body in bodies if isinstance(body, Symbol | Apply))
    return next(differentiated, None) or next(
        (s for s in operands if isinstance(s, Symbol) and Trait.FUNCTION in s.traits), None
    )
