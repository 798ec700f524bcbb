"""A brute-force evaluation of terms in mpmath, which shares nothing with the verifier but the tree.

Derivatives are central differences at 120 digits, and expectations are weighted sums over discrete distributions.
"""

from functools import reduce
from itertools import product
from math import prod

import mpmath
import numpy as np

from lsqwork import terms as t

mp = mpmath.mp.clone()
mp.dps = 120
STEP, TOLERANCE = mp.mpf(10) ** -35, mp.mpf(10) ** -30


def to_array(rows):
    return np.array(rows, dtype=object)


def to_1x1(x):
    return to_array([[x]])


def map_entries(function, array):
    return np.frompyfunc(function, 1, 1)(array)


def from_exact(value):
    """Convert one of the verifier's sample values to an mpmath array."""

    def convert(x):
        if hasattr(x, "im"):
            return mp.mpc(convert(x.re), convert(x.im))
        return mp.mpf(int(x.p)) / int(x.q) if hasattr(x, "q") else mp.mpf(x.mid().str(70, radius=False))

    return map_entries(convert, value if isinstance(value, np.ndarray) else to_1x1(value))


def multiply(left, right):
    return left * right if (1, 1) in (left.shape, right.shape) else left @ right


def invert(array):
    matrix = mp.matrix(array.tolist())
    if mp.cond(matrix) > 1 / STEP:
        raise ZeroDivisionError
    return to_array(mp.inverse(matrix).tolist())


def log(x):
    if mp.im(x) or x <= 0:
        raise ZeroDivisionError
    return mp.log(x)


def sqrt(x):
    if isinstance(x, mp.mpf) and x < -TOLERANCE:
        raise ZeroDivisionError
    return mp.sqrt(x)


def compute_quadratic_form(matrix, vector):
    if min(mp.eigsy(mp.matrix(matrix.tolist()), eigvals_only=True)) <= 0:
        raise ZeroDivisionError
    return (vector.T @ matrix @ vector)[0, 0]


def generate_unit_noise(size, needs_normal):
    """Yield the probabilities and values of a vector with mean 0 and covariance I.

    It is skewed, or else has the moments of a normal vector up to order 5 in each coordinate (Gauss-Hermite).
    """
    if needs_normal:
        for signs in product((0, 1, -1), repeat=size):
            yield mp.fprod(mp.mpf(1 if s else 4) / 6 for s in signs), to_array([[s * mp.sqrt(3)] for s in signs])
    else:
        for unit, (probability, value) in product(np.eye(size, dtype=object), ((1, 2), (4, -0.5))):
            yield mp.mpf(probability) / (5 * size), unit[:, None] * (value * mp.sqrt(size))


def generate_outcomes(distribution, integrand, values):
    """Yield the probabilities and values of a discrete variable that stands in for `distribution`."""
    variances, axes = mp.eigsy(mp.matrix(evaluate_term(distribution.covariance, values).tolist()))
    if min(variances) < -TOLERANCE:
        raise ZeroDivisionError
    root = to_array(axes.tolist()) * to_array([mp.sqrt(abs(v)) for v in variances])
    needs_normal = distribution.is_normal and t.compute_degree(integrand, [distribution.variable]) > 2
    for probability, noise in generate_unit_noise(len(root), needs_normal):
        yield probability, evaluate_term(distribution.mean, values) + root @ noise


def compute_moment(operands, distributions, values):
    """Return the mean of one operand, or the covariance of two."""
    integrand = t.Mul(operands)
    relevant = [d for d in distributions if t.compute_degree(integrand, [d.variable])]
    table = []
    for outcome in product(*(generate_outcomes(d, integrand, values) for d in relevant)):
        point = values | {d.variable.name: value for d, (_, value) in zip(relevant, outcome)}
        table.append((mp.fprod(p for p, _ in outcome), [evaluate_term(operand, point) for operand in operands]))
    means = [sum(row[k] * p for p, row in table) for k in range(len(operands))]
    return means[0] if len(means) == 1 else sum((f - means[0]) @ (g - means[1]).T * p for p, (f, g) in table)


def get_index_range(size, values):
    if isinstance(size, int):
        return range(1, size + 1)
    length = sum(int(values[name][0, 0]) for name in size.names) + size.offset
    return range(size.first_index, size.first_index + length)


