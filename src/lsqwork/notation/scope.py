"""Declarations: the names in scope, with their shapes and properties."""

import re
from collections.abc import Sequence
from copy import replace
from functools import reduce

from lsqwork.errors import InputError, Span
from lsqwork.notation.namespace import SIZE_PATTERN, Namespace, canonicalize_name, parse_dimension
from lsqwork.notation.parser import parse_cached
from lsqwork.notation.scope_inference import infer_scope
from lsqwork.notation.shape_inference import resolve_identity_sizes
from lsqwork.notation.token_tables import to_halfwidth
from lsqwork.terms import SCALAR, ZERO, Distribution, Filled, Moment, Relation, Shape, Symbol, Term, Trait, depends_on

PROPERTY_TRAITS = {  # each property with the traits that it implies
    "real": (),
    "invertible": (Trait.INVERTIBLE,),
    "positive": (Trait.POSITIVE,),
    "nonnegative": (Trait.NONNEGATIVE,),
    "complex": (Trait.COMPLEX,),
    "symmetric": (Trait.SYMMETRIC,),
    "hermitian": (Trait.HERMITIAN, Trait.COMPLEX),
    "positive-definite": (Trait.POSITIVE_DEFINITE, Trait.SYMMETRIC),
    "diagonal": (Trait.DIAGONAL,),
    "orthonormal": (Trait.ORTHONORMAL,),
    "orthogonal": (Trait.ORTHONORMAL,),
    "triangular": (Trait.TRIANGULAR,),
    "noise": (Trait.NOISE, Trait.RANDOM),
    "random": (Trait.RANDOM,),
}
SQUARE_TRAITS = {Trait.SYMMETRIC, Trait.HERMITIAN, Trait.TRIANGULAR}
_STATEMENT = re.compile(r"(?:\([^()\n]*\)|\[[^\[\]\n]*\]|[^;\n])+")  # a `;` in brackets separates rows
_MOMENT = re.compile(r"\s*(?:\\\w+\{)?(?:E|V|Var|Cov)\}?\s*(?:\\left)?[(\[]")
_TYPE_PATTERN = re.compile(
    rf"""(?P<adjectives>(?:[a-z-]+\s+)*?)
    (?:(?P<plain>scalar|index|function|size)s?
      |(?P<line>vector|sequence)s?(?:\s+(?P<length>{SIZE_PATTERN}))?
      |matri(?:x|ces)\s+(?P<rows>{SIZE_PATTERN})\s*(?:x|×|\*|by|\\times)\s*(?P<columns>{SIZE_PATTERN}))""",
    re.VERBOSE | re.IGNORECASE,
)


class Scope(Namespace, frozen=True):
    """A namespace that can be extended by declarations in text."""

    def declare(self, text: str) -> Scope:
        """Return this scope extended with the declarations in `text`; raise InputError if one is invalid.

        Example: `A: matrix m x n; x, u: sequence n; lambda: positive scalar; u ~ N(0, V)`.
        """
        scope, moments = self, []
        statements = [match for match in _STATEMENT.finditer(to_halfwidth(text)) if not match[0].isspace()]
        for match in sorted(statements, key=lambda match: ":" not in match[0]):  # types first
            try:
                if ":" in match[0]:
                    scope = scope.with_symbols(*_parse_declaration(match[0]))
                elif _MOMENT.match(match[0]):
                    moments.append(match[0])
                else:
                    scope = scope._declare_distributions([match[0]])
            except InputError as error:
                error.span = Span(text, match.end() - len(match[0].lstrip()), match.start() + len(match[0].rstrip()))
                raise
        return scope._declare_distributions(moments) if moments else scope

    def _declare_distributions(self, texts: list[str]) -> Scope:
        """Declare `u ~ N(m, V)`, or the pairs `E[u] = m` and `Var[u] = V`."""
        if not all(_MOMENT.match(text) or re.search(r"[~∼〜]|\\sim", text) for text in texts):
            raise InputError("maths.declaration")
        texts = [re.sub(r"^\s*([EV])\(", r"\\mathrm{\1}(", text) for text in texts]  # an operator, not a factor
        scope = replace(infer_scope(texts, self), variables=self.variables)
        statements = [resolve_identity_sizes(parse_cached(text, scope)[0]) for text in texts]
        explicit = [statement for statement in statements if isinstance(statement, Distribution)]
        paired = pair_moments(statements)
        if len(explicit) + 2 * len(paired) != len(statements):
            raise InputError("maths.moments")
        return reduce(Scope.with_distribution, [*explicit, *paired], scope)


def pair_moments(statements: Sequence[Term]) -> list[Distribution]:
    """Return `u ~ (m, V)` for each name u for which `statements` has both `E[u] = m` and `Var[u] = V`."""
    values: dict[tuple[str, Symbol], Term] = {}
    for statement in statements:
        match statement:
            case Relation(Moment(kind, Symbol() as variable), "=", value) if not depends_on(value, [variable]):
                values[kind, variable] = value
    return [
        Distribution(u, Filled(0, u.shape) if mean == ZERO and u.shape != SCALAR else mean, values["Var", u])
        for (kind, u), mean in values.items()
        if kind == "E" and ("Var", u) in values
    ]


def _parse_declaration(text: str) -> list[Symbol]:
    names, _, kind = text.partition(":")
    match = _TYPE_PATTERN.fullmatch(re.sub(r"(?i)positive\s+definite", "positive-definite", kind.strip()))
    if not match:
        raise InputError("maths.declaration")
    traits: set[Trait] = set()
    for adjective in match["adjectives"].lower().split():
        if adjective not in PROPERTY_TRAITS:
            raise InputError("maths.adjective", adjective=adjective, choices=list(PROPERTY_TRAITS))
        traits.update(PROPERTY_TRAITS[adjective])
    if {Trait.COMPLEX, Trait.POSITIVE_DEFINITE} <= traits:
        traits = traits - {Trait.SYMMETRIC} | {Trait.HERMITIAN}
    type_name = (match["plain"] or match["line"] or "").lower()
    if type_name in Trait:
        traits |= {Trait.SIZE, Trait.POSITIVE} if type_name == Trait.SIZE else {Trait(type_name)}
    rows = match["rows"] or match["length"] or ("n" if match["line"] else "1")
    shape = Shape(parse_dimension(rows), parse_dimension(match["columns"] or "1"))
    if Trait.DIAGONAL in traits and shape.is_square:
        traits.add(Trait.SYMMETRIC)
    if traits & SQUARE_TRAITS and not shape.is_square:
        raise InputError("maths.shape.square", shape=shape)
    return [Symbol(canonicalize_name(name), shape, frozenset(traits)) for name in names.split(",")]
