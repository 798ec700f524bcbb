"""Abbreviations for the sums in normal equations."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from msgspec import Struct
from msgspec.structs import replace

from lsqwork import algebra
from lsqwork.derivation.builder import Derivation
from lsqwork.rules.arithmetic import split_linear_terms
from lsqwork.rules.canonical_order import filter_summands, sort_factors
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Rule
from lsqwork.rules.substitution import abbreviate
from lsqwork.terms import (
    Element,
    Inverse,
    Mean,
    Mul,
    Number,
    Pow,
    Relation,
    Sum,
    Symbol,
    Term,
    Trait,
    get_factors,
    get_free_indices,
    get_relations,
    is_scalar,
    make_equation,
    make_fresh_name,
    replace_first,
    split_scalar_factors,
)
from lsqwork.verification import is_positive

MAX_INLINE_NODES = 9  # the largest summand, in nodes, that is not abbreviated


def _get_subscript(product: Term) -> str | None:
    """Return the subscript for a sum of `product`, such as wxx for wᵢxᵢ², or None if it has no short one."""
    subscript = ""
    for factor in get_factors(product):
        match factor:
            case Element(Symbol(name)) if len(name) == 1:
                subscript += name
            case Pow(Element(Symbol(name)), Number(power)) if len(name) == 1 and power in (2, 3, 4):
                subscript += name * int(power)
            case _:
                return None
    return subscript if len(subscript) < 4 else None


def _find_sums(terms: Sequence[Term]) -> list[Sum]:
    return [total for total in dict.fromkeys(*term.find_all(Sum) for term in terms) if not get_free_indices(total)]


def define_sum_names(d: Derivation, equations: Term, unknown_count: int) -> list[Relation]:
    """Define a symbol for each sum in `equations` if that shortens the solution, and return the definitions."""
    left, right = (_find_sums([relation.children[i] for relation in get_relations(equations)]) for i in (0, 1))
    sums = list(dict.fromkeys(left + right))
    if not sums or (unknown_count < 3 and all(total.body.node_count <= MAX_INLINE_NODES for total in sums)):
        return []
    d.write(d.get_message("solution.names"))
    left_prefix = make_fresh_name("TVG", d.scope.reserved_names)
    right_prefix = make_fresh_name("UHK", d.scope.reserved_names)
    names = [f"{left_prefix}_{_get_subscript(total.body)}" for total in sums]
    if not all(_get_subscript(total.body) for total in sums):
        names = [f"{left_prefix}_{i + 1}" for i in range(len(left))]
        names += [f"{right_prefix}_{i + 1}" for i in range(len(sums) - len(left))]
    return [d.define(Symbol(name), total) for name, total in zip(names, sums)]


def abbreviate_inner_products(d: Derivation, equations: Term) -> Rule:
    """Define a symbol for each distinct product such as uᵀV⁻¹v in `equations`, and return the rule that inserts it."""
    products = [
        scalar
        for subterm in dict.fromkeys(equations.find_all(Mul))
        if is_scalar(subterm)
        for scalar in split_scalar_factors(subterm.factors)[0]
        if isinstance(scalar, Mul) and any(isinstance(operand, Inverse) for operand in scalar.factors)
    ]
    if products:
        d.write(d.get_message("solution.products"))
    prefix, aliases = make_fresh_name("GHK", d.scope.reserved_names), {}
    definitions: dict[object, Relation] = {}
    for product, key in zip(products, algebra.compute_normal_forms(products) if products else ()):
        if key not in definitions:
            definitions[key] = d.define(Symbol(f"{prefix}_{len(definitions) + 1}"), product)
        aliases[product] = make_equation(definitions[key].left, product)
    return replace(abbreviate(*aliases.values()), facts=tuple(definitions.values()))


class Centering(Struct, frozen=True):
    intercept_index: int
    means: list[Relation]  # definitions, needed only for weighted means
    totals: list[Relation]  # Σx = n x̄, for each sum in the intercept's equation
    sums: list[Relation]  # definitions of Sxx, Sxy, …


def find_centered_sums(d: Derivation, equations: Sequence[Relation], unknowns: Sequence[Symbol]) -> Centering | None:
    """Return the means and centered sums of symmetric `equations` with an intercept, or None for other equations."""
    rows = [[*split_linear_terms(equation.left, unknowns)[0], equation.right] for equation in equations]
    pivot = next((i for i, row in enumerate(rows) if _is_total_weight(row[i], row)), None)
    if pivot is None or any(row[pivot] != rows[pivot][i] for i, row in enumerate(rows)):
        return None
    weight = rows[pivot][pivot]
    totals = {j: entry for j, entry in enumerate(rows[pivot]) if j != pivot and isinstance(entry, Sum)}
    subscripts = dict(zip(totals, _choose_subscripts(list(totals.values()), weight)))
    means: dict[int, Term] = {j: Mean(total.body, total.index, weight) for j, total in totals.items()}
    mean_definitions = []
    if isinstance(weight, Sum):
        for j, name in subscripts.items():
            means[j] = Symbol(make_fresh_name([f"{name}_bar_w" if name.isalpha() else f"m_{name}"], d.scope.names))
            mean_definitions.append(make_equation(means[j], totals[j] / weight))
    prefix = make_fresh_name("SUVG", d.scope.reserved_names)
    sums = []
    for i, j in combinations_with_replacement(totals, 2):
        if i < len(rows):
            raw_sum = filter_summands(rows[i][j], lambda term: term.contains(Sum))
            centered_sum = normalize_term(raw_sum - sort_factors(Mul((weight, means[i], means[j]))))
            sums.append(make_equation(Symbol(f"{prefix}_{subscripts[i]}{subscripts[j]}"), centered_sum))
    total_equations = [make_equation(total, Mul((weight, means[j]))) for j, total in totals.items()]
    return Centering(pivot, mean_definitions, total_equations, sums)


def _is_total_weight(entry: Term, row: Sequence[Term]) -> bool:
    """Return whether `entry` is n, or a sum of weights that every other sum in `row` contains."""
    others = replace_first(row, entry)
    if not all(isinstance(total, Sum) for total in others):
        return False
    if isinstance(entry, Symbol):
        return Trait.SIZE in entry.traits
    if not (isinstance(entry, Sum) and is_positive(entry)):
        return False
    return all(_remove_weight(total, entry).node_count < total.children[0].node_count for total in others)


def _remove_weight(total: Term, weight: Term) -> Term:
    summand = total.children[0]
    return sort_factors(summand / weight.body) if isinstance(weight, Sum) else summand


def _choose_subscripts(sums: Sequence[Term], weight: Term) -> list[str]:
    """Return the symbol name of each basis function and of the response, or numbers if they have none."""
    names = [_get_subscript(_remove_weight(total, weight)) or "" for total in sums]
    if all(len(name) == 1 for name in names) and len(set(names)) == len(names):
        return names
    return [*(str(i + 1) for i in range(len(sums) - 1)), names[-1] if len(names[-1]) == 1 else "y"]
