"""Parsing of one name with its accent, subscript and indices: `β̂₁`, `Sxy`, `x_i`, `x[i]`, `xbar`."""

import re
from abc import ABC, abstractmethod
from fractions import Fraction

from lsqwork.notation.lexer import tokenize
from lsqwork.notation.namespace import Namespace
from lsqwork.notation.token_stream import TokenStream
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    SCALAR,
    Adjoint,
    Apply,
    Block,
    Call,
    Covariance,
    Dimension,
    Element,
    Hadamard,
    Identity,
    Mean,
    Moment,
    Mul,
    Norm,
    Number,
    Product,
    Sum,
    Symbol,
    SymbolicDimension,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    depends_on,
    find_index_dimension,
    get_free_indices,
    get_index_bounds,
    get_rational_value,
    get_shape,
    is_complex,
    is_scalar,
    join_name,
    make_dimension,
    make_fresh_name,
    make_index_symbol,
)

INDEX_LETTERS = ("i", "j", "k", "l")
SUBSCRIPT_WORDS = ("new", "next", "lasso", "init")  # not to be split into an index and factors


class NameParser(TokenStream, ABC):
    def __init__(self, text: str, scope: Namespace) -> None:
        super().__init__(text, tokenize(text, scope.reserved_names))
        self.scope = scope
        self.sum_indices: list[Symbol | None] = []  # one per enclosing sum; None if its index is implicit

    @abstractmethod
    def parse_expression(self) -> Term: ...

    def parse_name(self, base: str, accent: str = "") -> Term:
        segments: list[str] = []
        while True:
            if not accent and (self.is_adjacent("accent") or self.lookahead_is("_", "accent")):
                self.accept("_")
                accent = self.consume().text
            elif not accent and self.lookahead_is("_", "function") and self.peek(1).text == "mean":
                self.position, accent = self.position + 2, "bar"
            elif length := self._count_leading_power_tokens():
                power = self.tokens[self.position : self.position + length]
                del self.tokens[self.position : self.position + length + 1]
                segments += self._parse_subscript(base, accent, segments)
                self.tokens[self.position : self.position] = power
            elif superscript := self._parse_index_superscript(base, accent, segments):
                if self.accept("_"):
                    segments += self.parse_subscript_group()
                is_entry = self._is_matrix(base, accent) or any(token.kind == "dots" for token in self.tokens)
                is_row_first = is_entry or all(self.is_index(s) or _is_position(s) for s in segments)
                segments = [superscript, *segments] if is_row_first else [*segments, superscript]
            elif subscript := self._parse_offset_subscript(base, accent, segments):
                segments.append(subscript)
            elif self._has_formula_subscript():
                self.position += 2
                index = self.parse_expression()
                self.expect("}")
                return Element(self._resolve_name(base, accent, segments), (index,))
            elif self.accept("_"):
                segments += self._parse_subscript(base, accent, segments)
            elif run := self._parse_implicit_subscript(base, accent, segments):
                self.position += len(run)
                segments += run
            else:
                return self._resolve_name(base, accent, segments)

    def parse_letter(self) -> Term:
        """Parse one name without its accent or subscript, as in an exponent."""
        text = self.consume().text
        index = make_index_symbol(text)
        return index if index in self.sum_indices else self.scope.names.get(text, Symbol(text))

    def parse_bracket_index(self, term: Term) -> Term | None:
        """Parse `x[i]`, `A[i, j]` or `A[i][j]`. Return None if the square bracket is a factor instead."""
        inside = [self.peek(k) for k in self.iter_level_offsets(1)]
        segments = [token.text for token in inside[:-1] if token.kind != ","]
        base, previous_indices = (term.base, term.indices) if isinstance(term, Element) else (term, ())
        if not (isinstance(base, Symbol) and segments and inside[-1].kind == "]"):
            return None
        is_vector = len(segments) == 1 and base.shape != SCALAR and base.shape.columns == 1
        if not all(self.is_index(segment) or (is_vector and segment.isdigit()) for segment in segments):
            return None
        self.position += len(inside) + 1
        return Element(base, (*previous_indices, *map(self.resolve_index, segments)))

    def parse_subscript_group(self) -> list[str]:
        """Parse the letters and integers after `_`: a braced group or a single token."""
        if not self.accept("{"):
            return [self._parse_segment()]
        segments = [self._parse_segment()]
        while not self.accept("}"):
            self.accept(",")
            has_tag = self.lookahead_is("(", "word", ")") and not self.is_index(self.peek(1).text)  # β_{0(X)}
            self.position += has_tag
            segments.append(self._parse_segment())
            self.position += has_tag
        return segments

    def resolve_index(self, segment: str) -> Term:
        if segment.isdigit():
            return Number(Fraction(segment))
        index = make_index_symbol(segment)
        return index if index in self.sum_indices else self.scope.names.get(segment, index)

    def get_traits(self, name: str) -> frozenset[Trait]:
        declared = self.scope.names.get(name)
        return declared.traits if isinstance(declared, Symbol) else frozenset()

    def is_undeclared(self, symbol: Symbol) -> bool:
        return Trait.INDEX not in symbol.traits and self.scope.resolve_name(symbol.name) is None

    def get_matrix(self, name: str) -> Term | None:
        """Return the declared matrix A whose entries the undeclared `name` a denotes, or None."""
        is_entry_name = name not in self.scope.names and self._is_matrix(name.upper())
        return self.scope.names[name.upper()] if is_entry_name else None

    def _is_matrix(self, base: str, accent: str = "") -> bool:
        return (symbol := self._get_declared(base, accent, [])) is not None and 1 not in get_shape(symbol)

    def is_index(self, segment: str) -> bool:
        is_default = segment == "i" or (segment in INDEX_LETTERS and segment not in self.scope.names)
        return is_default or make_index_symbol(segment) in self.sum_indices or Trait.INDEX in self.get_traits(segment)

    def _parse_segment(self) -> str:
        if self.peek().kind not in ("word", "number", "function") or "." in self.peek().text:
            raise self.make_unexpected_error()
        return self.consume().text

    def _count_leading_power_tokens(self) -> int:
        """Count the tokens of the `^2` in `x^2_i` or `s^{2}_x`, which TeX treats like `x_i^2`."""
        return 2 if self.lookahead_is("^", "number", "_") else 4 * self.lookahead_is("^", "{", "number", "}", "_")

    def _parse_index_superscript(self, base: str, accent: str, segments: list[str]) -> str:
        """Parse the index of a sample or an iteration, as in x⁽ⁱ⁾ or `w^{(t+1)}`; return "" for an exponent."""
        is_braced = self.lookahead_is("^", "{", "(")
        if not (is_braced or self.lookahead_is("^", "(", "word", ")")):
            return ""
        start = 2 + is_braced
        end = self.find_closer(start)
        text = "".join(token.text for token in map(self.peek, range(start, end)))
        pattern = r"[0-9]{1,3}|[ijklmnNt](?:[-+][0-9])?" if is_braced and base != "e" else "i"
        declared = self._get_declared(base, accent, segments)
        is_exponent = not is_braced and declared is not None and is_scalar(declared)
        if is_exponent or not re.fullmatch(pattern, text) or self.peek(end + is_braced).kind != ")}"[is_braced]:
            return ""
        self.position += end + 1 + is_braced
        return text

    def _parse_offset_subscript(self, base: str, accent: str, segments: list[str]) -> str:
        """Parse the subscript of a name such as `S_{N+1}`; return "" if it is the index of an element instead."""
        if not any(self.lookahead_is("_", "{", "word", sign, "number", "}") for sign in "+-"):
            return ""
        letter, sign, offset = self.peek(2).text, self.peek(3).kind, self.peek(4).text
        subscript = letter + sign + offset
        array = self._get_declared(base, accent, segments)
        sizes = [size for size in get_shape(array) if isinstance(size, SymbolicDimension)] if array else []
        is_in_range = (
            bool(sizes)
            and sizes[0].names == (letter,)
            and offset.isdigit()
            and int(sign + offset) < sizes[0].offset + sizes[0].first_index
        )
        is_element = (
            self.is_index(letter) or (is_in_range and not self._is_matrix(base, accent)) or not offset.isdigit()
        )
        if is_element and not self._get_declared(base, accent, [*segments, subscript]):
            return ""
        self.position += 6
        return subscript

    def _has_formula_subscript(self) -> bool:
        return self.lookahead_is("_", "{") and any(self.peek(k).kind in "+-" for k in self.iter_level_offsets(2))

    def _peek_adjacent_run(self) -> list[str]:
        """Return the next letters and integers that have no space between them."""
        run: list[str] = []
        while len(run) < 8 and (self.is_adjacent("word", len(run)) or self.is_adjacent("number", len(run))):
            if "." in (text := self.peek(len(run)).text):
                break
            run.append(text)
        return run

    def _find_declared_prefix(self, base: str, accent: str, segments: list[str], run: list[str]) -> list[str]:
        """Return the longest prefix of `run` that completes a declared name."""
        prefixes = (run[:k] for k in range(len(run), 0, -1))
        return next((s for s in prefixes if self._get_declared(base, accent, segments + s) is not None), [])

    def _parse_subscript(self, base: str, accent: str, segments: list[str]) -> list[str]:
        """Without braces, `s_xy` and `A_ij` have a two-letter subscript, but `x_iy_i` has one-letter subscripts."""
        if self.lookahead_is("{"):
            return self.parse_subscript_group()
        first = self._parse_segment()
        run = self._peek_adjacent_run()
        symbol = self._get_declared(base, accent, segments)
        if declared := self._find_declared_prefix(base, accent, [*segments, first], run):
            run = self._extend_by_sequences(base, accent, [*segments, first], declared, run)
        elif "".join([first, *run]) in SUBSCRIPT_WORDS:
            pass
        elif self.is_index(first) or first.isdigit() or (symbol and not is_scalar(symbol)):
            allows_second_index = not symbol or 1 not in get_shape(symbol) or first.isdigit()
            run = run[:1] if run and allows_second_index and self.is_index(run[0]) else []
        elif self.peek(len(run)).kind in ("_", "accent"):
            run = run[:-1]
        elif self._get_declared(base, accent, [*segments, first]) and Trait.SEQUENCE not in self.get_traits(first):
            # The rest are factors, except after a sequence: s_xy is not s_x y.
            run = self._extend_by_sequences(base, accent, [*segments, first], [], run)
        self.position += len(run)
        return [first, *run]

    def _extend_by_sequences(
        self, base: str, accent: str, segments: list[str], declared: list[str], run: list[str]
    ) -> list[str]:
        """Return `run` if only sequences follow its prefix `declared`, else that prefix: `S_wxx` is not `S_wx x`."""

        def is_sequence(name: str) -> bool:
            is_implied = base == "S" and name in ("x", "y") and name not in self.scope.names
            return is_implied or Trait.SEQUENCE in self.get_traits(name)

        if self.peek(len(run)).kind in ("_", "accent"):
            run = run[: max(len(run) - 1, len(declared))]  # that letter starts the next name
        symbol = self._get_declared(base, accent, segments + declared)
        is_statistic = symbol and is_scalar(symbol) and (base == "S" or is_sequence(segments[-1]))
        return run if is_statistic and all(map(is_sequence, run[len(declared) :])) else declared

    def _parse_implicit_subscript(self, base: str, accent: str, segments: list[str]) -> list[str]:
        """Parse a subscript that has no `_`: `x1`, `xi`, `Sxy`."""
        run = self._peek_adjacent_run()
        if not run or base.startswith("`") or (segments and not segments[-1].isdigit()):
            return []
        if self.peek(len(run)).kind in ("_", "accent") and not run[-1].isdigit():
            run.pop()  # that letter starts the next name
        declared = self._find_declared_prefix(base, accent, segments, run)
        if declared and not (base == "S" and run[:2] in (["x", "x"], ["x", "y"], ["y", "y"]) and not declared[1:]):
            return declared
        if run and run[0].isdigit() and not segments:
            return run[:1]
        if base == "S" and not segments and "S" not in self.scope.names and len(run) >= 2:
            return run[:2] if "".join(run[:2]).islower() else []
        symbol = self._get_declared(base, accent, segments)
        is_indexable = not is_scalar(symbol) if symbol else bool(self.sum_indices)
        return run[:1] if run and is_indexable and self.is_index(run[0]) else []

    def _get_declared(self, base: str, accent: str, segments: list[str]) -> Term | None:
        return self.scope.resolve_name(join_name(base, accent, "".join(segments)))

    def _resolve_name(self, base: str, accent: str, segments: list[str]) -> Term:
        if make_index_symbol(base) in self.sum_indices and not segments:
            return make_index_symbol(base)
        if (declared := self._get_declared(base, accent, segments)) is not None:
            return declared
        symbol = self._get_declared(base, "", segments) if accent == "bar" else None
        if symbol and (is_complex(symbol) or not is_scalar(symbol)):
            return self.apply_overline(symbol)
        for split in range(len(segments) - 1, -1, -1):
            symbol = self._get_declared(base, accent, segments[:split])
            if symbol and (indices := self._resolve_indices(symbol, segments[split:])):
                return Element(symbol, indices)
        matrix = None if accent else self.get_matrix(base)
        if matrix and len(indices := self._resolve_indices(matrix, segments)) == 2:
            return Element(matrix, indices)  # aᵢⱼ is an entry of A
        if base == "I" and "I" not in self.scope.names and len(segments) == 1 and segments[0] not in ("i", "j"):
            return Identity(int(segments[0]) if segments[0].isdigit() else make_dimension(segments[0]))
        if len(segments) == 2 and self.is_index(segments[0]) and _is_position(segments[1]):  # xᵢ₁
            array = self._get_declared(base, accent, []) or Symbol(join_name(base, accent))
            return Element(array, tuple(map(self.resolve_index, segments)))
        split = len(segments)
        while split and self.is_index(segments[split - 1]):
            split -= 1
        name = join_name(base, accent, "".join(segments[:split]))
        symbol = self.scope.resolve_name(name) or Symbol(name)
        return Element(symbol, tuple(map(self.resolve_index, segments[split:]))) if segments[split:] else symbol

    def _resolve_indices(self, symbol: Term, segments: list[str]) -> tuple[Term, ...]:
        """Return `segments` as indices into the array `symbol`, or () if they are not valid indices."""
        sizes = get_shape(symbol).axes
        if len(sizes) == 2 and len(segments) == 1 and segments[0].isdigit():
            segments = list(segments[0]) if len(segments[0]) == 2 else []  # A₁₂ is an entry; A₁ is another matrix

        def is_valid_index(segment: str, size: Dimension) -> bool:
            if segment.isdigit():
                first, last = (get_rational_value(bound) for bound in get_index_bounds(size))
                return (first or 0) <= int(segment) <= (last or int(segment))
            is_last = make_dimension(segment) == size or (segment == "n" and "n" not in self.scope.names)
            return is_last or self.is_index(segment)

        is_valid = len(segments) <= len(sizes) and all(map(is_valid_index, segments, sizes))
        return tuple(map(self.resolve_index, segments)) if is_valid else ()

    def apply_overline(self, body: Term) -> Term:
        """Return the mean of `body`, or its conjugate if it is complex and contains no sequence."""
        is_conjugate = is_complex(body) and not find_unindexed_arrays(body, include_vectors=False)
        return Call("conj", body) if is_conjugate else self.make_mean(body)

    def make_mean(self, body: Term) -> Mean:
        index = min(get_free_indices(body), key=_get_index_sort_key, default=make_index_symbol("i"))
        body, index, (_, count) = self.bind_index(body, index)
        return Mean(body, index, count)

    def bind_index(self, body: Term, index: Symbol | None) -> tuple[Term, Symbol, tuple[Term, Term]]:
        """Return `body` with its unindexed sequences indexed, the index (chosen if None), and its default bounds."""
        if index is None:
            free = [candidate for candidate in get_free_indices(body) if candidate not in self.sum_indices]
            is_outermost = not any(outer is None for outer in self.sum_indices)
            index = (min if is_outermost else max)(free, key=_get_index_sort_key, default=None)
        if index is None and not find_unindexed_arrays(body, include_vectors=False):  # rebind an outer sum's index
            index = min(get_free_indices(body), key=_get_index_sort_key, default=None)
        if index is None:
            outer_names = [outer.name for outer in self.sum_indices if outer]
            index = make_index_symbol(make_fresh_name(INDEX_LETTERS, outer_names))
        unindexed = find_unindexed_arrays(body, include_vectors=not depends_on(body, [index]))
        body = _index_arrays(body, {sequence: Element(sequence, (index,)) for sequence in unindexed})
        length = find_index_dimension(body, index) or self.scope.sequence_length or DEFAULT_DIMENSION
        return body, index, get_index_bounds(length)


