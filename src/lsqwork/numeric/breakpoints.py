"""Breakpoints: the expressions at whose zeros a term stops being analytic, and samples on both sides of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice, product

from flint import fmpq

from lsqwork.numeric.conversions import to_fraction
from lsqwork.numeric.evaluator import Evaluator
from lsqwork.numeric.hypothesis_solver import solve_for_each_symbol
from lsqwork.numeric.inputs import find_input_names
from lsqwork.numeric.moments import get_operands
from lsqwork.numeric.sampling import Sampler, find_constants
from lsqwork.terms import (
    ONE,
    Add,
    Block,
    Call,
    Covariance,
    Div,
    Hadamard,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    Number,
    Pow,
    Product,
    Sum,
    Term,
    WeightedNorm,
    depends_on,
    get_free_indices,
    get_rational_value,
    is_complex,
    is_scalar,
    make_equation,
    make_number,
    split_scalar_factors,
    substitute,
)

type Predicate = Callable[[Term], bool]

RELATIVE_OFFSET = Fraction(1, 9973)  # of a steered sample from its breakpoint
MAX_PAIRS = 6  # of breakpoints that are steered together
MAX_SCALES = 12
MAX_STEERED_SIZE = 200


def find_breakpoints(terms: Iterable[Term], has_fixed_sign: Predicate = lambda _: False) -> list[Term]:
    """Return the real expressions whose sign selects a branch of abs, sign, max, min, a root or a norm."""
    candidates = dict.fromkeys([*_find_candidates(term, has_fixed_sign) for term in terms])
    return [u for u in candidates if find_input_names(u) and not is_complex(u) and not has_fixed_sign(u)]


def _find_candidates(term: Term, has_fixed_sign: Predicate) -> Iterator[Term]:
    children = term.children
    match term:
        case Pow(Norm(body, "" | "2" | "F") | Call("abs" | "sqrt", body), Number(exponent)) if exponent % 2 == 0:
            children = (body,)
        case Pow(WeightedNorm() as norm, Number(exponent)) if exponent % 2 == 0:
            children = norm.children
        case Call("abs" | "sign" | "ramp", body) | Norm(body, "1"):
            yield from body.entries if isinstance(body, Matrix | Block) else [body]
            yield from _find_factors(body, has_fixed_sign)
        case Call("sqrt", body) | Norm(body) | Call("arctan", Div(_, body)):
            yield from _find_factors(body, has_fixed_sign)
        case WeightedNorm():
            yield from (*_find_factors(child, has_fixed_sign) for child in term.children)
        case Pow(base, exponent) if (value := get_rational_value(exponent)) is None or value.denominator != 1:
            yield from _find_factors(base, has_fixed_sign)
    for child in children:
        yield from _find_candidates(child, has_fixed_sign)


def _find_factors(term: Term, has_fixed_sign: Predicate) -> list[Term]:
    """Return the scalar factors of `term`. A square has a fixed sign, but its root is not analytic at 0."""
    match term:
        case Neg(body) | Pow(body) | Product(body) | Norm(body) | Inverse(body) | Call("abs" | "sqrt", body):
            return _find_factors(body, has_fixed_sign)
        case Div() | Hadamard() | WeightedNorm():
            return [*_find_factors(child, has_fixed_sign) for child in term.children]
        case Mul(factors) if (scalars := split_scalar_factors(factors)[0]) != [term]:
            return [*_find_factors(scalar, has_fixed_sign) for scalar in scalars]
        case Moment("Var") | Covariance():
            inner = [*_find_factors(operand, has_fixed_sign) for operand in get_operands(term)]
            return [*inner, term] if is_scalar(term) else inner
        case Sum(body, index) | Mean(body, index) if has_fixed_sign(term):
            return [factor for factor in _find_factors(body, has_fixed_sign) if not depends_on(factor, [index])]
        case Add(terms) if not is_scalar(term) or has_fixed_sign(term):
            first, *others = (_find_factors(summand, has_fixed_sign) for summand in terms)
            return [factor for factor in first if all(factor in other for other in others)]
    return [term] if is_scalar(term) else []


def generate_steered_samples(
    breakpoints: Sequence[Term], sampler: Sampler, base: Evaluator
) -> Iterator[Evaluator | None]:
    """Yield samples next to each breakpoint, on both sides, and at the scales and sizes of its constants."""
    constants = sorted({fmpq(1), *(value for u in breakpoints for value in find_constants(u))})
    offset = to_fraction(constants[0]) * RELATIVE_OFFSET
    first_entries = [substitute(u, dict.fromkeys(get_free_indices(u), ONE)) for u in breakpoints]
    for group in [*combinations(first_entries, 1), *islice(combinations(first_entries, 2), MAX_PAIRS)]:
        for offsets in product((offset, -offset), repeat=len(group)):
            sample = base
            for u, target in zip(group, offsets):
                sample = next(solve_for_each_symbol([make_equation(u, make_number(target))], sample), sample)
            yield sample

    sizes = sampler.get_sizes(base)
    scales = dict.fromkeys([*constants[::-1], *(*(a / b, b / a, a * b) for a, b in combinations(constants, 2))])
    for scale, seed in product(islice(scales, MAX_SCALES), range(8)):
        yield sampler.draw(seed, sizes, scale)
    for name, scale in product(sizes, islice(scales, MAX_SCALES)):
        if 1 < scale < MAX_STEERED_SIZE and any(name in find_input_names(u) for u in breakpoints):
            yield from (sampler.draw(0, sizes | {name: int(scale.ceil()) + step}) for step in (-1, 1))
