"""Exact evaluation of a term from the values of its symbols."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import product
from math import prod
from operator import add, mul
from typing import Any, assert_never, cast

import numpy as np
from flint import arb, ctx, fmpq
from msgspec import Struct

from lsqwork import limits
from lsqwork.budget import consume_budget, limit_budget
from lsqwork.numeric import linalg, moments
from lsqwork.numeric.inputs import find_input_names, get_differential_name, get_index_range
from lsqwork.numeric.linalg import Value, Values, as_2d_array, map_entries, project_onto_traits, unwrap_scalar
from lsqwork.numeric.scalars import (
    FUNCTIONS,
    IMAGINARY_UNIT,
    PRECISION,
    Dual,
    Undefined,
    get_partials,
    modulus,
    multiply_all,
    power,
    reciprocal,
    sign,
    sqrt,
    squared_modulus,
)
from lsqwork.terms import (
    ONE,
    SCALAR,
    Add,
    Adjoint,
    Apply,
    Array,
    Block,
    Call,
    Covariance,
    Derivative,
    Differential,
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
    ShapeError,
    Special,
    Sum,
    Symbol,
    System,
    Term,
    Trait,
    Transpose,
    WeightedNorm,
    as_node,
    expand_definition,
    get_index_bounds,
    get_shape,
    make_product,
    memoize,
)


def evaluate(term: Term, values: Values) -> Value:
    """Return the value of `term`: a scalar, or a 2-D array of scalars.

    `values` maps each name to an fmpq (scalars and sizes), a 2-D object array (vectors and matrices) or a
    Python function. `get_differential_name(name)` maps to the differential of `name`.
    Raises Undefined if the term has no value, and LimitError if it exceeds `limits.LINE_WORK`.
    """
    with limit_evaluation():
        return Evaluator(dict(values)).evaluate(term)


@contextmanager
def limit_evaluation() -> Iterator[None]:
    """Set the working precision and the work budget that an `Evaluator` must run under."""
    with ctx.workprec(PRECISION), limit_budget(limits.LINE_WORK):
        yield


@memoize
def _get_first_index(vector: Term) -> int:
    return int(get_index_bounds(get_shape(vector).rows)[0] == ONE)


class Evaluator(Struct):
    """The values of the symbols at one point, with a cache of the terms evaluated there.

    `bind` creates a child, which shares its parent's cache for the terms that depend on no rebound name.
    """

    values: dict[str, Value]
    cache: dict[Hashable, Any] = {}
    parent: Evaluator | None = None
    rebound_names: frozenset[str] = frozenset()
    loop_indices: dict[str, int] = {}  # of the enclosing sums and arrays
    level: int = 0  # the number of enclosing derivatives
    cost: int = 1  # of one operation on their dual numbers

    def bind(self, changes: Values, direction_count: int = 0) -> Evaluator:
        """Return a child with `changes` applied. They are dual numbers if `direction_count` is positive."""
        level, cost = (self.level + 1, 3 + direction_count // 2) if direction_count else (self.level, 1)
        values = {**self.values, **changes}
        return Evaluator(values, {}, self, frozenset(changes), dict(self.loop_indices), level, self.cost * cost)

    def bind_cached(self, key: Hashable, compute_changes: Callable[[], Values]) -> Evaluator | None:
        """Like `bind`, but compute the changes once per `key`. Return None if they are undefined."""
        if key not in self.cache:
            entry = None
            with suppress(Undefined):
                entry = compute_changes(), dict[Hashable, Any]()
            self.cache[key] = entry
        if not (entry := self.cache[key]):
            return None
        child = self.bind(entry[0])
        child.cache = entry[1]
        return child

    @property
    def fixed_names(self) -> frozenset[str]:
        """The names that were rebound since the root evaluator."""
        return self.rebound_names | self.parent.fixed_names if self.parent else frozenset()

    def evaluate(self, term: Term) -> Value:
        if type(term) is Symbol:
            if Trait.FUNCTION in term.traits:  # without arguments
                raise Undefined
            return self.values[term.name]
        if type(term) is Element:
            return self._evaluate_element(term)
        names, owner = find_input_names(term), self
        key: Hashable = term
        if not names.isdisjoint(self.loop_indices):
            if type(term) is not Call:  # cheaper to recompute than to cache
                return self._evaluate_operator(term)
            key = term, *(item for item in self.loop_indices.items() if item[0] in names)
        while owner.parent and names.isdisjoint(owner.rebound_names):
            owner = owner.parent
        if (value := owner.cache.get(key)) is None:
            value = owner.cache[key] = self._evaluate_operator(term)
        return value

    def _consume_budget(self, operation_count: int) -> None:
        consume_budget(operation_count * self.cost)

    def _evaluate_element(self, term: Element) -> Value:
        array, (first, *others) = as_2d_array(self.evaluate(term.base)), term.indices
        index = self.values[first.name] if type(first) is Symbol else None
        if not others and array.shape[1] == 1 and index is not None and type(index) is fmpq:  # fast path for xᵢ
            position = int(index) - _get_first_index(term.base)
            if 0 <= position < len(array):
                return array[position, 0]
        selection = array[self._get_slices(term)]
        if not selection.size:
            raise Undefined
        return selection[0, 0] if selection.size == 1 else selection.reshape(-1, 1)

    def _evaluate_operator(self, term: Term) -> Value:
        self._consume_budget(2)
        match term := as_node(term):
            case Mul():
                return linalg.multiply_values([self.evaluate(factor) for factor in term.factors], self._consume_budget)
            case Add():
                return reduce(add, map(self.evaluate, term.terms))
            case Neg():
                return -self.evaluate(term.body)
            case Number():
                return fmpq(term.value.numerator, term.value.denominator)
            case Pow(Norm(_, "" | "2" | "F") as norm, Number(exponent)) if exponent == 2:
                return self._evaluate_squared_norm(norm)
            case Pow(WeightedNorm() as norm, exponent):
                return self.evaluate(Pow(self._expand_definition(norm), exponent))
            case Pow(Call("sqrt", body), Number(exponent)) if exponent == 2:  # so that s² stays exact
                if sign(square := self.evaluate(body)) < 0:
                    raise Undefined
                return square
            case Pow(base, exponent):
                return self._raise_to_power(self.evaluate(base), self.evaluate(exponent))
            case Div(numerator, denominator):
                return self.evaluate(numerator) * reciprocal(self.evaluate(denominator))
            case Sum(body, index, lower, upper):
                return sum(self._evaluate_range(body, index, lower, upper), fmpq(0))
            case Mean(body, index, count):
                return sum(self._evaluate_range(body, index, ONE, count), fmpq(0)) * reciprocal(self.evaluate(count))
            case Product(body, index, lower, upper):
                return multiply_all(self._evaluate_range(body, index, lower, upper))
            case Transpose(body):
                return unwrap_scalar(as_2d_array(self.evaluate(body)).T)
            case Adjoint(body):
                return linalg.adjoint(self.evaluate(body))
            case Inverse(body):
                array = as_2d_array(self.evaluate(body))
                self._consume_budget(array.size * len(array))
                return linalg.inverse(array)
            case Identity(size):
                return unwrap_scalar(linalg.identity(len(get_index_range(size, self.values))))
            case Filled(value):
                return unwrap_scalar(np.full(self._get_lengths(term), fmpq(value), dtype=object))
            case Block():
                return self._evaluate_block(term)
            case Hadamard(factors):
                return reduce(mul, map(self.evaluate, factors))
            case NormalDensity() | WeightedNorm():
                return self.evaluate(self._expand_definition(term))
            case Norm(body, "1") if 1 in get_shape(body):
                return map_entries(modulus, as_2d_array(self.evaluate(body))).sum()
            case Norm():
                return sqrt(self._evaluate_squared_norm(term))
            case Call("tr", Mul((*leading, last))) if 1 not in get_shape(last) and 1 not in get_shape(
                make_product(leading)
            ):
                # Only the diagonal of the product is needed.
                left, right = as_2d_array(self.evaluate(make_product(leading))), as_2d_array(self.evaluate(last))
                self._consume_budget(left.size)
                return left.ravel() @ right.T.ravel()
            case Call(function, body) if function in _MATRIX_FUNCTIONS:
                array = as_2d_array(self.evaluate(body))
                self._consume_budget(array.size * len(array))
                return _MATRIX_FUNCTIONS[function](array)
            case Call(function, body):
                self._consume_budget(8)
                return map_entries(FUNCTIONS[function], self.evaluate(body))
            case Apply(function, arguments):
                return self.values[function.name](*map(self.evaluate, arguments))
            case Matrix(entries, width):
                return unwrap_scalar(
                    np.array([self.evaluate(entry) for entry in entries], dtype=object).reshape(-1, width)
                )
            case Array(body, indices, shape):
                _require_scalar(body)
                ranges = [get_index_range(size, self.values) for size in shape]
                names = [index.name for index in indices]
                items = self._evaluate_loop(body, (dict(zip(names, point)) for point in product(*ranges)))
                return unwrap_scalar(np.array(items, dtype=object).reshape([len(r) for r in ranges]))
            case Derivative(body, variable):
                return self._evaluate_derivative(body, variable)
            case Differential(body, Symbol(name) as symbol):
                return self._differentiate_along(body, symbol, [self.values[get_differential_name(name)]])[0]
            case Moment() | Covariance():
                return self._evaluate_moment(term)
            case Special("pi" | "i" as name):
                return arb.pi() if name == "pi" else IMAGINARY_UNIT
            case Highlight(body):
                return self.evaluate(body)
            case Symbol() | Element():  # handled by `evaluate`
                return self.evaluate(term)
            case Special() | Differential() | Distribution() | Relation() | System():
                raise Undefined
            case _:
                assert_never(term)

    def evaluate_integer(self, term: Term) -> int:
        value = self.evaluate(term)
        if not (isinstance(value, fmpq) and value.q == 1):
            raise Undefined
        return int(value)

    def _get_lengths(self, term: Term) -> list[int]:
        return [len(get_index_range(size, self.values)) for size in get_shape(term)]

    def _get_slices(self, element: Element) -> tuple[slice, ...]:
        """Return the row and column slices that `element` selects."""
        shape, indices = get_shape(element.base), iter(element.indices)
        slices = [slice(None), slice(None)]
        for axis, size in enumerate(shape):
            if size != 1 and (index := next(indices, None)):
                position = self.evaluate_integer(index) - (get_index_bounds(size)[0] == ONE)
                slices[axis] = slice(position, position + 1) if position >= 0 else slice(0, 0)
        return tuple(slices)

    def _evaluate_loop(self, body: Term, points: Iterable[dict[str, int]]) -> list[Value]:
        """Evaluate `body` at each assignment of its indices."""
        outer_values, outer_indices, results = self.values, self.loop_indices, []
        self.values, self.loop_indices = dict(outer_values), dict(outer_indices)
        try:
            for point in points:
                for name, index in point.items():
                    self.loop_indices[name], self.values[name] = index, fmpq(index)
                results.append(self.evaluate(body))
        finally:
            self.values, self.loop_indices = outer_values, outer_indices
        return results

    def _evaluate_range(self, body: Term, index: Symbol, lower: Term, upper: Term) -> list[Value]:
        first, last = self.evaluate_integer(lower), self.evaluate_integer(upper)
        self._consume_budget(max(0, last - first))
        return self._evaluate_loop(body, ({index.name: k} for k in range(first, last + 1)))

    def _evaluate_block(self, term: Block) -> Value:
        """A bare 0 takes the height of its row and the width of its column."""
        rows = [[as_2d_array(self.evaluate(entry)) for entry in row] for row in term.rows]
        heights = [max(block.shape[0] for block in row) for row in rows]
        widths = [max(block.shape[1] for block in column) for column in zip(*rows)]
        self._consume_budget(sum(heights) * sum(widths) // 4)
        return unwrap_scalar(
            np.block([[np.broadcast_to(b, (h, w)) for b, w in zip(row, widths)] for row, h in zip(rows, heights)])
        )

    def _expand_definition(self, term: NormalDensity | WeightedNorm) -> Term:
        """Return the elementary form of `term`. Raises Undefined unless its matrix is positive semidefinite."""
        self._factor(term.weight if isinstance(term, WeightedNorm) else term.covariance)
        return expand_definition(term)

    def _factor(self, matrix: Term) -> list[tuple[Value, Value]]:
        return linalg.factor_semidefinite(as_2d_array(self.evaluate(matrix)))

    def _evaluate_squared_norm(self, norm: Norm) -> Value:
        array = as_2d_array(self.evaluate(norm.body))
        if norm.kind in ("1", "2") and 1 not in array.shape:
            raise Undefined  # operator norms are not supported
        return map_entries(squared_modulus, array).sum()

    def _raise_to_power(self, base: Value, exponent: Value) -> Value:
        if not isinstance(base, np.ndarray):
            return power(base, exponent)
        if not (isinstance(exponent, fmpq) and exponent.q == 1) or base.shape[0] != base.shape[1]:
            raise Undefined
        self._consume_budget(abs(int(exponent)) * base.size * len(base))
        return np.linalg.matrix_power(base if exponent > 0 else linalg.inverse(base), abs(int(exponent))) * fmpq(1)

    def _differentiate_along(self, body: Term, symbol: Symbol, changes: Sequence[Value]) -> list[Value]:
        """Return the directional derivative of `body` for each change of `symbol`, in one forward pass."""
        level, array = self.level + 1, as_2d_array(self.values[symbol.name])
        table = np.reshape(changes, (len(changes), -1))
        self._consume_budget(table.size)
        partials: list[dict[int, Value]] = [{} for _ in range(array.size)]
        for k, position in np.argwhere(table).tolist():
            partials[position][k] = table[k, position]
        duals = np.array([Dual(x, entry_partials, level) for x, entry_partials in zip(array.flat, partials)]).reshape(
            array.shape
        )
        result = as_2d_array(self.bind({symbol.name: unwrap_scalar(duals)}, len(changes)).evaluate(body))
        table = linalg.zeros(len(changes), result.size)
        for position, y in enumerate(result.flat):
            for k, partial in get_partials(y, level).items():
                table[k, position] = partial
        return [unwrap_scalar(row.reshape(result.shape)) for row in table]

    def _evaluate_derivative(self, body: Term, variable: Term) -> Value:
        """The gradient is ∂/∂Re + i ∂/∂Im for a complex variable, and symmetric for a symmetric matrix."""
        symbol = variable.base if isinstance(variable, Element) else variable
        if not isinstance(symbol, Symbol):
            raise Undefined
        array = as_2d_array(self.values[symbol.name])
        self._consume_budget(array.size**2 // 8)
        slices = self._get_slices(variable) if isinstance(variable, Element) else ()
        units = linalg.identity(array.size).reshape(*array.shape, *array.shape)[slices].reshape(-1, *array.shape)
        if not len(units):
            raise Undefined
        partials = self._differentiate_along(body, symbol, [project_onto_traits(symbol.traits, unit) for unit in units])
        if Trait.COMPLEX in symbol.traits:
            imaginary_partials = self._differentiate_along(
                body, symbol, [project_onto_traits(symbol.traits, unit * IMAGINARY_UNIT) for unit in units]
            )
            partials = [re + im * IMAGINARY_UNIT for re, im in zip(partials, imaginary_partials)]
        return partials[0] if len(partials) == 1 else np.array(partials).reshape(-1, 1 if slices else array.shape[1])

    def _evaluate_moment(self, term: Moment | Covariance) -> Value:
        distributions, degree = moments.plan_cubature(term)
        weights, points = zip(*self._bind_cubature_points(distributions, degree))
        tables = [[as_2d_array(at.evaluate(operand)) for at in points] for operand in moments.get_operands(term)]
        self._consume_budget(len(points) * prod(table[0].size for table in tables))
        return unwrap_scalar(moments.combine_values(weights, *tables))

    def _bind_cubature_points(
        self, distributions: Sequence[Distribution], degree: int
    ) -> list[tuple[Value, Evaluator]]:
        """Return each weight with an evaluator at its point. Moments of one degree share these evaluators' caches."""
        if (key := (distributions, degree // 2)) not in self.cache:
            means = {
                d.variable.name: linalg.zeros(*self._get_lengths(d.variable)) + self.evaluate(d.mean)
                for d in distributions
            }
            factors = {d.variable.name: self._factor(d.covariance) for d in distributions}
            self.cache[key] = moments.build_cubature(means, factors, degree)
        return [
            (weight, cast(Evaluator, self.bind_cached((key, k), point.copy)))
            for k, (weight, point) in enumerate(self.cache[key])
        ]


def _require_scalar(entry: Term) -> None:
    """The shape of an array does not depend on its entries, so they are first checked here."""
    with suppress(ShapeError):
        if get_shape(entry) == SCALAR:
            return
    raise Undefined


def _apply_diag(array: Value) -> Value:
    return unwrap_scalar(
        linalg.identity(len(array)) * array if array.shape[1] == 1 else array.diagonal().reshape(-1, 1)
    )


_MATRIX_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "tr": np.trace,
    "det": linalg.determinant,
    "rank": linalg.compute_rank,
    "pinv": linalg.pseudo_inverse,
    "diag": _apply_diag,
}
