"""Operator precedence: relations, sums, products, postfix operators and primaries."""

from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise

from msgspec.structs import astuple

from lsqwork import limits
from lsqwork.errors import LimitError, Span
from lsqwork.notation.function_names import check_function_names
from lsqwork.notation.lexer import Token
from lsqwork.notation.namespace import Namespace
from lsqwork.notation.parser.dots import Progression, collapse_dots
from lsqwork.notation.parser.names import NameParser
from lsqwork.notation.shape_inference import get_tentative_shape, is_capital
from lsqwork.notation.token_stream import RELATIONS
from lsqwork.terms import (
    DOTS,
    ONE,
    SCALAR,
    ZERO,
    Add,
    Adjoint,
    Block,
    Call,
    Div,
    Element,
    Filled,
    Hadamard,
    Inverse,
    Matrix,
    Neg,
    Number,
    Pow,
    Product,
    Relation,
    Shape,
    ShapeError,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    UnknownDimension,
    add_accent,
    get_factors,
    get_free_symbols,
    get_rational_value,
    get_shape,
    get_summands,
    is_complex,
    make_product,
    make_sum,
    make_system,
)

type PrefixParser = Callable[[Parser], Term | None]

POSTFIX_OPERATORS: dict[str, Callable[[Term], Term]] = {
    **dict.fromkeys(["T", "t", "⊤", "'"], Transpose),
    **dict.fromkeys(["H", "†", "*"], Adjoint),
    **dict.fromkeys(["-T", "-⊤"], lambda body: Transpose(Inverse(body))),
    "-1": Inverse,
    "+": lambda body: Call("pinv", body),
}
DOT_PRODUCTS = ("·", "⋅", "∙", "・", "\\cdot")  # inner products if both operands are vectors


def make_interval(centre: Term, radius: Term) -> Matrix:
    """Return `centre ± radius` as the column vector of its two endpoints."""
    return Matrix((Add((centre, Neg(radius))), Add((centre, radius))))


def is_interval(term: Term) -> bool:
    """Whether `term` has the form that `centre ± radius` parses to."""
    match term:
        case Matrix((_, Add((centre, radius)))):
            return term == make_interval(centre, radius)
    return False


