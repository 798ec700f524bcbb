"""Renames symbols for display, together with the names that are formed from them, such as x̄, x₀ and S_xy."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from copy import replace
from itertools import permutations

from lsqwork.errors import InputError
from lsqwork.notation.printer import format_term
from lsqwork.notation.token_tables import LETTER_NAMES, VARIANTS
from lsqwork.terms import (
    TWO,
    Dimension,
    Element,
    Filled,
    Identity,
    Pow,
    Shape,
    Special,
    Symbol,
    SymbolicDimension,
    Term,
    Trait,
    join_name,
    map_terms,
    split_name,
)

type Renaming = Mapping[str, str]  # from the old name of each symbol to its new name, which may end in SQUARED

SQUARED = "^2"
_ACCENTS = {"\u0302": "hat", "\u0304": "bar", "\u0303": "tilde"}


def extend_renaming(renaming: Renaming, names: Collection[str], sequence_names: Collection[str]) -> dict[str, str]:
    """Return the new name of each of `names` that is a key of `renaming`, or is formed from one.

    The subscript of a mean such as x̄_w names its weights, so it follows only one of `sequence_names`.
    """
    bases = {split_name(name)[0] for name in names}
    new_names = {
        name: renaming.get(name) or _derive_name(name, renaming, sequence_names if "_bar_" in name else bases)
        for name in names
    }
    return {name: new_name for name, new_name in new_names.items() if new_name != name}


def _derive_name(name: str, renaming: Renaming, bases: Collection[str]) -> str:
    base, accent, subscript = split_name(name)
    if stem := renaming.get(join_name(base, "", subscript)):  # x̂ follows x
        return _decorate_name(stem, accent, "")
    new_subscript = subscript
    letters = set(re.sub(r"[-\d+]", "", subscript))
    is_derived = re.fullmatch(r"-?\d*w?[a-z]{1,2}|[A-Z]|[A-Za-z]\+1", subscript)  # S_xy, S_wxy, G_-i
    if is_derived and letters <= set(bases):
        new_subscript = "".join(re.sub(r"_|\^2", "", renaming.get(letter, letter)) for letter in subscript)
    if stem := renaming.get(base):  # x₁ and x̄_w follow x, and m₁ follows m_N, but a₁ does not follow β₀
        stem_subscript = split_name(stem)[2]
        if not stem_subscript or (subscript.isdigit() and not stem_subscript.isdigit()):
            return _decorate_name(stem, accent, new_subscript)
    return join_name(base, accent, new_subscript)


def _decorate_name(name: str, accent: str, subscript: str) -> str:
    base, own_accent, own_subscript = split_name(name.removesuffix(SQUARED))
    return join_name(base, accent or own_accent, own_subscript + subscript) + SQUARED * name.endswith(SQUARED)


def apply_renaming[T](root: T, renaming: Renaming) -> T:
    """Rename the symbols and sizes in `root`, a term or a structure of terms, simultaneously."""

    def rename_dimension(dimension: Dimension) -> Dimension:
        if not isinstance(dimension, SymbolicDimension):
            return dimension
        return replace(dimension, names=tuple(sorted(renaming.get(name, name) for name in dimension.names)))

    def rename(term: Term) -> Term:
        match term:
            case Symbol(name, shape):
                new_name = renaming.get(name, name)
                symbol = term.replace(name=new_name.removesuffix(SQUARED), shape=Shape(*map(rename_dimension, shape)))
                return Pow(symbol, TWO) if new_name != name and new_name.endswith(SQUARED) else symbol
            case Identity(size):
                return Identity(rename_dimension(size))
            case Filled(value, shape):
                return Filled(value, Shape(*map(rename_dimension, shape)))
        match renamed := term.map(rename):
            case Element(Pow(base, exponent), indices) if isinstance(term.children[0], Symbol):  # χᵢ², not (χ²)ᵢ
                return Pow(Element(base, indices), exponent)
        return renamed

    return map_terms(root, rename) if renaming else root


def resolve_symbols(pairs: Iterable[tuple[str, str]], terms: Iterable[Term]) -> dict[str, str]:
    """Return the renaming that the (old, new) `pairs` of `--symbols` specify for the symbols in `terms`.

    Raises InputError if a name is invalid, or if two different things would get one name.
    """
    subterms = list(dict.fromkeys(*term.walk() for term in dict.fromkeys(terms)))
    names = list(dict.fromkeys(part.name for part in subterms if isinstance(part, Symbol)))
    requested = {}
    for old, new in pairs:
        old_name, new_name = parse_name(old), parse_name(new)
        if old_name.endswith(SQUARED):  # R^2=r^2 renames R
            if not new_name.endswith(SQUARED):
                raise InputError("report.error.symbol-power", old=old, new=new)
            old_name, new_name = old_name.removesuffix(SQUARED), new_name.removesuffix(SQUARED)
        requested[old_name] = requested[f"`{old}`"] = new_name  # the second is a column with that name
    sequence_names = {part.name for part in subterms if isinstance(part, Symbol) and Trait.SEQUENCE in part.traits}
    renaming = extend_renaming(requested, names, sequence_names)
    _reject_clashes(renaming, names, subterms)
    return renaming


def _reject_clashes(renaming: Renaming, names: Collection[str], subterms: Collection[Term]) -> None:
    """Raise InputError for two names that become one, or for one such as w₁ that looks like an entry of another."""
    indexed = {part.base.name for part in subterms if isinstance(part, Element) and isinstance(part.base, Symbol)}
    constants = {part.name for part in subterms if isinstance(part, Special)}
    constants |= {"I" for part in subterms if isinstance(part, Identity)}
    for first, second in permutations([*names, *sorted(constants - set(names))], 2):
        if first in renaming or second in renaming:
            new_first, new_second = (renaming.get(name, name).removesuffix(SQUARED) for name in (first, second))
            is_entry = second in indexed and _is_entry_name(new_first, new_second) and not _is_entry_name(first, second)
            is_column = "`" in (first[0], second[0])  # a column may share its name with the symbol that denotes it
            if (new_first == new_second and not (is_column and first[0] != second[0])) or is_entry:
                names_in_error = (format_term(Symbol(name)) for name in (first, second, new_first))
                raise InputError("report.error.symbol-clash", **dict(zip(("first", "second", "name"), names_in_error)))


def _is_entry_name(name: str, vector_name: str) -> bool:
    """Entries are numbered from 1, so V₀ can be the intercept of V."""
    return re.fullmatch(rf"{re.escape(vector_name)}_[1-9]\d*", name) is not None


def parse_name(text: str) -> str:
    """Return the name that `text` spells, such as `SST`, `β₀`, `\\hat\\beta_1` or `χ²`. Raises InputError if none."""
    name = unicodedata.normalize("NFKD", re.sub(r"²$", SQUARED, text))
    name = re.sub(r"\\(?:mathrm|mathit|text)\b|[{}$]", " ", name)
    name = re.sub(r"\\(?:wide)?(hat|bar|tilde)\b\s*(\\?[^\W\d_]+)", r"\2_\1", name)
    name = "".join(f"_{_ACCENTS[c]}" if c in _ACCENTS else LETTER_NAMES.get(c, c) for c in name)
    name = re.sub(r"\\([A-Za-z]+)", lambda command: VARIANTS.get(command[1], command[1]), name)
    name = re.sub(r"^([A-Za-z]+(?:_hat|_bar|_tilde)?)(?=\d)", r"\1_", re.sub(r"\s*([_^])\s*", r"\1", name.strip()))
    if re.fullmatch(r"[A-Za-z]+(_(hat|bar|tilde|star))?(_[A-Za-z0-9]+([-+]\d+)?)?(\^2)?", name):
        return name
    if re.fullmatch(r"[^\W\d_][^\W_]*( [^\W_]+)*", text):  # words in any script, which are printed verbatim
        return f"`{text}`"
    raise InputError("report.error.symbol-name", name=text)
