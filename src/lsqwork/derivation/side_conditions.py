"""The side conditions of a derivation: declared properties, function domains, denominators and inverses."""

from collections.abc import Iterator, Sequence

from lsqwork import algebra
from lsqwork.derivation.declaration_text import describe_symbols
from lsqwork.i18n import Message
from lsqwork.rules.canonical_order import negate_summands, sort_operands
from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Adjoint,
    Call,
    Div,
    Element,
    Inverse,
    Matrix,
    Mul,
    Neg,
    Number,
    Pow,
    Relation,
    Symbol,
    Term,
    Trait,
    Transpose,
    get_defined_symbol,
    get_factors,
    get_free_indices,
    get_free_symbols,
    get_free_variables,
    get_rational_value,
    get_shape,
    is_complex,
    is_scalar,
    make_fresh_index,
    make_product,
    substitute,
    unfold_definitions,
)
from lsqwork.verification import is_nonnegative, is_positive

SIGN_PROPERTIES = frozendict({Trait.POSITIVE: ">", Trait.NONNEGATIVE: "≥"})
MATRIX_PROPERTIES = {
    Trait.POSITIVE_DEFINITE, Trait.HERMITIAN, Trait.SYMMETRIC, Trait.DIAGONAL, Trait.ORTHONORMAL, Trait.TRIANGULAR
}  # fmt: skip


def find_declared_conditions(terms: Sequence[Term], definitions: Sequence[Relation]) -> Iterator[Message | Relation]:
    """Yield the declared or inferred properties of the inputs in `terms`, such as a > 0 or P positive definite."""
    defined = {get_defined_symbol(definition).name for definition in definitions}
    for symbol in get_free_variables(*terms):
        if symbol.name in defined:
            continue
        if symbol.traits & MATRIX_PROPERTIES:
            yield from describe_symbols([symbol])
        elif signs := [sign for name, sign in SIGN_PROPERTIES.items() if name in symbol.traits]:
            yield Relation(get_generic_entry(symbol), signs[0], ZERO)


def find_domain_conditions(terms: Sequence[Term], definitions: Sequence[Relation]) -> Iterator[Relation]:
    """Yield the inequalities under which the logarithms, roots and non-integer powers in `terms` are real."""
    for subterm in dict.fromkeys([*term.walk() for term in terms]):
        match subterm:
            case Call("log", argument):
                sign, is_certain = ">", is_positive
            case Call("sqrt", argument):
                sign, is_certain = "≥", is_nonnegative
            case Pow(argument, exponent) if not _is_integer(exponent):
                sign, is_certain = ("≥", is_nonnegative) if get_rational_value(exponent) else (">", is_positive)
            case _:
                continue
        is_real_variable = get_free_symbols(argument) and not is_complex(argument)
        if is_real_variable and not is_certain(unfold_definitions(argument, definitions)):
            yield Relation(get_generic_entry(argument), sign, ZERO)


def _is_integer(term: Term) -> bool:
    if isinstance(term, Symbol):
        return term.is_integer
    if isinstance(term, Add | Neg | Mul):
        return all(map(_is_integer, term.children))
    return (value := get_rational_value(term)) is not None and value.denominator == 1


def get_generic_entry(term: Term) -> Term:
    """Return `term` if it is a scalar, else its entry at fresh indices: vᵢ or Aᵢⱼ."""
    row = make_fresh_index(term)
    indices = tuple(index for index, size in zip((row, make_fresh_index(term, row)), get_shape(term)) if size != 1)
    return Element(term, indices) if indices else term


def find_divisors(term: Term) -> Iterator[Term]:
    """Yield the factors of the denominators in `term`, and the matrices that it inverts."""
    for subterm in term.walk():
        match subterm:
            case Div(_, body) | Inverse(body) | Pow(body, Neg()):
                yield from _split_divisor(body)


def _split_divisor(term: Term) -> Iterator[Term]:
    match term:
        case Neg(body) | Pow(body) | Call("sqrt" | "abs" | "det", body) | Transpose(body) | Adjoint(body):
            yield from _split_divisor(body)
        case Mul(operands) if all(map(is_scalar, operands)):
            for operand in operands:
                yield from _split_divisor(operand)
        case Mul((Number(), *operands)):
            yield from _split_divisor(make_product(operands))
        case Div(numerator):
            yield from _split_divisor(numerator)
        case Inverse():
            pass
        case Matrix() if term.width <= 3:
            yield from _split_divisor(algebra.expand_scalar(algebra.compute_determinant(term)))
        case _:
            yield term


