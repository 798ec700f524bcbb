"""Replacement of defined names and derived operators by their definitions."""

from collections.abc import Sequence

from lsqwork.terms.binding import depends_on, make_adjoint, substitute
from lsqwork.terms.nodes import (
    PI,
    TWO,
    ZERO,
    Add,
    Apply,
    Array,
    Call,
    Element,
    Inverse,
    Mul,
    Neg,
    NormalDensity,
    Number,
    Pow,
    Relation,
    Symbol,
    Term,
    WeightedNorm,
)
from lsqwork.terms.shapes import get_length, get_shape, is_scalar


def get_defined_symbol(definition: Relation) -> Symbol:
    """Return the symbol on the left of `D = …`, `eᵢ = …` or `E(k) = …`."""
    return next(definition.left.find_all(Symbol))


def unfold_definitions(term: Term, definitions: Sequence[Relation]) -> Term:
    """Replace every defined name in `term`. Each of `definitions` may use the earlier ones."""
    for definition in reversed(definitions):
        if depends_on(term, [get_defined_symbol(definition)]):
            term = _unfold_definition(term, definition)
    return term


def _unfold_definition(term: Term, definition: Relation) -> Term:
    name, value = definition.left, definition.right
    match name, term:
        case Apply(head, (Number() as member, *_)), Apply(other, actual) if head == other and actual[0] != member:
            return Apply(head, tuple(_unfold_definition(a, definition) for a in actual))  # φ₀(x) = 1 defines no φⱼ
        case (Element(head, formal), Element(other, actual)) | (Apply(head, formal), Apply(other, actual)) if (
            head == other and len(formal) == len(actual)
        ):
            return substitute(value, {f: _unfold_definition(a, definition) for f, a in zip(formal, actual)})
        case Element(Symbol() as head, formal), _ if head == term:
            return Array(value, tuple(index for index in formal if isinstance(index, Symbol)), head.shape)
        case Apply(head), _ if head == term:
            return value
    return value if term == name else term.map(lambda child: _unfold_definition(child, definition))


def expand_definition(term: NormalDensity | WeightedNorm) -> Term:
    """Return `term` in elementary operations. Its operands are not expanded."""
    if isinstance(term, WeightedNorm):
        return Call("sqrt", Mul((make_adjoint(term.body), term.weight, term.body)))
    deviation = term.value if term.mean == ZERO else Add((term.value, Neg(term.mean)))
    if is_scalar(term.value):
        exponent, scale = deviation**2 / Mul((TWO, term.covariance)), Mul((TWO, PI, term.covariance))
    else:
        exponent = Mul((deviation.T, Inverse(term.covariance), deviation)) / TWO
        scale = Mul((Pow(TWO * PI, get_length(get_shape(term.value).rows)), Call("det", term.covariance)))
    return Call("exp", Neg(exponent)) / Call("sqrt", scale)
