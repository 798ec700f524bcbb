"""Generation of exercise variants, with their questions, keys and manifest."""

from collections.abc import Callable, Iterable
from itertools import islice
from random import Random

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.exercises import fits, gradients
from lsqwork.exercises.data_generation import RECIPES
from lsqwork.exercises.variants import Exercise, Variant

__all__ = ["KINDS", "Exercise", "Variant", "generate_variants"]

_SYMBOLIC_GENERATORS: dict[str, Callable[[Random], Iterable[Variant]]] = {
    "gradient": gradients.generate_gradient_variants,
    "find-the-mistake": gradients.generate_mistake_variants,
}
KINDS = (*RECIPES, *_SYMBOLIC_GENERATORS)


def generate_variants(kind: str, count: int, seed: int) -> list[Variant]:
    """Return `count` distinct variants. For a given `seed`, a longer list starts with the shorter one.

    Raises InputError if `kind` is unknown or `count` is out of range.
    """
    if kind not in KINDS:
        raise InputError("exercises.error.kind", kind=kind, known=list(KINDS))
    if count < 1:
        raise InputError("exercises.error.count")
    if count > limits.VARIANTS:
        raise LimitError("exercises.error.too-many", kind=kind, most=limits.VARIANTS, count=count)
    random = Random(f"{kind} {seed}")
    candidates: Iterable[Variant] = (
        _SYMBOLIC_GENERATORS[kind](random) if kind in _SYMBOLIC_GENERATORS else fits.generate_fit_variants(kind, random)
    )
    variants = list(islice(candidates, count))
    if len(variants) < count:
        raise LimitError("exercises.error.too-many", kind=kind, most=len(variants), count=count)
    return variants
