"""Messages that describe declarations."""

from lsqwork.i18n import Message
from lsqwork.terms import SCALAR, Symbol, Trait, get_length

KINDS = (Trait.FUNCTION, Trait.SEQUENCE)
ADJECTIVES = (
    Trait.COMPLEX, Trait.POSITIVE, Trait.NONNEGATIVE, Trait.HERMITIAN, Trait.POSITIVE_DEFINITE, Trait.DIAGONAL,
    Trait.SYMMETRIC, Trait.ORTHONORMAL, Trait.TRIANGULAR,
)  # fmt: skip


def describe_symbols(symbols: list[Symbol]) -> list[Message]:
    """Return one message per group of `symbols` with the same shape and properties."""
    groups: dict[Symbol, list[Symbol]] = {}
    for symbol in symbols:
        groups.setdefault(Symbol("", symbol.shape, symbol.traits), []).append(symbol)
    return [
        Message("derivation.kind.item", names=names, kind=_describe_type(prototype))
        for prototype, names in groups.items()
    ]


def _describe_type(symbol: Symbol) -> Message:
    rows, columns = map(get_length, symbol.shape)
    shape_kind = "scalar" if symbol.shape == SCALAR else "vector" if symbol.shape.columns == 1 else "matrix"
    kind_name = next((name for name in KINDS if name in symbol.traits), shape_kind)
    kind = Message(f"derivation.kind.{kind_name}", rows=rows, columns=columns)
    adjectives = [Message(f"derivation.kind.{trait}") for trait in ADJECTIVES if trait in symbol.traits]
    return Message("derivation.kind.qualified", kind=kind, adjectives=adjectives) if adjectives else kind
