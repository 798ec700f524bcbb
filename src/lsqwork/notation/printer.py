"""Formatting of terms: one algorithm for precedence, brackets and signs, parameterized by a dialect table."""

from enum import IntEnum
from functools import reduce
from typing import assert_never

from lsqwork.notation.dialects import DIALECTS, PLAIN, UNICODE
from lsqwork.notation.name_printer import NamePrinter, get_style
from lsqwork.notation.shape_inference import get_tentative_shape
from lsqwork.notation.token_tables import GREEK
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    ONE,
    SCALAR,
    ZERO,
    Add,
    Adjoint,
    Apply,
    Array,
    Block,
    Call,
    Covariance,
    Derivative,
    Differential,
    Dimension,
    Distribution,
    Div,
    Element,
    Filled,
    Hadamard,
    Highlight,
    Identity,
    Inverse,
    Matrix,
    Mean,
    Moment,
    Mul,
    Neg,
    Norm,
    NormalDensity,
    Number,
    Pow,
    Product,
    Relation,
    Special,
    Sum,
    Symbol,
    System,
    Term,
    Transpose,
    UnknownDimension,
    WeightedNorm,
    add_accent,
    as_node,
    depends_on,
    find_index_dimension,
    get_free_indices,
    get_free_symbols,
    get_index_bounds,
    get_length,
    is_scalar,
    split_name,
)


class Precedence(IntEnum):
    """How tightly a formatted term binds."""

    SUM = 0
    OPERATOR = 1  # Σ and ∂/∂a, whose operand includes all following factors
    PRODUCT = 2
    POWER = 3
    ATOM = 4


def format_term(term: Term, dialect: str = "unicode", use_school_notation: bool = False) -> str:
    """Format `term` as plain, unicode, latex or typst. `use_school_notation` gives ᵗA and E for Aᵀ and I."""
    return Printer(DIALECTS[dialect], use_school_notation).format_term(term)