class DivisorRegistry:
    """The distinct divisors that may be zero or singular, each in the shortest form registered so far."""

    def __init__(self, definitions: Sequence[Relation]) -> None:
        self.definitions = definitions
        self.distinct: list[Term] = []
        self._indices: dict[Term, int | None] = {}

    def collect_conditions(self, term: Term) -> list[Term]:
        """Register the divisors of `term`, and return those that need a condition, as `term` writes them."""
        divisors: dict[int | None, Term] = {}
        for divisor in find_divisors(term):
            if divisor not in self._indices:
                self._indices[divisor] = self._register_divisor(divisor)
            divisors.setdefault(self._indices[divisor], divisor)
        return [divisor for index, divisor in divisors.items() if index is not None]

    def _register_divisor(self, divisor: Term) -> int | None:
        unfolded = unfold_definitions(divisor, self.definitions)
        if is_positive(unfolded) or not get_free_symbols(unfolded):
            return None
        for i, registered in enumerate(self.distinct):
            if self._are_equivalent(unfold_definitions(registered, self.definitions), unfolded):
                self.distinct[i] = min(registered, divisor, key=lambda term: term.node_count)
                return i
        self.distinct.append(divisor)
        return len(self.distinct) - 1

    def _are_equivalent(self, first: Term, second: Term) -> bool:
        first_indices, second_indices = get_free_indices(first), get_free_indices(second)
        if len(first_indices) == len(second_indices):  # xᵢ ≠ 0 ⇔ xⱼ ≠ 0
            second = substitute(second, dict(zip(second_indices, first_indices)))
        if get_shape(first) != get_shape(second) or set(get_free_symbols(first)) != set(get_free_symbols(second)):
            return False
        first, second = (u.body if isinstance(u, Call) and u.function == "sqrt" else u for u in (first, second))
        scales = [ONE, Neg(ONE), *(size for size in get_free_symbols(first) if Trait.SIZE in size.traits)]
        forms = algebra.compute_normal_forms([Mul((scale, term)) for term in (first, second) for scale in scales])
        return forms[0] in forms[len(scales) :] or forms[len(scales)] in forms[: len(scales)]


def split_signed_factors(term: Term) -> tuple[bool, list[Term]]:
    """Factor the scalar `term`. Return whether it is negated, and its factors and divisors without odd exponents."""
    factored = algebra.factor_scalar(term)
    body = factored.body if isinstance(factored, Neg) else factored
    factors = [*get_factors(side) for side in (body.children if isinstance(body, Div) else [body])]
    bases = [f.base if isinstance(f, Pow) and (get_rational_value(f.exponent) or 0) % 2 == 1 else f for f in factors]
    return isinstance(factored, Neg), bases


def make_sign_condition(term: Term, positives: Sequence[Term] = ()) -> Relation | None:
    """Return `term` > 0 without the factors whose sign is known, or None if it holds. `positives` are assumed > 0."""
    is_negative, factors = split_signed_factors(term)
    remaining = []
    for factor in factors:
        if _is_among(Neg(factor), positives):
            is_negative = not is_negative
        elif not (is_positive(factor) or _is_among(factor, positives) or _is_nonzero_square(factor, positives)):
            remaining.append(factor)
    product = negate_summands(make_product(remaining)) if is_negative else make_product(remaining)
    return None if product == ONE else Relation(sort_operands(product), ">", ZERO)


def _is_among(term: Term, candidates: Sequence[Term]) -> bool:
    return any(algebra.are_equal(term, candidate) for candidate in candidates)


def _is_nonzero_square(term: Term, positives: Sequence[Term]) -> bool:
    is_square = isinstance(term, Pow) and is_nonnegative(term)
    return is_square and (_is_among(term.children[0], positives) or _is_among(Neg(term.children[0]), positives))


def remove_implied_divisors(
    divisors: Sequence[Term], conditions: Sequence[Relation], definitions: Sequence[Relation]
) -> list[Term]:
    """Return the `divisors` that are not products of shorter ones, or of factors of the strict `conditions`."""

    def get_bases(term: Term) -> list[Term]:
        factors = (*split_signed_factors(divisor)[1] for divisor in _split_divisor(term))
        return [factor.base if isinstance(factor, Pow) else factor for factor in factors]

    def is_product_of(term: Term, nonzero: list[Term]) -> bool:
        signed = [*nonzero, *map(Neg, nonzero)]
        return bool(nonzero) and all(is_positive(base) or _is_among(base, signed) for base in get_bases(term))

    strict = (condition.left for condition in conditions if condition.sign == ">" and condition.right == ZERO)
    bases = [*get_bases(unfold_definitions(term, definitions)) for term in strict]

    def is_implied(divisor: Term) -> bool:
        shorter = [other for other in divisors if is_scalar(other) and other.node_count < divisor.node_count]
        return is_product_of(divisor, shorter) or is_product_of(unfold_definitions(divisor, definitions), bases)

    return [divisor for divisor in divisors if not (is_scalar(divisor) and is_implied(divisor))]


def describe_condition(condition: Term) -> Message | Relation:
    """Return the displayed form of the divisor `condition`: "u ≠ 0" or "A is invertible"."""
    if isinstance(condition, Matrix):
        return Message("derivation.regular")
    is_scalar_or_vector = is_scalar(condition) or get_shape(condition).columns == 1
    return Relation(condition, "≠", ZERO) if is_scalar_or_vector else Message("derivation.invertible", matrix=condition)
