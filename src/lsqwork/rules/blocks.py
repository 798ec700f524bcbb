"""Rules for block matrices and vectors of ones."""

from collections.abc import Sequence
from itertools import pairwise, product

from lsqwork import algebra
from lsqwork.algebra import Partition
from lsqwork.rules.normalization import is_zero, make_zero, normalize_term
from lsqwork.rules.rewriting import rule
from lsqwork.rules.strategies import EXHAUSTIVE, repeat_rewrite
from lsqwork.terms import (
    ONE,
    ZERO,
    Add,
    Block,
    Element,
    Filled,
    Identity,
    Inverse,
    Matrix,
    Mul,
    Neg,
    Relation,
    Shape,
    Sum,
    Symbol,
    System,
    Term,
    Transpose,
    get_factors,
    get_index_bounds,
    get_length,
    is_scalar,
    make_equation,
    make_fresh_index,
    make_product,
    make_sum,
    split_scalar_factors,
)

type BlockRows = Sequence[Sequence[Term]]


def _get_block_rows(term: Term) -> BlockRows:
    """Return the rows of blocks of `term`, with any sign and scalar factors distributed over them."""
    match term:
        case Block() | Matrix():
            heights, widths = algebra.get_block_sizes(term.rows)
            return [
                [make_zero(Shape(h, w)) if b == ZERO else b for b, w in zip(row, widths)]
                for row, h in zip(term.rows, heights)
            ]
        case Neg(body):
            return [[Neg(block) for block in row] for row in _get_block_rows(body)]
        case Mul(operands) if len((split := split_scalar_factors(operands))[1]) == 1:
            return [[make_product([*split[0], block]) for block in row] for row in _get_block_rows(split[1][0])]
    return [[term]]


def _get_partitions(term: Term) -> tuple[Partition, Partition]:
    """Return the heights and the widths of the blocks of `term`."""
    return algebra.get_block_sizes(_get_block_rows(term))


def _join_blocks(block_rows: BlockRows, heights: Partition, widths: Partition) -> Term:
    blocks = tuple(
        make_zero(Shape(height, width)) if is_zero(block) else block
        for row, height in zip(block_rows, heights)
        for block, width in zip(map(normalize_term, row), widths)
    )
    return blocks[0] if len(blocks) == 1 else (Matrix if all(map(is_scalar, blocks)) else Block)(blocks, len(widths))


def make_block_selectors(matrix: Block) -> list[tuple[Term, Term]]:
    """Return for each block B the matrices of zeros and identities (L, R) such that `matrix` is Σ LBR."""

    def make_selector(sizes: Partition, k: int) -> BlockRows:
        return [[ZERO if j != k else ONE if size == 1 else Identity(size) for j, size in enumerate(sizes)]]

    heights, widths = _get_partitions(matrix)
    lefts = [_join_blocks([*zip(*make_selector(heights, k))], heights, (size,)) for k, size in enumerate(heights)]
    rights = [_join_blocks(make_selector(widths, k), (size,), widths) for k, size in enumerate(widths)]
    return list(product(lefts, rights))


@rule(EXHAUSTIVE)
def multiply_blocks(term: Term) -> Term | None:
    """[A, B][u; v] = Au + Bv"""
    if not (isinstance(term, Mul) and any(isinstance(factor, Block) for factor in term.factors)):
        return None
    return repeat_rewrite(_multiply_adjacent_blocks)(term)


def _multiply_adjacent_blocks(term: Term) -> Term | None:
    operands = get_factors(term)
    for i, (left, right) in enumerate(pairwise(operands)):
        if {type(left), type(right)}.isdisjoint({Block, Matrix}) or is_scalar(left) or is_scalar(right):
            continue
        (heights, inner), (other_inner, widths) = _get_partitions(left), _get_partitions(right)
        if inner == other_inner:
            columns = list(zip(*_get_block_rows(right)))
            block_rows = [[make_sum(map(Mul, zip(row, column))) for column in columns] for row in _get_block_rows(left)]
            return make_product([*operands[:i], _join_blocks(block_rows, heights, widths), *operands[i + 2 :]])
    return None


@rule()
def add_blocks(term: Term) -> Term | None:
    """c[A; B] + [C; D] = [cA + C; cB + D]"""
    operands = term.terms if isinstance(term, Add) else [term] if isinstance(term, Mul | Neg) else []
    if not any(operand.contains(Block) for operand in operands):
        return None
    partitions = _get_partitions(operands[0])
    if sum(map(len, partitions)) == 2 or any(_get_partitions(operand) != partitions for operand in operands):
        return None
    block_rows = [[make_sum(blocks) for blocks in zip(*rows)] for rows in zip(*map(_get_block_rows, operands))]
    return _join_blocks(block_rows, *partitions)


@rule()
def invert_blocks(term: Term) -> Term | None:
    """Invert [A, B; C, D] through the Schur complement D − CA⁻¹B. A must be invertible."""
    if not (isinstance(term, Inverse) and isinstance(term.body, Block)):
        return None
    heights, widths = _get_partitions(term.body)
    if heights != widths or len(heights) != 2:
        return None
    (a, b), (c, d) = _get_block_rows(term.body)
    pivot = Inverse(a)
    schur = -Inverse(Mul((c, pivot, b))) if is_zero(d) else Inverse(normalize_term(d - Mul((c, pivot, b))))
    block_rows = [[pivot + Mul((pivot, b, schur, c, pivot)), -Mul((pivot, b, schur))], [-Mul((schur, c, pivot)), schur]]
    return _join_blocks(block_rows, heights, widths)


@rule()
def compare_blocks(term: Term) -> Term | None:
    """[u; v] = [b; d] becomes the system u = b, v = d."""
    match term:
        case Relation(Block(blocks), "=", right) if is_zero(right):
            return System(tuple(make_equation(block, ZERO) for block in blocks))
        case Relation(Block(blocks) as left, "=", Block(others) as right):
            is_conformable = _get_partitions(left) == _get_partitions(right)
            return System(tuple(map(make_equation, blocks, others))) if is_conformable else None
    return None


@rule(EXHAUSTIVE)
def multiply_ones(term: Term) -> Term | None:
    """1ᵀ1 = n and 1ᵀx = xᵀ1 = Σxᵢ"""
    operands = get_factors(term) if isinstance(term, Mul) else []
    for i, pair in enumerate(pairwise(operands)):
        match pair:
            case (Transpose(Filled(1) as ones), vector) | (Transpose(vector), Filled(1) as ones):
                if ones.shape.columns == 1 and isinstance(vector, Symbol | Filled) and vector.shape == ones.shape:
                    return make_product([*operands[:i], _sum_entries(vector), *operands[i + 2 :]])
    return None


def _sum_entries(vector: Symbol | Filled) -> Term:
    if isinstance(vector, Filled):
        return Mul((ONE if vector.value else ZERO, get_length(vector.shape.rows)))
    index = make_fresh_index(vector)
    return Sum(Element(vector, (index,)), index, *get_index_bounds(vector.shape.rows))
