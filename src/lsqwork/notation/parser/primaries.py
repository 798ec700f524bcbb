"""Parsing of numbers, names, fractions and function calls."""

import re
from copy import replace
from fractions import Fraction

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.notation.lexer import Token
from lsqwork.notation.namespace import parse_dimension
from lsqwork.notation.parser import brackets, probability
from lsqwork.notation.parser.core import Parser
from lsqwork.notation.parser.matrices import build_matrix
from lsqwork.notation.parser.user_functions import parse_user_call
from lsqwork.terms import (
    IMAGINARY,
    ONE,
    PI,
    SCALAR,
    ZERO,
    Call,
    Derivative,
    Differential,
    Dimension,
    Div,
    Filled,
    Identity,
    Inverse,
    Norm,
    Number,
    Pow,
    Shape,
    Special,
    Symbol,
    Term,
    Transpose,
    UnknownDimension,
    make_number,
)

_SIZE_SEPARATOR = re.compile(r"[*,]|(?<=\w)x(?=\w)|(?<=^[a-zA-Z])(?=[a-zA-Z]$)")  # n×p, n,p, nxp or np


def parse_filled(parser: Parser) -> Term:
    """Parse `1_n`, `0_{n×p}`, or a bold 1, whose length follows from its context."""
    token = parser.consume()
    sizes = _parse_sizes(parser) if parser.lookahead_is("_") else [UnknownDimension(str(token.start))]
    shape = Shape(sizes[0], sizes[1] if sizes[1:] else 1)
    return make_number(int(token.text)) if shape == SCALAR else Filled(1 if token.text == "1" else 0, shape)


def _parse_sizes(parser: Parser) -> list[Dimension]:
    """Parse a subscript of one or two sizes, such as `_n`, `_{m+n}` or `_{n×p}`."""
    first = parser.consume()
    is_braced = parser.peek().kind in "{("
    tokens = [parser.consume() for _ in range(parser.find_closer() + 1 if is_braced else 1)]
    if is_braced and tokens[-1].kind not in "})":
        raise parser.make_error("expected", sign="}")
    text = "".join(token.kind if token.kind in "*-_" else token.text for token in tokens if token.kind not in "{()}")
    try:
        return [parse_dimension(size) for size in _SIZE_SEPARATOR.split(text, maxsplit=1)]
    except InputError as error:
        raise error.with_location(parser.get_span_from(first)) from None


def _has_size_subscript(parser: Parser) -> bool:
    """Whether an undeclared I has a subscript such as `_{m+n}`, `_{p_1}` or `_{n×n}`."""
    kinds = parser.get_level_kinds(2) if parser.lookahead_is("_", "{") else []
    return "I" not in parser.scope.names and any(kind in ("+", "-", "*", "_", "to") for kind in kinds)


def _parse_identity(parser: Parser, first: Token) -> Identity:
    sizes = _parse_sizes(parser)
    if sizes[0] != sizes[-1]:
        raise parser.make_error("shape.square", first, shape=Shape(*sizes))
    return Identity(sizes[0])


def parse_number(parser: Parser) -> Term:
    if parser.has_filled_array():
        return parse_filled(parser)
    token = parser.consume()
    text = token.text.rstrip(".")
    if len(text) > limits.DIGITS or abs(int(text.lower().partition("e")[2] or 0)) > limits.EXPONENT:
        error = LimitError("maths.number", digits=limits.DIGITS, exponent=limits.EXPONENT)
        raise error.with_location(parser.get_span_from(token))
    term = Number(Fraction(text), "" if text.isdigit() else text)
    if parser.is_adjacent("word") and parser.peek().text == "j" and _is_imaginary(parser, "j"):
        parser.consume()
        return term * IMAGINARY
    return term


def _is_imaginary(parser: Parser, name: str) -> bool:
    return not (name in parser.scope.names or parser.sum_indices or any(token.kind == "_" for token in parser.tokens))


def parse_word(parser: Parser) -> Term:
    first = parser.consume()
    if first.text not in parser.scope.names:
        if first.text == "d" and parser.scope.differential_variable and parser.has_next_factor():
            return Differential(parser.parse_primary(), parser.scope.differential_variable)
        is_call = parser.is_adjacent("(") and parser.lookahead_is("(", "word", ")")
        if first.text == "t" and is_call and parser.peek(1).text.isupper():
            return Transpose(parser.parse_primary())  # R's t(X)
    if probability.is_moment_letter(parser, first):
        return probability.parse_moment(parser, first)
    if first.text == "N" and (density := probability.parse_density(parser)):
        return density
    if first.text == "I" and _has_size_subscript(parser):
        return _parse_identity(parser, first)
    return _resolve_symbol(parser, parser.parse_name(first.text), first)


def _resolve_symbol(parser: Parser, term: Term, first: Token) -> Term:
    """Apply a function symbol to its arguments, or give an undeclared `I`, `E`, `i` or `pi` its default meaning."""
    if call := parse_user_call(parser, term):
        return call
    if not isinstance(term, Symbol) or term.name in parser.scope.names or term.traits:
        return term
    if term.name == "I" or (term.name == "E" and first.start and _is_identity_context(parser)):
        return Identity(UnknownDimension(str(first.start)))
    if term.name == "i" and _is_imaginary(parser, "i"):
        return IMAGINARY
    return PI if term.name == "pi" else term


