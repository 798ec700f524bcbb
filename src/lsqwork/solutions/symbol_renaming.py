"""Rename the symbols of a finished solution to those of a lesson or notation profile."""

import re
from collections.abc import Collection, Mapping, Sequence

from lsqwork.document import Block, Figure, Section
from lsqwork.notation import apply_renaming, build_symbol_renaming
from lsqwork.notation.token_tables import GREEK
from lsqwork.quantities import LINE, QuantityFamily
from lsqwork.solutions.builder import build_paragraph, translate
from lsqwork.terms import SCALAR, Apply, Symbol, Term, join_name, make_label, map_symbols, map_terms, split_name

_SPARE_SYMBOLS = "tuzqhk"
_LINE_ROLES = {"intercept": "a", "slope": "b", "abscissa": "x", "ordinate": "y", "heights": "y_hat"}
_MATRIX_ROLES = {"design": "X", "coefficients": "w", "response": "y"}
_OPTIONAL_ROLES = {"weight_matrix": "W", "posterior_mean": "m", "posterior_covariance": "S"}
_ESTIMATE_NAMES = {"a": "a_hat", "b": "b_hat"}
_LINE_SYMBOLS = {*"abeinprsuwFRS"}  # which the solution for a line uses, other than x and y


def rename_symbols(
    blocks: Sequence[Block], family: QuantityFamily, profile: str | Mapping[str, str] | None
) -> list[Block]:
    """Return `blocks` with the symbols of `family` renamed for `profile`, or unchanged if that is None."""
    if profile is None:
        return list(blocks)
    used_symbols = [symbol for symbol in _collect_symbols(blocks) if symbol.name[0] != "`"]
    role_names = _LINE_ROLES if family is LINE else _MATRIX_ROLES
    if family is not LINE:
        role_names = role_names | {
            r: name for r, name in _OPTIONAL_ROLES.items() if family.parse_term(name) in used_symbols
        }
        role_names |= {"fitted": "y_hat"} if profile in ("strang", "prml", "school") else {}
    roles = {role: symbol for role, name in role_names.items() if isinstance(symbol := family.parse_term(name), Symbol)}
    return apply_renaming(list(blocks), build_symbol_renaming(profile, roles, used_symbols))


def get_column_letter(column: Term) -> str | None:
    """Return the letter of a column that is named like a symbol, such as `I` or `I (A)`."""
    match = isinstance(column, Symbol) and re.fullmatch(r"`([A-Za-z])(?: ?[(\[（].+| / .+)?`", column.name)
    return match[1] if match else None


def find_column_symbols(predictor: Term, response: Term) -> dict[str, str] | None:
    """Return the symbols of a line whose columns are named like symbols, such as I and V, if no other is taken."""
    symbols = {"abscissa": "x", "ordinate": "y"}
    for role, column in zip(symbols, (predictor, response)):
        if (letter := get_column_letter(column)) and letter not in _LINE_SYMBOLS:
            symbols[role] = letter
    is_usable = symbols["abscissa"] != symbols["ordinate"] and list(symbols.values()) != ["x", "y"]
    return symbols if is_usable else None


def subscript_uncertainties(blocks: Sequence[Block]) -> list[Block]:
    """Write σ(b) as σ_b, if b is a single letter other than the row index."""

    def convert(term: Term) -> Term:
        match term:
            case Apply(Symbol("sigma"), (Symbol(name),)) if name in GREEK or re.fullmatch("[A-Za-hj-z]", name):
                return Symbol(f"sigma_{name}")
        return term.map(convert)

    return map_terms(list(blocks), convert)


def name_coefficients(blocks: Sequence[Block], count: int) -> list[Block]:
    """Call the `count` coefficients of a line or a parabola C, D and E, unless one of these letters is in use."""
    letters = "CDE"[:count]
    if count not in (2, 3) or any(symbol.name.strip("`") in letters for symbol in _collect_symbols(blocks)):
        return list(blocks)
    names = {
        join_name("w", accent, str(j)): join_name(letter, accent)
        for j, letter in enumerate(letters)
        for accent in ("", "hat")
    }
    return map_symbols(list(blocks), lambda symbol: symbol.replace(name=names.get(symbol.name, symbol.name)))


def mark_estimates(blocks: Sequence[Block]) -> list[Block]:
    """Put hats on the intercept and the slope of a line, except where they vary: in the model and the contours."""
    return [
        block
        if isinstance(block, Figure) or (isinstance(block, Section) and block.id == "model")
        else apply_renaming(block, _ESTIMATE_NAMES)
        for block in blocks
    ]


def italicise_columns(blocks: Sequence[Block], shared: Collection[str], predictors: Collection[str]) -> list[Block]:
    """Typeset columns with names such as `t` or `x1` as mathematical symbols.

    If the solution already uses the symbol and the name is not in `shared`, a column in `predictors` gets an
    unused symbol, and any other column is quoted.
    """
    used_symbols = _collect_symbols(blocks)
    used_names = {split_name(symbol.name)[0] for symbol in used_symbols}
    if not any((symbol.name == "R" and symbol.shape != SCALAR) or symbol.name == "R_1" for symbol in used_symbols):
        used_names.discard("R")  # the R² of the fit is not mistaken for a resistance R
    matches = {s: match for s in used_symbols if (match := re.fullmatch(r"`([A-Za-z])_?([0-9]*)`", s.name))}
    spare = [letter for letter in _SPARE_SYMBOLS if letter not in used_names | {match[1] for match in matches.values()}]
    reassigned: dict[str, str] = {}
    replacements: dict[Term, Term] = {}
    notes: list[object] = []
    for symbol, match in matches.items():
        name, letter = symbol.name[1:-1], match[1]
        if letter not in used_names or name in shared:
            replacements[symbol] = Symbol(join_name(letter, "", match[2]))
        elif name in predictors and len(reassigned) < len(spare):
            replacements[symbol] = Symbol(
                join_name(reassigned.setdefault(letter, spare[len(reassigned)]), "", match[2])
            )
            notes.append(
                translate("stands-for", letter=replacements[symbol], meaning=translate("the-column", name=name))
            )
        else:
            replacements[symbol] = make_label(f"“{name}”")
    opening = [build_paragraph(translate("renamed", letters=notes[:3] + ["…"] * (len(notes) > 3)))] if notes else []
    return [*opening, *map_symbols(tuple(blocks), lambda symbol: replacements.get(symbol, symbol))]


def _collect_symbols(blocks: Sequence[Block]) -> list[Symbol]:
    collected: dict[Symbol, Symbol] = {}
    map_symbols(tuple(blocks), lambda symbol: collected.setdefault(symbol, symbol))
    return [symbol for symbol in collected if split_name(symbol.name)[1] != "star"]  # t* does not clash with t