def _is_position(segment: str) -> bool:
    return segment.isdigit() and int(segment[:9]) > 0


def _get_index_sort_key(index: Symbol) -> str:
    return "" if index.name == "n" else index.name


# Their operands are not indexed.
_VECTOR_OPERATORS = (
    Element | Sum | Product | Mean | Transpose | Adjoint | Norm | WeightedNorm | Moment | Covariance | Block
)


def _takes_whole_arrays(term: Term) -> bool:
    """In f(xᵢ, w), only the argument with an index is an element."""
    is_indexed_call = isinstance(term, Apply) and any(isinstance(argument, Element) for argument in term.children)
    return is_indexed_call or isinstance(term, _VECTOR_OPERATORS)


def find_unindexed_arrays(term: Term, include_vectors: bool) -> list[Symbol]:
    if isinstance(term, Symbol):
        is_vector = term.shape != SCALAR and term.shape.columns == 1
        return [term] if is_vector and (include_vectors or Trait.SEQUENCE in term.traits) else []
    children = [] if _takes_whole_arrays(term) else term.children
    return [*find_unindexed_arrays(child, include_vectors) for child in children]


def _index_arrays(term: Term, elements: dict[Symbol, Element]) -> Term:
    if isinstance(term, Symbol):
        return elements.get(term, term)
    if _takes_whole_arrays(term):
        return term
    indexed = term.map(lambda child: _index_arrays(child, elements))
    return Mul(indexed.children) if isinstance(term, Hadamard) and indexed != term else indexed


def index_sequences(term: Term) -> Term:
    """Index each unindexed sequence in `term` by i, so that `x − x̄` becomes `xᵢ − x̄`."""
    sequences = find_unindexed_arrays(term, include_vectors=False)
    return _index_arrays(term, {s: Element(s, (make_index_symbol("i"),)) for s in sequences})
