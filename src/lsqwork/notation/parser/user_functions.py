"""Parsing of calls to the user's own functions: `f(x, w)`, `h_θ(x)`, `φ_j(x)` and `E'(k)`."""

from lsqwork.notation.function_names import is_acronym
from lsqwork.notation.parser import brackets
from lsqwork.notation.parser.core import Parser
from lsqwork.notation.token_tables import FUNCTIONS, GREEK
from lsqwork.terms import Apply, Derivative, Element, Symbol, Term, Trait, join_name, split_name

FUNCTION_LETTERS = ("f", "g", "h", "phi", "psi")
_NAME_KINDS = {"word", "number", "over", "accent", "_", "^", "{", ",", ";", ")"}


def parse_user_call(parser: Parser, name: Term) -> Term | None:
    """Parse the arguments after `name` if it is a function, declared or evident from them; otherwise return None."""
    has_primes = parser.lookahead_is("'", "(") or parser.lookahead_is("'", "'", "(")
    symbol, indices = (name.base, name.indices) if isinstance(name, Element) else (name, ())
    has_bare_argument = parser.lookahead_is("word")
    if isinstance(name, Symbol) and Trait.FUNCTION in name.traits and name.name in FUNCTIONS and has_bare_argument:
        return Apply(name, (parser.parse_adjacent_factors(),))  # like the built-in function that it shadows
    if not isinstance(symbol, Symbol) or not (has_primes or parser.lookahead_is("(")):
        return None
    base, accent, subscript = split_name(symbol.name)
    is_family_member = subscript.isdigit() and f"{base}_" in parser.scope.names and not has_primes  # φ₁, given φⱼ
    if Trait.FUNCTION in symbol.traits and not indices and not is_family_member:
        return _parse_primes(parser, symbol) if has_primes else Apply(symbol, tuple(brackets.parse_arguments(parser)))
    if has_primes or not (Trait.FUNCTION in symbol.traits or (parser.is_undeclared(symbol) and not symbol.traits)):
        return None
    if symbol.name in ("p", "P") and parser.get_level_kinds().count("|") == 1:
        raise parser.make_error("conditional-density")
    parameters = indices or (
        (parser.resolve_index(subscript),) if is_family_member else _get_parameters(parser, subscript)
    )
    family = join_name(base, accent, subscript if indices else "") + "_" * len(parameters)
    is_declared = any(Trait.FUNCTION in parser.get_traits(key) for key in (family.rstrip("_"), family))
    if not (is_declared or _is_evident_call(parser, base)):
        return None
    function = Symbol(family if parameters else symbol.name, traits=frozenset({Trait.FUNCTION}))
    return Apply(function, (*parameters, *brackets.parse_arguments(parser)))


def _get_parameters(parser: Parser, subscript: str) -> tuple[Term, ...]:
    """Return the θ of h_θ, or the w and b of f_{w,b}."""
    is_short = subscript.isalpha() and len(subscript) <= 2
    names = [subscript] if subscript in GREEK else list(subscript) if is_short else []
    return tuple(parser.scope.names.get(name, Symbol(name)) for name in names)


def _is_evident_call(parser: Parser, base: str) -> bool:
    """Whether the bracket after the undeclared `base` holds only names, which as a factor would need no bracket."""
    kinds = parser.get_level_kinds()
    has_only_names = set(kinds) <= _NAME_KINDS
    if not (parser.has_argument_list() and has_only_names and {"word", "over", "{"} & set(kinds)):
        return False
    is_defined = parser.position == 1 and parser.peek(parser.find_closer() + 1).kind == "="  # L(u) = …
    is_unlike_product = is_defined or "," in kinds or ";" in kinds
    return base in FUNCTION_LETTERS or is_acronym(base) or (is_unlike_product and (base == "y" or base.isupper()))


def _parse_primes(parser: Parser, function: Symbol) -> Term:
    """Parse `E'(k)` or `E''(k)` as a derivative with respect to k."""
    order = parser.accept("'") + parser.accept("'")
    first, arguments = parser.peek(), brackets.parse_arguments(parser)
    if len(arguments) > 1 or not isinstance(arguments[0], Symbol):
        raise parser.make_error("variable", first)
    derivative = Derivative(Apply(function, tuple(arguments)), arguments[0])
    return Derivative(derivative, arguments[0]) if order == 2 else derivative
