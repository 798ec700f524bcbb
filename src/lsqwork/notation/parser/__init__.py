"""A recursive-descent parser: `core` handles precedence and calls the prefix parsers that are registered here."""

from collections.abc import Container
from functools import lru_cache

from lsqwork.notation.namespace import Namespace
from lsqwork.notation.parser import brackets, operators, primaries, probability
from lsqwork.notation.parser.core import Parser, PrefixParser, is_interval, make_interval
from lsqwork.notation.token_stream import CLOSING_BRACKETS
from lsqwork.terms import Symbol, Term, Trait, map_symbols

__all__ = ["Parser", "create_parser", "is_interval", "make_interval", "parse_cached", "parse_statement"]

_PREFIX_PARSERS: frozendict[str, PrefixParser] = frozendict(
    {
        **dict.fromkeys(CLOSING_BRACKETS, brackets.parse_bracket),
        **dict.fromkeys("‖|", brackets.parse_bars),
        **dict.fromkeys(("const", "dots"), primaries.parse_special),
        "number": primaries.parse_number,
        "ones": primaries.parse_filled,
        "over": primaries.parse_accent,
        "function": primaries.parse_call,
        "ᵗ": primaries.parse_left_transpose,
        "brace": primaries.parse_underbrace,
        **dict.fromkeys("Σ∏", operators.parse_reduction),
        "∇": operators.parse_gradient,
        "∂": operators.parse_derivative,
        # These tokens can also start a derivative: `(d/da) f`, `dD/da`, `\frac{d}{da}`.
        "(": lambda parser: operators.parse_derivative(parser) or brackets.parse_bracket(parser),
        "word": lambda parser: operators.parse_derivative(parser) or primaries.parse_word(parser),
        "frac": lambda parser: operators.parse_derivative(parser) or primaries.parse_fraction(parser),
    }
)


def create_parser(text: str, scope: Namespace, alternatives: Container[int] = ()) -> Parser:
    """Return a parser for `text` that takes the less common interpretation at the ambiguities in `alternatives`."""
    return Parser(text, scope, _PREFIX_PARSERS, alternatives)


@lru_cache(2048)
def parse_cached(text: str, scope: Namespace) -> tuple[Term, int]:
    """Return the term for `text` and its number of ambiguous constructs."""
    parser = create_parser(text, scope)
    return parse_statement(parser), parser.ambiguity_count


def parse_statement(parser: Parser) -> Term:
    """Parse an expression, relations or a distribution.

    A letter that is an index anywhere in the statement is one everywhere, like the j of Σ wⱼ xʲ.
    """
    term = parser.parse_relations()
    if parser.accept("∼"):
        term = probability.parse_distribution(parser, term)
    if not parser.lookahead_is("end"):
        raise parser.make_unexpected_error()
    indices = {Symbol(s.name): s for s in term.find_all(Symbol) if Trait.INDEX in s.traits}
    return map_symbols(term, lambda symbol: indices.get(symbol, symbol)) if indices else term
