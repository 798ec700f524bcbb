"""The names in scope and the distributions of the random ones; the canonical spelling of names and sizes."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Self

from msgspec import Struct, structs

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.notation.lexer import tokenize
from lsqwork.notation.token_tables import to_halfwidth
from lsqwork.terms import (
    SCALAR,
    Dimension,
    Distribution,
    Symbol,
    SymbolicDimension,
    Term,
    Trait,
    add_accent,
    get_size_symbols,
    join_name,
    make_white_noise,
    map_symbols,
    split_name,
)

_ADDEND = r"(?:[1-9][0-9]{0,8}|[A-Za-z](?:_?[0-9]|_[A-Za-z])?)"
SIZE_PATTERN = rf"(?:0\.\.[A-Za-z](?:-[0-9])?|\(?{_ADDEND}(?:\s*\+\s*{_ADDEND}|\s*-\s*[0-9])*\)?)"


class Namespace(Struct, frozen=True, dict=True):
    """An immutable mapping from names to terms. `differential_variable` is the variable of differentials `d(…)`."""

    names: Mapping[str, Term] = {}
    differential_variable: Term | None = None
    gradient_variable: str = ""  # the variable of a ∇ without a subscript
    variables: frozenset[str] = frozenset()  # names that the problem is solved for, declared or not
    distributions: tuple[Distribution, ...] = ()  # of independent variables
    vector_names: frozenset[str] = frozenset()  # capital letters that are inferred to be vectors, not matrices
    design_names: frozenset[str] = frozenset()  # matrices that are inferred to be n×p, where others are m×n

    def __hash__(self) -> int:
        return hash((*self.names, self.gradient_variable))

    @cached_property
    def reserved_names(self) -> frozenset[str]:
        """The names that the lexer must not split, and `x[]` for each array x."""
        arrays = (f"{name}[]" for name, term in self.names.items() if getattr(term, "shape", SCALAR) != SCALAR)
        return frozenset({*self.names, *arrays, *(split_name(name)[0] for name in self.names)})

    @property
    def sequence_length(self) -> Dimension | None:
        """The length of the first declared sequence, which is the default for the others."""
        symbols = (s for s in self.names.values() if isinstance(s, Symbol))
        return next((s.shape.rows for s in symbols if Trait.SEQUENCE in s.traits), None)

    def resolve_name(self, name: str) -> Term | None:
        """Return the term for `name`, or None. An undeclared estimate such as x̂ inherits the declaration of x."""
        if name in self.names:
            return self.names[name]
        base, accent, subscript = split_name(name)
        unaccented = accent in ("hat", "tilde", "star") and self.names.get(join_name(base, "", subscript))
        return add_accent(unaccented, accent) if isinstance(unaccented, Symbol) else None

    def with_symbols(self, *declared: Symbol) -> Self:
        """Return this scope extended with the `declared` symbols and the sizes in their shapes."""
        sizes = [*get_size_symbols(dimension) for symbol in declared for dimension in symbol.shape]
        size_symbols = {size.name: size for size in sizes}
        names = {**size_symbols, **self.names, **{symbol.name: symbol for symbol in declared}}
        return structs.replace(self, names=names, distributions=_rebind_distributions(self.distributions, names))

    def with_distribution(self, distribution: Distribution) -> Self:
        """Return this scope with `distribution` in place of any earlier one for its variable, which becomes random."""
        variable = distribution.variable
        traits = variable.traits - {Trait.NOISE} | {Trait.RANDOM}
        others = (other for other in self.distributions if other.variable.name != variable.name)
        scope = structs.replace(self, distributions=(*others, distribution))
        return scope.with_symbols(variable.replace(traits=traits))


def _rebind_distributions(
    distributions: tuple[Distribution, ...], names: Mapping[str, Term]
) -> tuple[Distribution, ...]:
    """Return `distributions` in terms of the current `names`, and one for each noise symbol if `sigma` is declared."""

    def rebind_symbol(symbol: Symbol) -> Symbol:
        current = names.get(symbol.name)
        is_same = isinstance(current, Symbol) and current.shape == symbol.shape and Trait.INDEX not in symbol.traits
        return current if isinstance(current, Symbol) and is_same else symbol

    rebound = [map_symbols(distribution, rebind_symbol) for distribution in distributions]
    explicit = [
        d
        for d in rebound
        if d.variable in names.values() and d.variable.traits & {Trait.RANDOM, Trait.NOISE} == {Trait.RANDOM}
    ]
    sigma = names.get("sigma")
    noise = [s for s in names.values() if isinstance(s, Symbol) and Trait.NOISE in s.traits] if sigma else []
    return (*explicit, *(make_white_noise(symbol, sigma) for symbol in noise if sigma))


def parse_dimension(text: str) -> Dimension:
    """Return the dimension for `3`, `n`, `m + n`, `p + 1` or `0..M`. Raises InputError, or LimitError if too large."""
    if not re.fullmatch(SIZE_PATTERN, text := text.replace(" ", "")):
        raise InputError("maths.dimension", size=text)
    addends = re.findall(r"-?\w+", text.removeprefix("0.."))
    names = sorted(canonicalize_name(addend) for addend in addends if addend[0].isalpha())
    offset = sum(int(addend) for addend in addends if not addend[0].isalpha())
    if offset > limits.WRITTEN_SIZE:
        raise LimitError("maths.size", limit=limits.WRITTEN_SIZE)
    if not names and offset < 1:
        raise InputError("maths.dimension", size=text)
    is_zero_based = text.startswith("0..")
    return SymbolicDimension(tuple(names), offset + is_zero_based, 1 - is_zero_based) if names else offset


@lru_cache(1024)
def canonicalize_name(text: str) -> str:
    """Return the canonical spelling of a name: `β̂1` and `\\hat\\beta_1` give `beta_hat_1`. Raises InputError."""
    if offset := re.fullmatch(r"\s*(.+_)\{?\s*([A-Za-z])\s*([-+])\s*([0-9]+)\s*\}?\s*", text):  # S_{N+1}
        return canonicalize_name(offset[1] + offset[2]) + offset[3] + offset[4]
    text = re.sub("^Σ$", "Sigma", to_halfwidth(text).strip())
    word = re.fullmatch(r"(?!S[a-z]{2}$)([A-Za-z]{2,}?)(?:_?(?:hat|bar|tilde|star))?(?:_\{?\w+\}?|[0-9]+)?", text)
    declared = [word[1]] if word and not re.fullmatch(r"\w(hat|bar|tilde|star)", word[1]) else []
    tokens = [token for token in tokenize(text, declared)[:-1] if token.kind not in "_{}"]
    accents = [token.text for token in tokens if token.kind in ("accent", "over")]
    segments = [token for token in tokens if token.kind not in ("accent", "over")]
    if not segments or segments[0].kind != "word" or any(s.kind not in ("word", "number") for s in segments):
        raise InputError("maths.name", name=text)
    return join_name(segments[0].text, "".join(accents[:1]), "".join(segment.text for segment in segments[1:]))