FUNCTIONS = {
    "abs": abs,
    "log": log,
    "sqrt": sqrt,
    "Re": mp.re,
    "Im": mp.im,
    "arctan": mp.atan,
    "ramp": lambda x: max(x, 0),
}


def evaluate_term(term, values):
    """Evaluate `term` to a two-dimensional array."""

    def evaluate(subterm, **changed):
        return evaluate_term(subterm, values | changed)

    def evaluate_at(body, indices, point):
        return evaluate(body, **{index.name: to_1x1(mp.mpf(k)) for index, k in zip(indices, point)})

    def differentiate(body, name, change):
        return (
            evaluate(body, **{name: values[name] + change * STEP})
            - evaluate(body, **{name: values[name] - change * STEP})
        ) / (2 * STEP)

    def get_position(element):
        sizes = [size for size in element.base.shape if size != 1]
        return tuple(
            get_index_range(size, values).index(int(evaluate(i)[0, 0])) for i, size in zip(element.indices, sizes)
        )

    match term:
        case t.Number(number):
            return to_1x1(mp.mpf(number.numerator) / number.denominator)
        case t.Symbol(name):
            return values[name]
        case t.Special(name):
            return to_1x1({"pi": +mp.pi, "i": mp.j}[name])
        case t.Identity(size):
            return np.eye(len(get_index_range(size, values)), dtype=object) * mp.one
        case t.Filled(entry, shape):
            return np.full([len(get_index_range(size, values)) for size in shape], mp.mpf(entry), dtype=object)
        case t.Block():
            return np.vstack([np.hstack([evaluate(entry) for entry in row]) for row in term.rows])
        case t.Hadamard(operands):
            return reduce(np.multiply, map(evaluate, operands))
        case t.WeightedNorm(body, weight):
            return to_1x1(mp.sqrt(compute_quadratic_form(evaluate(weight), evaluate(body))))
        case t.Apply(function, arguments):
            return to_1x1(values[function.name]([*evaluate(argument).flat for argument in arguments]))
        case t.Add(operands):
            return sum(map(evaluate, operands))
        case t.Neg(body):
            return -evaluate(body)
        case t.Mul(operands):
            return reduce(multiply, map(evaluate, operands))
        case t.Div(numerator, denominator):
            return evaluate(numerator) / mp.chop(evaluate(denominator)[0, 0], STEP**2)
        case t.Pow(base, exponent) if t.is_scalar(base):
            return evaluate(base) ** evaluate(exponent)
        case t.Pow(base, t.Number(power)):
            return reduce(multiply, [evaluate(base)] * int(power))
        case t.Transpose(body):
            return evaluate(body).T
        case t.Adjoint(body):
            return map_entries(mp.conj, evaluate(body).T)
        case t.Inverse(body):
            return invert(evaluate(body))
        case t.Norm(body, kind):
            return to_1x1(mp.norm(list(evaluate(body).flat), 1 if kind == "1" else 2))
        case t.Call("tr", body):
            return to_1x1(np.trace(evaluate(body)))
        case t.Call("det", body):
            return to_1x1(mp.det(mp.matrix(evaluate(body).tolist())))
        case t.Call("rank", body):
            singular_values = mp.svd(mp.matrix(evaluate(body).tolist()), compute_uv=False)
            return to_1x1(mp.mpf(sum(value > STEP**2 for value in singular_values)))
        case t.Call("diag", body):
            array = evaluate(body)
            return np.diagflat(array) * mp.one if array.shape[1] == 1 else array.diagonal()[:, None]
        case t.Call(function, body):
            return map_entries(FUNCTIONS.get(function) or getattr(mp, function), evaluate(body))
        case t.Element(t.Symbol() as base):
            return to_array(np.ravel(evaluate(base)[get_position(term)])).reshape(-1, 1)
        case t.Element(base, (index,)):
            return to_1x1(evaluate(base)[int(evaluate(index)[0, 0]) - 1, 0])
        case t.Matrix():
            return to_array([[evaluate(entry)[0, 0] for entry in row] for row in term.rows])
        case t.Array(body, indices, (rows, columns)):
            return to_array(
                [
                    [evaluate_at(body, indices, (r, c))[0, 0] for c in get_index_range(columns, values)]
                    for r in get_index_range(rows, values)
                ]
            )
        case t.Sum(body, index, lower, upper) | t.Product(body, index, lower, upper):
            indices = range(int(evaluate(lower)[0, 0]), int(evaluate(upper)[0, 0]) + 1)
            return (sum if isinstance(term, t.Sum) else prod)(evaluate_at(body, [index], [k]) for k in indices)
        case t.Mean(body, index, count):
            return evaluate(t.Sum(body, index, t.ONE, count) / count)
        case t.Differential(body, variable):
            return differentiate(body, variable.name, values[f"d {variable.name}"])
        case t.Derivative(body, t.Element(base) as entry):
            change = np.zeros(evaluate(base).shape, dtype=object)
            change[get_position(entry)] = 1
            return differentiate(body, base.name, change)
        case t.Derivative(body, t.Symbol(name, shape, traits)):
            units = np.eye(values[name].size, dtype=object).reshape(-1, *values[name].shape)
            units = [(u + u.T) * mp.mpf(0.5) for u in units] if "symmetric" in traits else units
            results = [
                differentiate(body, name, u)
                + (differentiate(body, name, u * mp.j) * mp.j if "complex" in traits else 0)
                for u in units
            ]
            return results[0] if shape == t.SCALAR else to_array([f[0, 0] for f in results]).reshape(values[name].shape)
        case t.Moment(kind, body, distributions):
            return compute_moment((body,) if kind == "E" else (body, body), distributions, values)
        case t.Covariance(left, right, distributions):
            return compute_moment((left, right), distributions, values)
        case t.NormalDensity(value, mean, covariance):
            matrix = evaluate(covariance)
            distance = compute_quadratic_form(invert(matrix), evaluate(value) - evaluate(mean))
            return to_1x1(mp.exp(-distance / 2) / mp.sqrt(mp.det(mp.matrix(matrix.tolist()) * 2 * mp.pi)))
    raise NotImplementedError(term)


