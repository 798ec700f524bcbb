"""Functions of diagonal matrices as scalar functions of their entries.

Entry (i, j) of Σₖ fₖ(D) M gₖ(D) is Mᵢⱼ Σₖ fₖ(dᵢ) gₖ(dⱼ), so the matrix is zero if that scalar sum is.
"""

from collections import defaultdict

import sympy as sp

from lsqwork.algebra.atoms import Expr, normalize_sum
from lsqwork.algebra.exponentials import make_logarithm
from lsqwork.algebra.noncommutative import MatrixFactor, Word, get_sympy_bounds
from lsqwork.algebra.normal_form import AlgebraicNormalizer
from lsqwork.terms import Symbol


def get_scalar_conditions(normalizer: AlgebraicNormalizer, matrix: Expr) -> list[Expr]:
    """Return scalars such that `matrix` is zero if all of them are."""
    groups: dict[Word, list[Expr]] = defaultdict(list)
    for word, coefficient in normalizer.get_coefficients(matrix).items():
        skeleton: Word = ()
        for factor in word:
            if factor.is_diagonal:
                coefficient *= _get_factor_entry(normalizer, factor, sp.Symbol(f"#run{len(skeleton)}", integer=True))
            else:
                skeleton += (factor,)
        groups[skeleton].append(coefficient)
    return [convert_diagonal_atoms(normalizer, sp.Add(*group)) for group in groups.values()]


def convert_diagonal_atoms(normalizer: AlgebraicNormalizer, scalar: Expr) -> Expr:
    """Write each trace and determinant of a diagonal matrix in `scalar` as a sum or a product of its entries."""
    i, values = sp.Symbol("#diagonal", integer=True), {}
    for atom in scalar.free_symbols:
        if (word := normalizer.trace_words.get(atom)) and all(factor.is_diagonal for factor in word):
            entry = _get_entry(normalizer, normalizer.word_to_expr(word), i)
            values[atom] = normalize_sum(entry, i, *get_sympy_bounds(word[0].shape.rows))
        elif atom in normalizer.determinants and normalizer.is_diagonal(matrix := normalizer.determinants[atom][0]):
            bounds = get_sympy_bounds(normalizer.determinants[atom][1])
            values[atom] = normalizer.normalize_product(_get_entry(normalizer, matrix, i), i, *bounds)
    return scalar.xreplace(values).replace(sp.log, make_logarithm) if values else scalar


def _get_entry(normalizer: AlgebraicNormalizer, matrix: Expr, i: Expr) -> Expr:
    terms = normalizer.get_coefficients(matrix).items()
    return sp.Add(*(sp.Mul(c, *(_get_factor_entry(normalizer, factor, i) for factor in word)) for word, c in terms))


def _get_factor_entry(normalizer: AlgebraicNormalizer, factor: MatrixFactor, i: Expr) -> Expr:
    if factor.name in normalizer.inverted_matrices:
        return normalizer.invert_scalar(_get_entry(normalizer, normalizer.inverted_matrices[factor.name], i))
    term = normalizer.opaque.get(factor.name) or Symbol(factor.name, factor.shape, factor.traits)
    return normalizer.normalize_entry(term, i, i)
