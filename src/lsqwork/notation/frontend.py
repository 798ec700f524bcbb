"""The entry points of the parser: text to a term, with optional shape inference and checking."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from lsqwork.errors import InputError
from lsqwork.notation.parser import create_parser, parse_cached, parse_statement
from lsqwork.notation.scope import Scope
from lsqwork.notation.scope_inference import infer_scope
from lsqwork.notation.shape_errors import explain_shape_error
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.terms import ShapeError, Symbol, Term, Trait

MAX_AMBIGUITIES = 6  # per line, for which the alternative interpretation is tried individually


class ParseResult(Struct, frozen=True):
    term: Term
    scope: Scope  # includes the inferred names
    inferred_symbols: tuple[Symbol, ...]  # the inferred names


@lru_cache(2048)
def parse(text: str, scope: Scope | None = None) -> Term:
    """Parse `text` without inference or shape checking: undeclared names are scalars. Raises InputError."""
    term, _ = parse_cached(text, scope or Scope())
    with suppress(ShapeError):
        return resolve_identity_sizes(term)
    return term


@lru_cache(2048)
def parse_interpretations(text: str, scope: Scope) -> tuple[Term, ...]:
    """Return the default interpretation of `text`, then its alternatives: at all ambiguities, and at each alone."""
    term, ambiguity_count = parse_cached(text, scope)
    interpretations, ambiguities = [term], range(ambiguity_count)
    singletons = [[k] for k in ambiguities[:MAX_AMBIGUITIES]] if ambiguity_count > 1 else []
    for alternatives in [ambiguities, *singletons] if ambiguities else ():
        with suppress(InputError):
            interpretations.append(parse_statement(create_parser(text, scope, alternatives)))
    return tuple(dict.fromkeys(interpretations))


def parse_with_inference(text: str, scope: Scope | None = None, unknowns: Collection[str] = ()) -> ParseResult:
    """Parse `text`, infer its undeclared names and check its shapes.

    `unknowns` are the names of variables, as opposed to data. Raises InputError for invalid syntax, and ShapeError,
    with the span of the subterm, for incompatible shapes.
    """
    scope = scope or Scope()
    inferred_scope = infer_scope([text], scope, unknowns)
    new_symbols = [s for name, s in inferred_scope.names.items() if name not in scope.names and isinstance(s, Symbol)]
    assumed = tuple(s for s in new_symbols if Trait.SIZE not in s.traits)
    try:
        term = resolve_identity_sizes(parse_cached(text, inferred_scope)[0])
    except ShapeError as error:
        parse_statement(parser := create_parser(text, inferred_scope))
        raise explain_shape_error(error, text, scope, assumed).with_location(parser.get_span(error.term)) from None
    return ParseResult(term, inferred_scope, assumed)