def holds(relation, values):
    """Whether an equation or an inequality holds, for every value of its free indices."""
    indices = t.get_free_indices(relation)
    for point in product(*(get_index_range(t.find_index_dimension(relation, index) or 3, values) for index in indices)):
        indexed_values = values | {index.name: to_1x1(mp.mpf(k)) for index, k in zip(indices, point)}
        left, right = evaluate_term(relation.left, indexed_values), evaluate_term(relation.right, indexed_values)
        tolerance = TOLERANCE * (1 + max(map(abs, left.flat)))
        margins = (right - left if relation.sign in "<≤" else left - right).flat
        threshold = tolerance if relation.sign in "<>" else -tolerance
        if not all(abs(margin) <= tolerance if relation.sign == "=" else margin >= threshold for margin in margins):
            return False
    return True


def draw_sample(names, sizes, random):
    """Draw random values for the symbols in `names`, at the given sizes."""
    values = {name: to_1x1(mp.mpf(size)) for name, size in sizes.items()}
    for symbol in names:
        if symbol.traits & {"size", "index"}:
            continue
        if "function" in symbol.traits:
            phase = random.random()
            values[symbol.name] = lambda xs, phase=phase: sum(
                mp.sin(k * x * xs[0] + x + phase) for k, x in enumerate(xs)
            )
            continue
        rows, columns = (len(get_index_range(size, values)) for size in symbol.shape)

        def draw(symbol=symbol):
            x = mp.mpf(random.uniform(0.2, 2) if "positive" in symbol.traits else random.uniform(-2, 2))
            return mp.mpc(x, random.uniform(-2, 2)) if "complex" in symbol.traits else x

        array = to_array([[draw() for _ in range(columns)] for _ in range(rows)])
        if "diagonal" in symbol.traits:
            array = array * np.eye(rows, columns, dtype=object)
        if "orthonormal" in symbol.traits:  # the orthogonal factor of the polar decomposition
            left, _, right = mp.svd(mp.matrix(array.tolist()))
            array = to_array((left * right).tolist())
        if "positive-definite" in symbol.traits:
            array = array @ array.T
        values[symbol.name] = array + array.T if "symmetric" in symbol.traits else array
    return values
