"""Parsing of bracketed constructs: groups, argument lists, matrices, norms and inner products."""

import re
from copy import replace

from lsqwork.errors import InputError
from lsqwork.notation.lexer import Token
from lsqwork.notation.parser.core import Parser, is_column_vector
from lsqwork.notation.parser.matrices import build_matrix, is_block_row, make_range_dimension
from lsqwork.notation.parser.names import find_unindexed_arrays
from lsqwork.notation.shape_inference import get_tentative_shape, has_valid_shape
from lsqwork.notation.token_stream import CLOSING_BRACKETS
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    DOTS,
    SCALAR,
    Array,
    Call,
    Dimension,
    Filled,
    Matrix,
    Mul,
    Norm,
    Pow,
    Shape,
    Symbol,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    find_index_dimension,
    get_factors,
    get_free_indices,
    get_free_symbols,
    is_complex,
    make_adjoint,
    make_index_symbol,
)


def parse_arguments(parser: Parser, openers: str = "(") -> list[Term]:
    if parser.peek().kind not in openers:
        raise parser.make_error("expected", sign="(")
    return [entry for row in _parse_rows(parser) for entry in row]


def _parse_rows(parser: Parser) -> list[list[Term]]:
    """Parse a bracket. Spaces separate its entries, as in `[A B; C D]`, unless only products fit: `[A; 2 I]`."""
    _remove_augmentation_bars(parser)
    if _is_space_separated(parser):
        tokens, position, ambiguity_count = [*parser.tokens], parser.position, parser.ambiguity_count
        rows = _parse_separated_rows(parser, is_space_separated=True)
        if " " in parser.closing_brackets or not _has_products(parser, rows):
            return rows
        parser.tokens, parser.position, parser.ambiguity_count = tokens, position, ambiguity_count
    return _parse_separated_rows(parser, is_space_separated=False)


def _has_products(parser: Parser, rows: list[list[Term]]) -> bool:
    """Whether the space-separated entries in `rows` are really the factors of one product per row."""
    entries = [*row for row in rows]
    if len(rows) == 1 or len(entries) == len(rows) or DOTS in entries:
        return False
    has_undeclared = any(map(parser.is_undeclared, get_free_symbols(*entries)))
    if len(set(map(len, rows))) > 1:
        return has_undeclared or any(get_tentative_shape(e) != SCALAR for e in entries)
    if all(isinstance(row[0], Transpose) and not isinstance(row[-1], Transpose) for row in rows):
        return True  # [Aᵀ y; Bᵀ y]
    return not (has_undeclared or has_valid_shape(build_matrix(parser, rows)))


def _parse_separated_rows(parser: Parser, is_space_separated: bool) -> list[list[Term]]:
    closer = CLOSING_BRACKETS[parser.consume().kind]
    parser.closing_brackets.append(" " if is_space_separated else closer)
    rows = [[_parse_entry(parser, closer)]]
    while not (parser.accept(closer) or parser.accept(";", closer)):
        if parser.accept(";"):
            rows.append([])
        elif not (
            parser.accept(",")
            or parser.accept("&")
            or (is_space_separated and parser.peek().has_leading_space and not parser.lookahead_is("end"))
        ):
            raise parser.make_error("expected", sign=r"\end" if closer == "close" else closer)
        rows[-1].append(_parse_entry(parser, closer))
    parser.closing_brackets.pop()
    return rows


def _parse_entry(parser: Parser, closer: str) -> Term:
    """An empty cell of a LaTeX matrix continues the dots around it."""
    return DOTS if closer == "close" and parser.peek().kind in ("&", ";", "close") else parser.parse_expression()


