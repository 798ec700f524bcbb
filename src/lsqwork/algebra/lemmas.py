"""Facts about the inverses, determinants and elements of one proof, added once all its terms are normalized.

The Schur complement formulas are not part of the normal form, because each needs another matrix to be invertible: one
whose inverse the claim or its conditions mention. They therefore need a normalizer that serves a single proof.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from lsqwork.algebra.atoms import Expr, expand
from lsqwork.algebra.blocks import Partition
from lsqwork.algebra.noncommutative import MatrixFactor, get_word_sort_key
from lsqwork.algebra.normal_form import AlgebraicNormalizer
from lsqwork.terms import (
    Call,
    Dimension,
    Element,
    Filled,
    Shape,
    Sum,
    Symbol,
    Term,
    Trait,
    get_index_bounds,
    get_shape,
    is_scalar,
    make_fresh_index,
)


class _SchurComplement(NamedTuple):
    """With P = `pivot` and S = `complement`: K⁻¹ = `base` + `left` S⁻¹ `right`, and det K = det P · det S."""

    pivot: Expr
    complement: Expr
    sizes: Partition  # of the pivot and the complement
    base: Expr
    left: Expr
    right: Expr


def add_inverse_rules(normalizer: AlgebraicNormalizer) -> bool:
    """Add rules for the inverses and pseudo-inverses that can be simplified. Return whether any was added."""
    rule_count = len(normalizer.rules)
    for factor in [f for f in normalizer.factors.values() if not (f.transposed or f.conjugated)]:
        if isinstance(term := normalizer.opaque.get(factor.name), Call) and term.function == "pinv":
            matrix = normalizer.reduce_again(normalizer.normalize(term.body))
            if (formula := _find_pseudo_inverse(normalizer, matrix, get_shape(term.body))) is not None:
                _replace_factor(normalizer, factor, formula)
        elif (original := normalizer.inverted_matrices.get(factor.name)) is None:
            continue
        elif (factor,) in normalizer.rules and original in normalizer.factors:  # a hypothesis gives A⁻¹, hence A
            _add_inverse_rule(normalizer, normalizer.factors[original], factor.symbol)
        else:
            _add_inverse_rule(normalizer, factor, original)
    return len(normalizer.rules) > rule_count


def _add_inverse_rule(normalizer: AlgebraicNormalizer, factor: MatrixFactor, original: Expr) -> None:
    """Rewrite `factor`, the inverse of `original`, by the hypotheses or through a Schur complement."""
    matrix, size = expand(normalizer.reduce_again(original)), factor.shape.rows
    if schur := _find_schur_complement(normalizer, matrix, size):
        inverse = normalizer.invert_matrix(schur.complement, schur.sizes[1])
        _replace_factor(normalizer, factor, schur.base + normalizer.multiply(schur.left, inverse, schur.right))
    elif matrix != original:
        _replace_factor(normalizer, factor, normalizer.invert_matrix(matrix, size))
    elif len(sizes := normalizer.find_partition(word[0] for word in normalizer.get_coefficients(matrix) if word)) > 1:
        for embedding in normalizer.make_embeddings(sizes):  # K⁻¹ times a block column of K
            column = normalizer.multiply(matrix, embedding)
            terms = normalizer.get_coefficients(column)
            if terms and terms[leading := max(terms, key=get_word_sort_key)] == 1:
                rest = column - normalizer.word_to_expr(leading)
                normalizer.add_rule((factor, *leading), embedding - normalizer.multiply(factor.symbol, rest))


def _replace_factor(normalizer: AlgebraicNormalizer, factor: MatrixFactor, formula: Expr) -> None:
    if not _mentions_factor(normalizer, normalizer.reduce_again(formula), factor.name):
        normalizer.add_rule((factor,), formula)


def _find_pseudo_inverse(normalizer: AlgebraicNormalizer, matrix: Expr, shape: Shape) -> Expr | None:
    """Use (UM)⁺ = M⁺U† for orthonormal columns U, and a known inverse of M or M†M, on `matrix` or its adjoint."""
    adjoint = normalizer.adjoint(matrix)
    if shape.is_square and _is_invertible(normalizer, matrix, shape.rows):
        return normalizer.invert_matrix(matrix, shape.rows)
    for is_adjoint, (m, m_adjoint) in enumerate([(matrix, adjoint), (adjoint, matrix)]):
        columns, words = shape[not is_adjoint], list(normalizer.get_coefficients(m))
        first = words[0][0] if len(words) == 1 and words[0] else None
        if first and Trait.ORTHONORMAL in first.traits and not first.transposed:
            row = normalizer.factor_to_expr(first.H)
            inner = _find_pseudo_inverse(normalizer, normalizer.multiply(row, m), Shape(first.shape.columns, columns))
            result = None if inner is None else normalizer.multiply(inner, row)
        elif _is_invertible(normalizer, gram := normalizer.multiply(m_adjoint, m), columns):
            result = normalizer.multiply(normalizer.invert_matrix(gram, columns), m_adjoint)
        else:
            continue
        if result is not None:
            return normalizer.adjoint(result) if is_adjoint else result
    return None


def _mentions_factor(normalizer: AlgebraicNormalizer, expr: Expr, name: str) -> bool:
    words = [*normalizer.get_coefficients(expr), *(normalizer.trace_words.get(atom, ()) for atom in expr.free_symbols)]
    return any(factor.name == name for word in words for factor in word)


def find_determinant_facts(normalizer: AlgebraicNormalizer) -> list[Expr]:
    """Return an expression that is zero for each determinant that the hypotheses or a Schur complement simplify."""
    facts = []
    for atom, (original, size) in list(normalizer.determinants.items()):
        matrix = expand(normalizer.reduce_again(original))
        if schur := _find_schur_complement(normalizer, matrix, size):
            facts.append(atom - sp.Mul(*map(normalizer.compute_determinant, schur[:2], schur.sizes)))
        elif matrix != original:
            facts.append(atom - normalizer.compute_determinant(matrix, size))
    return facts


def find_entry_facts(normalizer: AlgebraicNormalizer, terms: Sequence[Term]) -> list[Expr]:
    """Return the zero expressions xᵢ − eᵢᵀx and Σxᵢ − 1ᵀx that link the elements in `terms` to words."""
    facts, indices = [], list(normalizer.unit_vectors.values())
    filled_sizes = {*filled.shape for term in terms for filled in term.find_all(Filled)}
    for element in dict.fromkeys(*term.find_all(Element) for term in terms):
        if not (isinstance(base := element.base, Symbol) and is_scalar(element)):
            continue
        if indices and all(normalizer.normalize(index) in indices for index in element.indices):
            facts.append(normalizer.normalize(element) - normalizer.select_entry(element))
        if base.shape.columns == 1 and base.shape.rows in filled_sizes:
            i = make_fresh_index(base)
            total = Sum(Element(base, (i,)), i, *get_index_bounds(base.shape.rows))
            facts.append(normalizer.normalize(total - Filled(1, base.shape).T * base))
    return list(dict.fromkeys(facts))


def _find_schur_complement(normalizer: AlgebraicNormalizer, matrix: Expr, size: Dimension) -> _SchurComplement | None:
    """Return a Schur complement of `matrix`, or None. One that is known to be invertible is preferred."""
    candidates = _split_two_blocks(normalizer, matrix) or _split_update(normalizer, matrix, size)
    return max(candidates, key=lambda s: _is_invertible(normalizer, s.complement, s.sizes[1]), default=None)


def _split_two_blocks(normalizer: AlgebraicNormalizer, matrix: Expr) -> list[_SchurComplement]:
    """Return the Schur complements of the 2×2 block `matrix`, one for each invertible diagonal block."""
    starts = [word[0] for word in normalizer.get_coefficients(matrix) if word]
    if not starts or len(sizes := normalizer.find_partition(starts)) != 2:
        return []
    blocks, embeddings = normalizer.get_blocks(matrix, sizes, sizes), normalizer.make_embeddings(sizes)
    multiply, candidates = normalizer.multiply, []
    for p, q in ((0, 1), (1, 0)):
        if _is_invertible(normalizer, blocks[p][p], sizes[p]):
            inverse = normalizer.invert_matrix(blocks[p][p], sizes[p])
            row_p, row_q = (normalizer.transpose(embeddings[k]) for k in (p, q))
            schur = _SchurComplement(
                pivot=blocks[p][p],
                complement=blocks[q][q] - multiply(blocks[q][p], inverse, blocks[p][q]),
                sizes=(sizes[p], sizes[q]),
                base=multiply(embeddings[p], inverse, row_p),
                left=embeddings[q] - multiply(embeddings[p], inverse, blocks[p][q]),
                right=row_q - multiply(blocks[q][p], inverse, row_p),
            )
            candidates.append(schur)
    return candidates


def _split_update(normalizer: AlgebraicNormalizer, matrix: Expr, size: Dimension) -> list[_SchurComplement]:
    """Write `matrix` as P + UV for Woodbury's formula, where I + VP⁻¹U is a scalar or already has an inverse."""
    multiply, candidates = normalizer.multiply, []
    for word, coefficient in normalizer.get_coefficients(matrix).items():
        pivot = expand(matrix - coefficient * normalizer.word_to_expr(word))
        if len(word) < 2 or not _is_invertible(normalizer, pivot, size):
            continue
        inverse = normalizer.invert_matrix(pivot, size)
        for k in range(1, len(word)):
            left = multiply(inverse, coefficient, normalizer.word_to_expr(word[:k]))
            right, inner_size = normalizer.word_to_expr(word[k:]), word[k].shape.rows
            complement = 1 + multiply(right, left)
            if inner_size == 1 or (complement != 0 and normalizer.find_inverse(complement, inner_size) is not None):
                sizes = size, inner_size
                candidates.append(_SchurComplement(pivot, complement, sizes, inverse, -left, multiply(right, inverse)))
    return candidates


def _is_invertible(normalizer: AlgebraicNormalizer, matrix: Expr, size: Dimension) -> bool:
    terms = normalizer.get_coefficients(matrix)
    if len(terms) == 1:
        [(word, coefficient)] = terms.items()
        if all(Trait.INVERTIBLE in factor.traits and factor.shape == (size, size) for factor in word):
            return normalizer.is_invertible(coefficient)
    return bool(terms) and (
        normalizer.is_positive_definite(matrix) or normalizer.find_inverse(matrix, size) is not None
    )