class Parser(NameParser):
    """Parses one statement.

    `prefix_parsers` maps a token kind to the parser of the primary that it starts. Ambiguous constructs are numbered
    in order; those in `alternatives` take their less common interpretation.
    """

    def __init__(
        self, text: str, scope: Namespace, prefix_parsers: Mapping[str, PrefixParser], alternatives: Container[int]
    ) -> None:
        super().__init__(text, scope)
        check_function_names(text, self.tokens, scope.reserved_names | scope.variables)
        self.prefix_parsers = prefix_parsers
        self.alternatives, self.ambiguity_count = alternatives, 0
        self.spans: dict[Term, tuple[Token, Token]] = {}  # the first and last token of each subterm
        self.closing_brackets: list[str] = []  # one per open bracket; " " if spaces separate matrix entries
        self.depth = 0

    def parse_relations(self) -> Term:
        """Parse an expression or relations. A chain `a = b = c` and a list `a = 1, b = 2` both give a system."""
        relations: list[Relation] = []
        while True:
            first, left = self.peek(), self.parse_expression()
            if not relations and self.peek().kind in ("end", "∼"):
                return left
            if self.peek().kind not in RELATIONS:
                raise self.make_unexpected_error()
            while self.peek().kind in RELATIONS:
                sign, following, right = self.consume().kind, self.peek(), self.parse_expression()
                relations.append(Relation(left, sign, right))
                self.record_span(relations[-1], first)
                first, left = following, right
            if self.lookahead_is("end"):
                return make_system(relations)
            if not (self.accept(",") or self.accept(";")):
                raise self.make_unexpected_error()

    def parse_expression(self) -> Term:
        first = self.peek()
        terms = [self.parse_signed(self.parse_product)]
        while self.peek().kind in "+-" and not (self._starts_next_entry() and not self.peek(1).has_leading_space):
            sign, operand = self.consume().kind, self.parse_signed(self.parse_product)
            terms.append(Neg(operand) if sign == "-" else operand)
        if self.closing_brackets[-1:] == ["}"] and self.accept("over-line"):
            return self.record_span(Div(make_sum(terms), self._parse_nested(self.parse_expression)), first)
        total = make_sum(collapse_dots(self, terms, _make_sum_over))
        return self.record_span(make_interval(total, self.parse_product()) if self.accept("±") else total, first)

    def parse_product(self, is_at_end: Callable[[], bool] = lambda: False) -> Term:
        first = self.peek()
        operands = [self.parse_power()]
        operator_count = 0
        while not is_at_end():
            if self.accept("*"):
                is_dot = self.peek(-1).text in DOT_PRODUCTS and not self.sum_indices
                operands.append(self.parse_signed(self.parse_power))
                if is_dot and is_column_vector(make_product(operands[:-1])) and is_column_vector(operands[-1]):
                    operands[:-1] = [Transpose(make_product(operands[:-1]))]
            elif self.accept("/"):
                self._check_depth(operator_count := operator_count + 1)
                operands = [self.record_span(Div(make_product(operands), self._parse_denominator()), first)]
            elif self.accept("⊙"):
                self._check_depth(operator_count := operator_count + 1)
                parse_operand = partial(self.parse_product, lambda: is_at_end() or self.peek().kind in "*/⊙")
                right = self._parse_nested(partial(self.parse_signed, parse_operand))
                operands = self._multiply_entrywise(make_product(operands), right)
                self.record_span(make_product(operands), first)
            elif self.has_next_factor():
                operands.append(self.parse_power())
            else:
                break
            match operands[-2:]:  # a flat list is a column, unless it can only be a row: [1 2] [3; 4]
                case [Matrix(row, 1), Matrix(cells, width)] if (
                    len(row) * width == len(cells) and row[1:] and not operands[2:]
                ):
                    operands[-2] = Matrix(row, len(row))
        if DOTS in operands and all(get_tentative_shape(operand) == SCALAR for operand in operands):
            operands = collapse_dots(self, operands, lambda progression: Product(*astuple(progression)))
        return self.record_span(make_product(operands), first)

    def _multiply_entrywise(self, left: Term, right: Term) -> list[Term]:
        """Return the factors of `left ⊙ right`, which is an ordinary product if an operand is known to be a scalar."""
        for operand in (left, right):
            if get_tentative_shape(operand) == SCALAR and not any(map(self.is_undeclared, get_free_symbols(operand))):
                return [*(get_factors(left) or [left]), right]
        return [Hadamard((*(left.factors if isinstance(left, Hadamard) else [left]), right))]

    def parse_until(self, closer: str) -> Term:
        """Parse an expression and the `closer` after it."""
        self.closing_brackets.append(closer)
        term = self.parse_expression()
        self.closing_brackets.pop()
        self.expect(closer)
        return term

    def parse_list(self, closer: str) -> list[Term]:
        """Parse comma-separated expressions and the `closer` after them."""
        self.closing_brackets.append(closer)
        terms = [self.parse_expression()]
        while self.accept(","):
            terms.append(self.parse_expression())
        self.closing_brackets.pop()
        self.expect(closer)
        return terms

    def parse_summand[T](self, parse: Callable[[], T]) -> T:
        """Call `parse` as under a sum with an implicit index."""
        self.sum_indices.append(None)
        body = parse()
        self.sum_indices.pop()
        return body

    def parse_power(self) -> Term:
        first, term = self.peek(), self.parse_primary()
        operator_count = 0
        while (extended := self._parse_postfix(term)) is not None:
            self._check_depth(operator_count := operator_count + 1)
            term = self.record_span(extended, first)
        return term

    def parse_primary(self) -> Term:
        first = self.peek()
        parse = self.prefix_parsers.get(first.kind)
        if not parse or (term := self._parse_nested(lambda: parse(self))) is None:
            raise self.make_unexpected_error()
        return self.record_span(term, first)

    def parse_signed(self, parse: Callable[[], Term]) -> Term:
        if self.peek().kind not in "+-":
            return parse()
        sign, operand = self.consume().kind, self._parse_nested(lambda: self.parse_signed(parse))
        return Neg(operand) if sign == "-" else operand

    def choose_alternative(self) -> bool:
        """Count an ambiguous construct, and return whether to take its less common interpretation."""
        self.ambiguity_count += 1
        return self.ambiguity_count - 1 in self.alternatives

    def record_span(self, term: Term, first: Token) -> Term:
        self.spans.setdefault(term, (first, self.tokens[max(self.position - 1, 0)]))
        return term

    def get_span(self, term: Term) -> Span:
        if term not in self.spans:
            return Span(self.text, 0, len(self.text))
        first, last = self.spans[term]
        return Span(self.text, first.start, max(first.end, last.end))

    def _parse_nested[T](self, parse: Callable[[], T]) -> T:
        self.depth += 1
        self._check_depth(0)
        term = parse()
        self.depth -= 1
        return term

    def _check_depth(self, extra_depth: int) -> None:
        if self.depth + extra_depth > limits.NESTING:
            raise LimitError("maths.too-deep", limit=limits.NESTING).with_location(self.get_span_from(self.peek()))

    def _starts_next_entry(self) -> bool:
        return self.closing_brackets[-1:] == [" "] and self.peek().has_leading_space

    def has_next_factor(self) -> bool:
        kind = self.peek().kind
        is_second_number = (
            kind == "number" == self.peek(-1).kind and self.peek(-2).kind not in "^_" and not self.has_filled_array()
        )
        is_closer = [kind] == self.closing_brackets[-1:]
        return kind in self.prefix_parsers and not (is_closer or is_second_number or self._starts_next_entry())

    def has_filled_array(self) -> bool:
        """Whether a sized array of zeros or ones, such as `1_n`, is next."""
        return self.lookahead_is("number", "_") and self.peek().text in ("0", "1")

    def parse_adjacent_factors(self) -> Term:
        """Parse a product that contains no space, such as the 2x of `sin 2x`."""
        operands = [self.parse_power()]
        while self.is_adjacent("word") or self.is_adjacent("over"):
            operands.append(self.parse_power())
        return make_product(operands)

    def _parse_denominator(self) -> Term:
        """`1/2n` is n/2; its alternative interpretation is 1/(2n)."""
        denominator = self.parse_signed(self.parse_power)
        operands = [denominator]
        while (
            isinstance(denominator, Transpose | Adjoint)
            and self.has_next_factor()
            and (len(operands) == 1 or is_capital(operands[-1]))
        ):
            operands.append(self.parse_power())  # a row vector cannot be a divisor: aᵀb/aᵀa
        if self.is_adjacent("word") and self.choose_alternative():
            operands += get_factors(self.parse_adjacent_factors())
        elif self.peek().kind in ("word", "Σ", "function") and self.has_next_factor() and self.choose_alternative():
            operands += get_factors(self.parse_product(lambda: self.peek().kind in "*/"))
        return make_product(operands)

    def peek_postfix_operator(self) -> tuple[str, int]:
        """Return the next key of POSTFIX_OPERATORS and its token count, or ("", 0)."""
        if self.peek().kind in ("'", "⊤", "†"):
            return self.peek().kind, 1
        if self.is_adjacent("ᵗ") and (
            self.peek(1).has_leading_space or self.peek(1).kind not in self.prefix_parsers or self.choose_alternative()
        ):
            return "T", 1
        if not self.lookahead_is("^"):
            return "", 0
        if self.peek(1).kind in "{(" and (last := self.find_closer(2)) <= 4:
            inside, length = range(2, last), last + 1
        else:
            inside = range(1, length := 2 + (self.peek(1).kind == "-"))
        tokens = [self.peek(k) for k in inside]
        operator = "".join(token.text if token.kind in ("word", "number") else token.kind for token in tokens)
        return (operator, length) if operator in POSTFIX_OPERATORS else ("", 0)

    def _parse_postfix(self, term: Term) -> Term | None:
        operator, length = self.peek_postfix_operator()
        if operator and not self._is_exponent(operator, length, term):
            self.position += length
            if operator == "*" and isinstance(term, Symbol) and not is_complex(term):
                return self.scope.resolve_name(add_accent(term, "star").name) or add_accent(term, "star")
            if isinstance(term, Number) and POSTFIX_OPERATORS[operator] is Transpose:
                if term in (ZERO, ONE):
                    return Filled(1 if term == ONE else 0, Shape(UnknownDimension(str(self.peek().start)), 1)).T
                raise self.make_error("ones", self.peek(-1))
            is_sequence = isinstance(term, Symbol) and Trait.SEQUENCE in term.traits
            if operator == "'" and is_sequence and self.lookahead_is("_"):
                raise self.make_unexpected_error()  # x′ᵢ is a distinct name, not a transpose
            if operator == "*" and is_complex(term) and self.choose_alternative():  # in physics, * is the conjugate
                return Call("conj", term)
            is_pseudo = operator == "†" and is_capital(term) and not is_complex(term) and self.choose_alternative()
            return POSTFIX_OPERATORS["+" if is_pseudo else operator](term)
        if self.accept("^"):
            return self._parse_exponent(term)
        if self.accept("_"):
            return Element(term, tuple(map(self.resolve_index, self.parse_subscript_group())))
        return self.parse_bracket_index(term) if self.is_adjacent("[") else None

    def _is_exponent(self, operator: str, length: int, base: Term) -> bool:
        """Whether the superscript letter `operator`, which spans `length` tokens, is an exponent of `base`."""
        if not operator.isalpha() or base.contains(Matrix | Block | Filled):
            return False
        if isinstance(base, Element):
            is_scalar = not isinstance(base.base, Symbol) or len(base.indices) == 2 or 1 in base.base.shape
        else:
            is_scalar = all(symbol.shape == SCALAR for symbol in get_free_symbols(base))
        if not is_scalar or operator in self.scope.names:
            return is_scalar
        return operator == "t" and not is_capital(base) and not self._is_lowercase_transpose(base, self.peek(length))

    def _is_lowercase_transpose(self, base: Term, following: Token) -> bool:
        """Whether `^t` transposes an undeclared `base`, as in `(Ax-b)^t` and `x^t x` but not `e^t` or `(1+r)^t`."""
        undeclared = [s for s in get_free_symbols(base) if not s.traits and self.scope.resolve_name(s.name) is None]
        kinds = ["t" if token.text == "t" else token.kind for token in self.tokens if token.kind not in "{("]
        is_variable = "t" in self.scope.variables or any(b == "t" and a != "^" for a, b in pairwise(["", *kinds]))
        if not undeclared or any(get_rational_value(summand) for summand in get_summands(base)):
            return False
        if any(map(is_capital, undeclared)) or is_variable:
            return any(map(is_capital, undeclared)) and "t" not in self.scope.variables
        if base == Symbol("e"):
            return following.text == "e" and self.tokens[self.tokens.index(following) + 1].kind != "^"
        has_matrix_operator = any(token.kind == "‖" or token.text in ("tr", "det", "norm") for token in self.tokens)
        return following.kind in ("word", "over", "(", "*") or has_matrix_operator

    def _parse_exponent(self, base: Term) -> Term:
        """An exponent is one token or one bracket. `10^12` keeps both digits, and `2^3^2` is right-associative."""
        first = self.peek()
        exponent = self.parse_signed(lambda: self.parse_letter() if self.lookahead_is("word") else self.parse_primary())
        if isinstance(exponent, Number) and first.kind == "number" and self.accept("^"):
            exponent = self._parse_nested(partial(self._parse_exponent, exponent))
        if (value := get_rational_value(exponent)) and abs(value) > limits.EXPONENT:
            raise LimitError("maths.exponent", limit=limits.EXPONENT).with_location(self.get_span_from(first))
        is_euler = base == Symbol("e") and "e" not in self.scope.names and get_rational_value(exponent) is None
        return Call("exp", exponent) if is_euler else Pow(base, exponent)


def _make_sum_over(progression: Progression) -> Term:
    body, *index_range = astuple(progression)
    return Neg(Sum(body.body, *index_range)) if isinstance(body, Neg) else Sum(body, *index_range)


def is_column_vector(term: Term) -> bool:
    """Whether `term` is a column that is not made of sequences alone."""
    with suppress(ShapeError):
        rows, columns = get_shape(term)
        symbols = get_free_symbols(term)
        return columns == 1 != rows and not (symbols and all(Trait.SEQUENCE in s.traits for s in symbols))
    return False