def _remove_augmentation_bars(parser: Parser) -> None:
    """Replace the unpaired bar in each row of an augmented matrix, `[1 2 | 3]`, with an entry separator."""
    if not parser.lookahead_is("["):
        return
    kinds = {k: parser.peek(k).kind for k in parser.iter_level_offsets(1)}
    bar_offsets = [k for k, kind in kinds.items() if kind == "|"]
    if bar_offsets and len(bar_offsets) == 1 + sum(kind == ";" for kind in kinds.values()):
        for k in reversed(bar_offsets):
            bar, after = parser.tokens[parser.position + k : parser.position + k + 2]
            has_commas = "," in kinds.values() or (";" not in kinds.values() and "word" in kinds.values())
            parser.tokens[parser.position + k : parser.position + k + 2] = [
                *[replace(bar, kind=",")] * has_commas,
                replace(after, has_leading_space=True),
            ]


def _is_space_separated(parser: Parser) -> bool:
    """True for `[a b; c d]` and `[1 -2 3]`; false for `[a b - c]` and `[1 - 2]`."""
    kinds = set(parser.get_level_kinds()) - {"]"}
    if parser.lookahead_is("("):
        return ";" in kinds and kinds <= {"number", "-", "/", ";", ")"}
    return parser.lookahead_is("[") and "," not in kinds and (";" in kinds or kinds <= {"number", "-", "/"})


def parse_bracket(parser: Parser) -> Term:
    """Parse a group, an inner product, or a matrix of scalars or blocks."""
    first = parser.peek()
    if _is_nested_list(parser):
        return _build_matrix(parser, first, _parse_nested_list(parser))
    rows = _parse_rows(parser)
    if len(rows) > 1 or first.kind == "begin":
        return _build_matrix(parser, first, rows)
    entries = rows[0]
    if len(entries) == 1:
        if first.kind == "[" and parser.lookahead_is("_") and get_free_indices(entries[0]):
            return _parse_array(parser, entries[0])
        is_spaced_row = first.kind == "[" and _is_spaced_block_row(parser, entries[0])
        return _build_matrix(parser, first, [get_factors(entries[0])]) if is_spaced_row else entries[0]
    is_pair = len(entries) == 2 and first.kind in "⟨("
    if is_pair and (first.kind == "⟨" or all(get_free_symbols(u) and is_column_vector(u) for u in entries)):
        u, v = entries
        u, v = (v, u) if is_complex(u * v) and parser.choose_alternative() else (u, v)  # or conjugate v
        return make_adjoint(u) * v
    if all(isinstance(entry, Matrix) and entry.width == 1 for entry in entries) and parser.peek(-2).kind in ")}":
        return _build_matrix(parser, first, [[*entry.children] for entry in entries])  # ((1, 0), (0, 1))
    if is_block_row(entries) or parser.choose_alternative():
        return _build_matrix(parser, first, rows)
    operator, length = parser.peek_postfix_operator()  # a flat list is a column, also when written [6, 0]ᵀ
    parser.position += length if operator in ("T", "t", "⊤", "'") else 0
    return _build_matrix(parser, first, [[entry] for entry in entries])


def _build_matrix(parser: Parser, first: Token, rows: list[list[Term]]) -> Term:
    try:
        matrix = build_matrix(parser, rows)
    except InputError as error:
        raise error.with_location(parser.get_span_from(first)) from None
    return Call("det", matrix) if first.text == "vmatrix" else matrix


def _is_nested_list(parser: Parser) -> bool:
    """Whether the next bracket holds only rows in square brackets, as in `[[A, B], [C, D]]`."""
    offsets = list(parser.iter_level_offsets(1))[:-1] if parser.peek().kind in "[(" else []
    row_offsets = [k for k in offsets if parser.peek(k).kind not in ",;"]
    is_list = parser.lookahead_is("[") or any(parser.peek(k).kind in ",;" for k in offsets)
    are_rows = (parser.peek(k).kind == "[" and ";" not in parser.get_level_kinds(k + 1) for k in row_offsets)
    return is_list and bool(row_offsets) and all(are_rows)