def _is_identity_context(parser: Parser) -> bool:
    """Whether E denotes the identity, as in Japanese textbooks: together with ᵗA, in λE, or in (E − P)."""
    before, has_left_transpose = parser.peek(-2), any(token.kind == "ᵗ" for token in parser.tokens)
    return has_left_transpose or before.text == "lambda" or (before.kind == "(" and parser.lookahead_is("-"))


def parse_accent(parser: Parser) -> Term:
    first = parser.consume()
    if parser.lookahead_is("{"):
        last = parser.find_closer()
        inside = [parser.peek(k).kind for k in range(1, last)]
        name_kinds = inside[: inside.index("_")] if "_" in inside else inside
        is_name = name_kinds in (["word"], ["word", "number"]) and inside.count("_") <= 1 and "^" not in inside
        if is_name and parser.peek(last).kind == "}":
            parser.remove_brackets()  # \hat{\beta}_1 and \hat{\beta_1} are one name
        elif first.text == "bar":
            return parser.apply_overline(parser.parse_summand(parser.parse_primary))
    if not parser.lookahead_is("word"):
        raise parser.make_unexpected_error()
    return _resolve_symbol(parser, parser.parse_name(parser.consume().text, first.text), first)


def parse_fraction(parser: Parser) -> Term:
    parser.consume()
    return Div(_parse_latex_argument(parser), _parse_latex_argument(parser))


def _parse_latex_argument(parser: Parser) -> Term:
    """Parse a braced group or one character, as in `\\frac12`."""
    token = parser.peek()
    if token.kind == "number" and len(token.text) > 1 and token.text.isdigit():
        parser.tokens[parser.position] = replace(token, text=token.text[1:], start=token.start + 1)
        return make_number(int(token.text[0]))
    return parser.parse_letter() if token.kind == "word" else parser.parse_primary()


def parse_call(parser: Parser) -> Term:
    first = parser.consume()
    name = first.text
    has_base = name == "log" and (parser.accept("_") or (parser.is_adjacent("number") and parser.is_adjacent("(", 1)))
    base = parser.parse_primary() if has_base else None
    norm_kind = _parse_norm_suffix(parser) if name == "norm" else ""
    exponent = parser.parse_primary() if parser.accept("^") else None
    if name == "mean":
        parse_operand = parser.parse_adjacent_factors if parser.accept("_") else parser.parse_primary
        term: Term = parser.make_mean(parser.parse_summand(parse_operand))
    elif name.lower() in ("var", "cov", "corr"):
        term = probability.parse_moment(parser, first)
    elif name == "sqrt" and parser.accept("[", "number", "]"):
        order = Number(Fraction(parser.peek(-2).text[:9]))
        term = Pow(parser.parse_primary(), ONE / order)
    elif parser.lookahead_is("("):
        term = _make_builtin_call(parser, first, brackets.parse_arguments(parser))
    elif parser.peek().kind in "{[":
        term = _make_builtin_call(parser, first, [parser.parse_primary()])
    else:
        argument = parser.parse_power() if name == "sqrt" else parser.parse_adjacent_factors()
        term = _make_builtin_call(parser, first, [argument])
    if norm_kind and isinstance(term, Norm):
        if term.kind not in ("", norm_kind):
            raise parser.make_error("arguments", first, name=name + norm_kind)
        term = Norm(term.body, norm_kind)
    if base and base != Symbol("e"):
        term = term / Call("log", base)
    return Pow(term, exponent) if exponent else term


def _parse_norm_suffix(parser: Parser) -> str:
    """Parse the kind in `norm2(v)`, `normF(A)` or `norm_1(v)`; return "" if there is none."""
    is_kind = parser.is_adjacent("number") or (parser.is_adjacent("word") and parser.peek().text == "F")
    has_suffix = is_kind and parser.peek(1).kind in "({["
    return brackets.parse_norm_kind(parser) if has_suffix or parser.accept("_") else ""


def _make_builtin_call(parser: Parser, first: Token, arguments: list[Term]) -> Term:
    match first.text, arguments:
        case "inv", [body]:
            return Inverse(body)
        case "array", [body]:
            return body
        case "dot", [u, v]:
            return (u.T if isinstance(u, Symbol) and u.name[0].islower() else u) * v
        case "diff", [body, Symbol() as variable]:
            return Derivative(body, variable)
        case "diag", [_, _, *_]:
            return Call("diag", build_matrix(parser, [[argument] for argument in arguments]))
        case "transpose", [body]:
            return Transpose(body)
        case "norm", [body]:
            return Norm(body)
        case "norm", [body, Number(kind)] if kind in (1, 2):
            return Norm(body, str(kind))
        case "max", [u, v]:
            return Call("ramp", u) if v == ZERO else Call("ramp", v) if u == ZERO else v + Call("ramp", u - v)
        case "min", [u, v]:
            return u - Call("ramp", u - v)
        case name, [body] if name not in ("max", "min", "dot", "diff"):
            return Call(name, body)
    raise parser.make_error("arguments", first, name=first.text)


def parse_left_transpose(parser: Parser) -> Term:
    parser.consume()
    return Transpose(parser.parse_primary())


def parse_underbrace(parser: Parser) -> Term:
    """Parse the body of `\\underbrace`, and skip its caption."""
    parser.consume()
    body = parser.parse_primary()
    if parser.accept("_"):
        parser.position += parser.find_closer() + 1 if parser.lookahead_is("{") else 1
    return body


def parse_special(parser: Parser) -> Term:
    return Special(parser.consume().kind)