class Printer(NamePrinter, frozen=True):
    """Formats terms in one dialect. Subclasses override methods to add layout."""

    def format_term(self, term: Term) -> str:
        match term := as_node(term):
            case Number(value, literal):
                digits, _, exponent = literal.lower().partition("e")
                if exponent:
                    return self.format_construct("scientific", digits, str(int(exponent)))
                return literal or str(value)
            case Symbol(name):
                return self.format_name(name, style=get_style(term))
            case Special(name):
                return self.format_construct(name)
            case Identity(size):
                return self.format_identity(size, show_size=self.dialect is PLAIN)
            case Filled(value, shape) if any(isinstance(size, UnknownDimension) for size in shape):
                return self.format_construct("filled", str(value))
            case Filled(value, shape):
                sizes = [self.format_size(size) for size in shape[: 1 + (shape.columns != 1)]]
                subscript = self.format_construct("by", *sizes) if sizes[1:] else sizes[0]
                return self.format_construct("filled", str(value)) + self.dialect.format_subscript(subscript)
            case Call("tr" | "det" | "rank" as function, Identity(size)):
                argument = self.format_construct("brackets", self.format_identity(size, show_size=True))
                return self.format_construct("function", function) + argument
            case Add(terms):
                first, *others = terms
                return " ".join([self.format_first_summand(first), *map(self.format_signed_summand, others)])
            case Neg(body):
                return self.format_construct("minus") + self.format_operand(body, Precedence.OPERATOR)
            case Mul(factors):
                return self.format_product(factors)
            case Hadamard(factors):
                return self.format_construct("entrywise").join(map(self.format_entrywise_factor, factors))
            case Div(numerator, denominator) if self.dialect.is_2d_layout:
                return self.format_construct("fraction", self.format_term(numerator), self.format_term(denominator))
            case Div(numerator, denominator):
                precedence = Precedence.POWER if isinstance(numerator, Div) else Precedence.PRODUCT
                text = self.format_operand(numerator, precedence)
                return self.format_construct("fraction", text, self.format_operand(denominator, Precedence.POWER))
            case Pow(base, exponent):
                power = (self if self.dialect.is_2d_layout else Printer(self.dialect)).format_term(exponent)
                is_wide = isinstance(base, Mean) and not isinstance(base.body, Element) and self.dialect.is_2d_layout
                text = self.format_bracketed(base) if is_wide else self.format_operand(base, Precedence.ATOM)
                return text + self.dialect.format_superscript(power)
            case Transpose(body):
                name = "left-transpose" if self.use_school_notation else "transpose"
                return self.format_construct(name, self.format_operand(body, Precedence.ATOM))
            case Adjoint(body) | Inverse(body):
                return self.format_construct(type(term).__name__.lower(), self.format_operand(body, Precedence.ATOM))
            case Norm(body, kind):
                subscript = kind and self.dialect.format_subscript(kind)
                return self.format_construct("norm", self.format_between_bars(body)) + subscript
            case WeightedNorm(body, weight):
                return self.format_construct("norm", self.format_between_bars(body)) + self.format_weight(weight)
            case Call("pinv", body):
                return self.format_construct("pinv", self.format_operand(body, Precedence.ATOM))
            case Call("abs", body):
                return self.format_construct("abs", self.format_between_bars(body))
            case Call("sqrt" | "conj" | "ramp" as function, body):
                return self.format_construct(function, self.format_term(body))
            case Call(function, body):
                return self.format_construct("function", function) + self.format_bracketed(body)
            case Apply(function, arguments):
                return self.format_call(function, arguments)
            case Element(base, indices):
                return self.format_element(base, indices)
            case Matrix() | Block():
                return self.format_matrix(term)
            case Array():
                return self.format_array(term)
            case Sum() | Product():
                return self.format_reduction(term)
            case Mean(Element(Symbol(name) as base, (position,)), index) if (
                position == index and not split_name(name)[1] and name[0] != "`"
            ):
                return self.format_name(add_accent(Symbol(name), "bar").name, style=get_style(base))
            case Mean(body, index):
                elements = {e: e.base for e in body.find_all(Element) if e.indices == (index,)}
                return self.format_construct("mean", self.format_term(_remove_indices(body, elements)))
            case Derivative(body, variable):
                return self.format_derivative(body, variable)
            case Differential(body):
                text = self.format_term(body) if _is_name(body) else self.format_bracketed(body)
                return self.format_construct("differential", text)
            case Moment(kind, body):
                return self.format_construct("moment", kind, self.format_term(body))
            case Covariance(left, right):
                return self.format_construct("moment", "Cov", self.format_list((left, right)))
            case NormalDensity(value, mean, covariance):
                has_bars = any(call.function == "abs" for call in value.find_all(Call))
                text = self.format_bracketed(value) if has_bars else self.format_term(value)
                text = self.format_construct("given", text, self.format_parameters(mean, covariance))
                return self.format_construct("normal") + self.enclose_text(text, term)
            case Distribution(variable, mean, covariance, is_normal):
                parameters = self.enclose_text(self.format_parameters(mean, covariance), term)
                name = self.format_construct("normal") * is_normal
                return self.format_construct("distribution", self.format_term(variable), name + parameters)
            case Relation(left, sign, right):
                return f"{self.format_term(left)} {self.format_construct(sign)} {self.format_term(right)}"
            case System(relations):
                return self.format_list(relations, "and")
            case Highlight(Neg(body)):
                return self.format_term(Neg(Highlight(body)))
            case Highlight(body):
                return self.format_construct("highlight", self.format_term(body))
            case _:
                assert_never(term)

    def format_identity(self, size: Dimension, show_size: bool) -> str:
        name = "E" if self.use_school_notation and self.dialect is not PLAIN else "I"
        is_shown = show_size and not isinstance(size, UnknownDimension) and get_index_bounds(size)[0] == ONE
        return name + self.dialect.format_subscript(self.format_size(size)) if is_shown else name

    def format_size(self, size: Dimension) -> str:
        """Format `size` as in a declaration in plain text, and as its length elsewhere."""
        first, last = get_index_bounds(size)
        is_range = first == ZERO and self.dialect is PLAIN
        text = f"0..{self.format_term(last)}" if is_range else self.format_term(get_length(size))
        return text if self.dialect.is_2d_layout else text.replace(" ", "")

    def format_entrywise_factor(self, term: Term) -> str:
        return self.format_bracketed(term) if isinstance(term, Div) else self.format_operand(term, Precedence.POWER)

    def format_weight(self, weight: Term) -> str:
        """A weight named F is bracketed, to differ from the Frobenius norm."""
        text = self.format_term(weight)
        return self.dialect.format_subscript(self.format_bracketed(weight) if text == "F" else text)

    def format_call(self, function: Symbol, arguments: tuple[Term, ...]) -> str:
        """Each trailing `_` in the name of `function` stands for a leading argument that is written as a subscript."""
        name = function.name.rstrip("_")
        count = len(function.name) - len(name)
        head = self.format_element(Symbol(name), arguments[:count]) if count else self.format_term(function)
        return head + self.format_construct("brackets", self.format_list(arguments[count:]))

    def format_parameters(self, mean: Term, covariance: Term) -> str:
        return self.format_list((ZERO if isinstance(mean, Filled) and not mean.value else mean, covariance))

    def get_precedence(self, term: Term) -> Precedence:
        match term:
            case Highlight(body):
                return self.get_precedence(body)
            case Add() | Neg() | Relation() | Distribution():
                return Precedence.SUM
            case Hadamard():
                return Precedence.PRODUCT
            case Sum() | Product():
                return Precedence.POWER if self.dialect is PLAIN else Precedence.OPERATOR
            case Derivative(body, variable) if not (_is_name(body) and is_scalar(variable)):
                return Precedence.OPERATOR
            case Mul(factors):
                return min(Precedence.PRODUCT, self.get_precedence(factors[-1]) or Precedence.PRODUCT)
            case Div() | Derivative():
                return Precedence.POWER if self.dialect.is_2d_layout else Precedence.PRODUCT
            case Number(_, literal) if "e" in literal.lower() and self.dialect.is_2d_layout:
                return Precedence.PRODUCT
            case Pow() | Transpose() | Adjoint() | Inverse() | Call("pinv") | Differential():
                return Precedence.POWER
            case Matrix(width=1) if not self.dialect.is_2d_layout:  # `[6, 0]^T` would be read as a column
                return Precedence.POWER
        return Precedence.ATOM

    def format_operand(self, term: Term, min_precedence: Precedence) -> str:
        return self.format_term(term) if self.get_precedence(term) >= min_precedence else self.format_bracketed(term)

    def format_bracketed(self, term: Term) -> str:
        return self.enclose_text(self.format_term(term), term)

    def enclose_text(self, text: str, term: Term) -> str:
        """Put `text` in round brackets that are tall enough for `term`."""
        is_tall = term.contains(Div | Sum | Product | Derivative | Matrix | Block)
        return self.format_construct("tall-brackets" if is_tall else "brackets", text)

    def format_between_bars(self, body: Term) -> str:
        """Pad a body that starts or ends with a bar: `| |x| |` is not `||x||`."""
        text = self.format_term(body)
        return f" {text} " if "|" in (text[0], text[-1]) else text

    def format_list(self, terms: tuple[Term, ...], form_name: str = "comma") -> str:
        texts = [self.format_term(term) for term in terms]
        return reduce(lambda a, b: self.format_construct(form_name, a, b), texts)

    def format_first_summand(self, term: Term) -> str:
        return self.format_bracketed(term) if isinstance(_strip_highlight(term), Add) else self.format_term(term)

    def format_signed_summand(self, term: Term) -> str:
        """Format a summand other than the first, with its sign."""
        match term:
            case Highlight(Neg(body)):
                return self.format_signed_summand(Neg(Highlight(body)))
            case Neg(body):
                return f"{self.format_construct('minus')} {self.format_operand(body, Precedence.OPERATOR)}"
        return f"+ {self.format_operand(term, Precedence.OPERATOR)}"

    def format_product(self, factors: tuple[Term, ...]) -> str:
        segments = [self.format_factor(factor, after) for factor, after in zip(factors, [*factors[1:], None])]
        separators = map(self.get_factor_separator, factors, segments, factors[1:], segments[1:])
        return segments[0] + "".join(separator + segment for separator, segment in zip(separators, segments[1:]))

    def format_factor(self, term: Term, after: Term | None) -> str:
        """A Σ needs no brackets at the end of a product, or before another Σ over the same index."""
        inner, following = _strip_highlight(term), after and _strip_highlight(after)
        has_same_index = (
            isinstance(inner, Sum)
            and isinstance(following, Sum)
            and following.index == inner.index
            and Div not in (type(inner.body), type(following.body))
        )
        if isinstance(inner, Mul):
            return self.format_bracketed(term)
        if self.get_precedence(term) == Precedence.OPERATOR and (has_same_index or not after):
            return self.format_term(term)
        return self.format_operand(term, Precedence.POWER)

    def get_factor_separator(self, left: Term, before: str, right: Term, after: str) -> str:
        """Return the separator of two factors: × before a number or a label; nothing between matrices in Unicode."""
        first = next(subterm for subterm in right.walk() if not isinstance(subterm, Highlight | Pow | Inverse))
        is_numeric = isinstance(first, Number) or (isinstance(first, Div) and not get_free_symbols(first))
        is_numeric |= isinstance(first, Filled) and isinstance(left, Number) and not self.dialect.is_2d_layout
        is_bracketed = after.startswith(("(", "\\(", "\\left(", "lr("))
        if (is_numeric and not is_bracketed) or (isinstance(first, Symbol) and first.name[0] == "`"):
            return self.format_construct("times")
        are_matrices = _is_array(left) and _is_array(right) and "_" not in before[-4:] and before[-1] != "]"
        is_joined = self.dialect is UNICODE and (are_matrices or before[-1] + after[0] == ")(")
        return "" if is_joined else self.format_construct("beside")

    def format_element(self, base: Term, indices: tuple[Term, ...]) -> str:
        formatted_indices = [self.format_term(index) for index in indices]
        if isinstance(base, Symbol):
            return self.format_name(base.name, formatted_indices, get_style(base))
        return self.format_bracketed(base) + self.format_subscript(formatted_indices)

    def format_matrix(self, term: Matrix | Block) -> str:
        rows = [self.format_construct("next-entry").join(map(self.format_term, row)) for row in term.rows]
        if isinstance(term, Matrix):
            is_flat = term.width == 1
        else:  # [A, B] is a row of blocks, unless it looks like a list of rows or a column
            is_flat = len(rows) == 1 and rows[0][0] != "[" and SCALAR not in map(get_tentative_shape, term.entries)
        if is_flat and not self.dialect.is_2d_layout:
            return self.format_construct("column", self.format_construct("next-entry").join(rows))
        return self.format_construct("matrix", self.format_construct("next-row").join(rows))

    def format_array(self, term: Array) -> str:
        """Show the range of an index if the body does not imply it."""
        subscripts = []
        for index, size in zip(term.indices, term.shape):
            is_implied = size == (find_index_dimension(term.body, index) or DEFAULT_DIMENSION)
            bounds = "" if is_implied else "=" + "..".join(map(self.format_term, get_index_bounds(size)))
            subscripts.append(self.format_term(index) + bounds)
        has_range = any("=" in subscript for subscript in subscripts)
        subscript = (
            self.dialect.format_subscript(", ".join(subscripts)) if has_range else self.format_subscript(subscripts)
        )
        return self.format_construct("array", self.format_term(term.body), subscript)

    def format_reduction(self, term: Sum | Product) -> str:
        """One-dimensional dialects omit the limits if they are the defaults."""
        body, index = term.body, term.index
        omits_limits = (
            get_index_bounds(find_index_dimension(body, index) or DEFAULT_DIMENSION) == (term.lower, term.upper)
            and get_free_indices(body) in ([], [index])
            and index.name == "i"
            and not body.contains(Sum | Product)
        )
        sign = self.format_construct(type(term).__name__.lower())
        if self.dialect.is_2d_layout or not omits_limits:
            start = f"{self.format_term(index)}={self.format_term(term.lower)}"
            sign += self.dialect.format_subscript(start) + self.dialect.format_superscript(self.format_term(term.upper))
        if self.dialect is PLAIN:
            return sign + self.format_bracketed(body)
        is_open = isinstance(body, Div) and not self.dialect.is_2d_layout and not depends_on(body.denominator, [index])
        is_open |= isinstance(term, Product) and any(isinstance(child, Sum | Product) for child in body.children)
        return f"{sign} {self.format_bracketed(body) if is_open else self.format_operand(body, Precedence.OPERATOR)}"

    def format_derivative(self, body: Term, variable: Term) -> str:
        is_product = isinstance(_strip_highlight(body), Mul | Div | Hadamard)
        operand = self.format_operand(body, Precedence.POWER if is_product else Precedence.OPERATOR)
        d, name = self.format_construct("partial"), self.format_term(variable)
        if not is_scalar(variable):
            is_script = len(name) == 1 or self.dialect.is_2d_layout
            subscript = self.dialect.format_subscript(name) if is_script else f"_{{{name}}}"
            return self.format_construct("gradient", subscript, operand)
        if _is_name(body):
            return self.format_construct("fraction", d + self.format_term(body), d + name)
        return f"{self.format_construct('fraction', d.strip(), d + name)} {operand}"


def _strip_highlight(term: Term) -> Term:
    return term.body if isinstance(term, Highlight) else term


def _is_array(term: Term) -> bool:
    match term:
        case Symbol(name, shape):
            return shape != SCALAR and (len(base := split_name(name)[0]) == 1 or base in GREEK)
        case Add() | Mul() | Neg() | Transpose() | Adjoint() | Inverse() | Highlight() | Call("pinv"):
            return any(map(_is_array, term.children))
    return False


def _is_name(term: Term) -> bool:
    inner = _strip_highlight(term)
    return _is_name(inner.base) if isinstance(inner, Element) else isinstance(inner, Symbol | Apply)


def _remove_indices(term: Term, elements: dict[Element, Term]) -> Term:
    if isinstance(term, Element) and term in elements:
        return elements[term]
    return term if isinstance(term, Mean | Sum | Product) else term.map(lambda child: _remove_indices(child, elements))
