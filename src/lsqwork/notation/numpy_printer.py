"""Formatting of a term as a NumPy expression. Vectors are 1-D arrays, so products depend on their shapes."""

import keyword
from typing import assert_never

from lsqwork.terms import (
    ONE,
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
    WeightedNorm,
    as_node,
    depends_on,
    expand_definition,
    find_index_dimension,
    get_index_bounds,
    get_length,
    get_shape,
    is_scalar,
    make_product,
    split_product,
)

NUMPY_FUNCTIONS = {
    "tr": "trace",
    "det": "linalg.det",
    "rank": "linalg.matrix_rank",
    "pinv": "linalg.pinv",
    "Re": "real",
    "Im": "imag",
}


def format_numpy(term: Term) -> str:
    """Return a Python expression, using `np`, that evaluates `term`. Raises TypeError if it has no such form."""
    return _NumpyPrinter().format_term(term)


class _NumpyPrinter:
    def __init__(self, vectorized_index: Symbol | None = None) -> None:
        self.vectorized_index = vectorized_index  # xᵢ is printed as x for this index

    def format_term(self, term: Term) -> str:
        match term := as_node(term):
            case Number(value, literal):
                return literal or str(value)
            case Symbol(name):
                return f"{name}_" if keyword.iskeyword(name) or name == "np" else _make_identifier(name)
            case Special(name):
                return {"pi": "np.pi", "i": "1j"}.get(name, name)
            case Identity(size):
                return f"np.eye({self.format_term(get_length(size))})"
            case Filled(value, shape):
                lengths = [self.format_term(get_length(size)) for size in shape.axes]
                return f"np.{'ones' if value else 'zeros'}({f'({", ".join(lengths)})' if lengths[1:] else lengths[0]})"
            case Hadamard(factors):
                return " * ".join(map(self.format_factor, factors))
            case WeightedNorm() | NormalDensity():
                return self.format_base(expand_definition(term))
            case Block():
                return self.format_block(term)
            case Product(body, index, lower, upper):
                return self.format_reduction("prod", body, index, lower, upper)
            case Add(terms):
                first, *others = terms
                formatted = (
                    f"- {self.format_summand(t.body)}" if isinstance(t, Neg) else f"+ {self.format_summand(t)}"
                    for t in others
                )
                return " ".join([self.format_term(first), *formatted])
            case Neg(body):
                return f"-{self.format_summand(body)}"
            case Mul():
                return self.format_product(term)
            case Div(numerator, denominator):
                return f"{self.format_summand(numerator)} / {self.format_factor(denominator)}"
            case Pow(base, exponent) if is_scalar(base):
                return f"{self.format_base(base)}**{self.format_base(exponent)}"
            case Pow(base, exponent):
                return f"np.linalg.matrix_power({self.format_term(base)}, {self.format_term(exponent)})"
            case Transpose(body):
                return self.format_base(body) + ("" if 1 in get_shape(body) else ".T")
            case Adjoint(body):
                return f"np.conj({self.format_term(body.T)})"
            case Inverse(body) if is_scalar(body):
                return f"(1 / {self.format_factor(body)})"
            case Inverse(body):
                return f"np.linalg.inv({self.format_term(body)})"
            case Norm(body) if is_scalar(body):
                return f"np.abs({self.format_term(body)})"
            case Norm(body, kind):
                return f"np.linalg.norm({self.format_term(body)}{f', {kind}' if kind.isdigit() else ''})"
            case Call("ramp", body):
                return f"np.maximum({self.format_term(body)}, 0)"
            case Call("tr" | "det", body) if is_scalar(body):
                return self.format_base(body)
            case Call(function, body):
                return f"np.{NUMPY_FUNCTIONS.get(function, function)}({self.format_term(body)})"
            case Apply(function, arguments):
                return f"{self.format_term(function)}({', '.join(map(self.format_term, arguments))})"
            case Element(base, indices) if indices == (self.vectorized_index,):
                return self.format_base(base)
            case Element(base, indices):
                sizes = get_shape(base).axes
                return f"{self.format_base(base)}[{', '.join(map(self.format_index, indices, sizes))}]"
            case Matrix(entries):
                rows = [f"[{', '.join(map(self.format_term, row))}]" for row in term.rows]
                return f"np.array([{', '.join(map(self.format_term, entries) if 1 in get_shape(term) else rows)}])"
            case Sum(body, index, lower, upper):
                return self.format_reduction("sum", body, index, lower, upper)
            case Mean(body, index, count):
                return self.format_reduction("mean", body, index, ONE, count)
            case Array(body, indices, shape):
                text = self.format_term(body)
                for index, size in reversed(list(zip(indices, shape))):
                    text = self.format_comprehension(text, index, *get_index_bounds(size))
                return f"np.array({text})"
            case Relation(left, "=", right):
                return f"np.allclose({self.format_term(left)}, {self.format_term(right)})"
            case Derivative() | Differential() | Moment() | Covariance():
                raise TypeError(term)
            case Distribution() | Relation() | System() | Highlight():
                raise TypeError(term)
            case _:
                assert_never(term)

    def format_base(self, term: Term) -> str:
        return f"({self.format_term(term)})" if isinstance(term, Pow) else self.format_factor(term)

    def format_factor(self, term: Term) -> str:
        return f"({self.format_term(term)})" if isinstance(term, Mul | Div | Hadamard) else self.format_summand(term)

    def format_summand(self, term: Term) -> str:
        return f"({self.format_term(term)})" if isinstance(term, Add | Neg) else self.format_term(term)

    def format_product(self, product: Mul) -> str:
        scalars, chain = split_product(product)
        split = next((k for k in range(1, len(chain)) if get_shape(chain[k]).rows == 1), None)
        if split:
            column, row = (self.format_term(make_product(half)) for half in (chain[:split], chain[split:]))
            matrices = f"np.outer({column}, {row})"
        else:
            matrices = " @ ".join(self.format_factor(f) for f in chain)
        return " * ".join([*map(self.format_factor, scalars), *([matrices] if chain else [])])

    def format_block(self, block: Block) -> str:
        if 1 in get_shape(block):
            return f"np.hstack([{', '.join(map(self.format_term, block.entries))}])"

        def format_entry(entry: Term) -> str:
            rows, columns = get_shape(entry)
            return f"{self.format_base(entry)}[:, None]" if columns == 1 != rows else self.format_term(entry)

        rows = (f"[{', '.join(map(format_entry, row))}]" for row in block.rows)
        return f"np.block([{', '.join(rows)}])"

    def format_index(self, index: Term, size: Dimension) -> str:
        if get_index_bounds(size)[0] == ZERO:
            return self.format_term(index)
        return str(index.value - 1) if isinstance(index, Number) else f"{self.format_term(index)} - 1"

    def format_reduction(self, function: str, body: Term, index: Symbol, lower: Term, upper: Term) -> str:
        size = find_index_dimension(body, index)
        if size and get_index_bounds(size) == (lower, upper) and _is_elementwise(body, index):
            return f"np.{function}({_NumpyPrinter(index).format_term(body)})"
        elements = self.format_comprehension(_NumpyPrinter().format_term(body), index, lower, upper)
        return f"np.{function}({elements}, axis=0)"

    def format_comprehension(self, text: str, index: Symbol, lower: Term, upper: Term) -> str:
        return f"[{text} for {index.name} in range({self.format_term(lower)}, {self.format_term(upper)} + 1)]"


def _make_identifier(name: str) -> str:
    return name.strip("`") if name[0] == "`" else name.replace("+", "_plus_").replace("-", "_minus_")


def _is_elementwise(term: Term, index: Symbol) -> bool:
    """Whether `index` only selects vector entries, and only scalar arithmetic is applied to them."""
    if not depends_on(term, [index]):
        return is_scalar(term)
    if isinstance(term, Element):
        return term.indices == (index,) and is_scalar(term) and not depends_on(term.base, [index])
    arithmetic = isinstance(term, Add | Neg | Mul | Div | Pow | Inverse | Call | Apply)
    return arithmetic and all(_is_elementwise(child, index) for child in term.children)