def _parse_nested_list(parser: Parser) -> list[list[Term]]:
    closer = CLOSING_BRACKETS[parser.consume().kind]
    rows = []
    while parser.lookahead_is("["):
        rows += _parse_rows(parser)
        parser.position += parser.peek().kind in ",;"
    if not rows:
        raise parser.make_unexpected_error()
    parser.expect(closer)
    return rows


def _is_spaced_block_row(parser: Parser, term: Term) -> bool:
    """Whether `term` can only be blocks side by side, and not their product: `[1_n x]`."""
    shapes = [get_tentative_shape(factor) for factor in term.factors] if isinstance(term, Mul) else [SCALAR]
    has_filled = any(isinstance(factor, Filled) for factor in term.children)
    is_data = find_unindexed_arrays(term, include_vectors=bool(parser.sum_indices)) and not has_filled
    are_arrays = SCALAR not in shapes and len({shape.rows for shape in shapes}) == 1
    return are_arrays and not is_data and not has_valid_shape(term)


def _parse_array(parser: Parser, body: Term) -> Term:
    """Parse the subscript of `[xᵢ yⱼ]_{ij}` or `[xᵢʲ]_{i, j=0..M}`, the matrix whose (i, j) entry is `body`."""
    parser.consume()
    is_braced = parser.accept("{")
    sizes: dict[Symbol, Dimension] = {}
    while not sizes or (is_braced and not parser.accept("}")):
        parser.accept(",")
        index = make_index_symbol(parser.expect("word").text)
        if len(sizes) == 2 or index in sizes:
            raise parser.make_unexpected_error()
        sizes[index] = find_index_dimension(body, index) or DEFAULT_DIMENSION
        if is_braced and parser.accept("="):
            lower = parser.parse_primary()
            parser.expect("to")
            sizes[index] = make_range_dimension(lower, parser.parse_expression())
    rows, *columns = sizes.values()
    return Array(body, tuple(sizes), Shape(rows, columns[0] if columns else 1))


def parse_bars(parser: Parser) -> Term:
    bar = parser.consume().kind
    body = parser.parse_until(bar)
    if bar == "|":
        symbols = get_free_symbols(body)
        is_elementwise = symbols and all(s.shape == SCALAR or Trait.SEQUENCE in s.traits for s in symbols)
        return Call("abs", body) if parser.sum_indices and is_elementwise else _resolve_single_bars(body)
    is_exponent_first = parser.lookahead_is("^", "number", "_") or parser.lookahead_is("^", "{", "number", "}", "_")
    exponent = parser.parse_primary() if is_exponent_first and parser.accept("^") else None  # ‖A‖^2_F
    if not parser.accept("_"):
        return Norm(body)
    norm = WeightedNorm(body, _parse_weight(parser)) if _has_weight(parser) else Norm(body, parse_norm_kind(parser))
    return Pow(norm, exponent) if exponent else norm


def _has_weight(parser: Parser) -> bool:
    """Whether the subscript of a norm is a matrix: it has a capital, and is not the F or L₂ of a standard norm."""
    tokens = [parser.peek(k) for k in range(1, parser.find_closer())] if parser.lookahead_is("{") else [parser.peek()]
    is_standard = re.fullmatch("F|Fro|L_?[12]", "".join(token.text for token in tokens))
    return not is_standard and any(token.kind == "word" and token.text[0].isupper() for token in tokens)


def _parse_weight(parser: Parser) -> Term:
    return parser.parse_letter() if parser.lookahead_is("word") else parser.parse_primary()


def parse_norm_kind(parser: Parser) -> str:
    first, kind = parser.peek(), "".join(parser.parse_subscript_group())
    if kind not in ("1", "2", "F"):
        raise parser.make_error("norm", first, kind=kind)
    return kind


def _resolve_single_bars(body: Term) -> Term:
    """`|…|` is the absolute value of a scalar, the norm of a vector or the determinant of a matrix."""
    shape = get_tentative_shape(body)
    return Call("abs", body) if shape == SCALAR else Norm(body) if 1 in shape else Call("det", body)
