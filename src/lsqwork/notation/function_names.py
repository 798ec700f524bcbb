"""Detection of unknown and misspelt function names, which would otherwise parse as products of letters."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from string import ascii_lowercase
lazy from difflib import get_close_matches

from lsqwork.errors import InputError, Span
from lsqwork.notation.lexer import Token
from lsqwork.notation.token_tables import FUNCTIONS, GREEK, to_halfwidth

_SUPPORTED = (*FUNCTIONS, "sum", "prod", "grad")
_COMMON_FACTORS = frozenset("abcdikmnuvwxyz")  # lowercase letters that are often multiplied without a space
# Functions of other systems that the spelling rules would accept as products, each with its replacement, if any.
_UNSUPPORTED = {
    **dict.fromkeys(
        """asin acos asinh acosh atanh arcsin arccos arcsinh arccosh arctanh atan2 arctan2 cot csc sec sinc sd std erf
        vec eig svd div mul add inf sup cumsum logit log1p expm expm1 exp2 logm sqrtm""".split()
    ),
    "In": "ln",
    "lg": "log",
    "sq": "sqrt",
    "l1norm": "norm1",
    "l2norm": "norm2",
    "inverse": "inv",
    "L1norm": "norm1",
    "L2norm": "norm2",
    "determinant": "det",
    "average": "mean",
    "variance": "var",
}


def check_function_names(text: str, tokens: Sequence[Token], declared: Collection[str]) -> None:
    """Raise InputError if an identifier is called like a function but is neither one nor a plausible product.

    `declared` holds the names that are known to be variables or user-defined functions.
    """
    source = to_halfwidth(text)
    for identifier, following in _find_identifiers(source, tokens):
        segments = [_get_spelling(source, token) for token in identifier]
        name = "".join(segments)
        if all(segment in declared for segment in segments) or (len(segments) == 1 and name in (*_SUPPORTED, *GREEK)):
            continue
        if len(segments) == 1:
            is_unknown = identifier[0].kind == "word" and len(name) > 1 and not is_acronym(name)
        else:
            is_unknown = not _is_plausible_product(identifier, segments, declared, _find_variables(tokens))
        if not is_unknown:
            continue
        suggestion = _suggest_function(name)
        if following.kind == "function" and not (suggestion and _is_typo_of(name, suggestion)):
            continue
        is_spaced_name = len(segments) == 1 and source[identifier[-1].end].isspace()  # `height (x + 1)`
        if suggestion or (following.kind == "(" and not is_spaced_name):
            key = "maths.misspelt-function" if suggestion else "maths.unknown-function"
            span = Span(text, identifier[0].start, identifier[-1].end)
            raise InputError(key, name=name, suggestion=suggestion).with_location(span)


def is_acronym(name: str) -> bool:
    """Whether `name` is an abbreviation such as RSS or wSSE, which may name a function without a declaration."""
    return name.isalpha() and any(map(str.isupper, name[1:]))


def _find_identifiers(source: str, tokens: Sequence[Token]) -> Iterator[tuple[list[Token], Token]]:
    """Yield each run of ASCII letters and digits that precedes a possible argument, with the token after it."""
    run: list[Token] = []
    prefix = ""
    for token, following in pairwise(tokens):
        if not _get_spelling(source, token):
            run, prefix = [], token.kind
            continue
        is_exponent = prefix == "^" and len(token.text) == 1
        is_coefficient = token.kind == "number" and not run
        if not (is_exponent or is_coefficient):
            run.append(token)
        is_subscript = prefix == "_"
        prefix = "_" if is_subscript and not following.has_leading_space else ""
        if following.has_leading_space or not _get_spelling(source, following):
            if run and not is_subscript and following.kind in ("(", "{", "[", "function"):
                yield run, following
            run = []


def _get_spelling(source: str, token: Token) -> str:
    """Return the token's ASCII letters or digits, also inside `\\operatorname{…}`; "" for any other token."""
    spelling = source[token.start : token.end]
    if spelling.endswith("}") and token.kind in ("word", "function") and spelling.count("\\") == 1:
        spelling = token.text
    return spelling if spelling.isascii() and spelling.isalnum() else ""


def _find_variables(tokens: Sequence[Token]) -> set[str]:
    """Return the names that occur outside any run of letters."""
    return {
        token.text
        for before, token, after in zip([tokens[-1], *tokens], tokens, tokens[1:])
        if (token.has_leading_space or before.kind not in ("word", "function"))
        and (after.has_leading_space or after.kind not in ("word", "function"))
    }


def _is_plausible_product(
    identifier: Sequence[Token], segments: Sequence[str], declared: Collection[str], variables: Collection[str]
) -> bool:
    name = "".join(segments)
    letters = [segment for segment in segments if len(segment) == 1 and segment.isalpha() and segment not in declared]
    if not letters and not name[-1].isdigit():
        return True
    if name in _UNSUPPORTED or any(_is_typo_of(name, function) for function in _SUPPORTED):
        return False
    unseen = {letter for letter in letters if letter.islower() and letter not in variables}
    unusual = unseen - _COMMON_FACTORS
    functions = [index for index, token in enumerate(identifier) if token.kind in ("function", "Σ", "∏")]
    if functions and unseen & {*segments[functions[0] + 1 :]} - {*"xyzi"}:  # `cost(`, but not `sinx(`
        return False
    if "o" in unusual:
        return False
    if len(segments) <= 2 or name in ascii_lowercase or not unusual:
        return True
    return len(unusual) == 1 and (bool(functions) or not _suggest_function(name))


def _is_typo_of(name: str, function: str) -> bool:
    """Whether `name` differs from `function` only in case, a doubled letter, letter order or a missing last letter."""
    if [letter for letter, _ in groupby(name)] == list(function):
        return True
    name, function = name.lower(), function.lower()
    return name == function or (len(name) >= 3 and (sorted(name) == sorted(function) or name == function[:-1]))


def _suggest_function(name: str) -> str | None:
    if name in _UNSUPPORTED:
        return _UNSUPPORTED[name]
    typos = [function for function in _SUPPORTED if _is_typo_of(name, function)]
    matches = get_close_matches(name.lower(), _SUPPORTED, cutoff=0.65)
    return next(iter(typos + [match for match in matches if abs(len(match) - len(name)) <= 1 < len(match) - 1]), None)
