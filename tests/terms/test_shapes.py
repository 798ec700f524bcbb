import pytest

from lsqwork import terms as t
from lsqwork.notation import Scope, format_term, parse

SCOPE = Scope().declare("A: matrix m x n; u: vector n; w: vector 0..M; v: vector m; W: matrix n x n")
A, U, V, W = (SCOPE.names[name] for name in "AuvW")
NOISE = (t.make_white_noise(U, t.Symbol("sigma")),)
INDEX = t.make_index_symbol("i")


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("A u", "m×1"),
        ("u u^T", "n×n"),
        ("A u^T u", "m×n"),
        ("u^T u u", "n×1"),
        ("grad_A tr(A A^T)", "m×n"),
        ("w", "(M+1)×1"),
    ],
)
def test_shape(text, shape):
    assert str(t.get_shape(parse(text, SCOPE))) == shape


@pytest.mark.parametrize(
    ("dimension", "first", "last", "length"),
    [
        (3, "1", "3", "3"),
        (t.make_dimension("n"), "1", "n", "n"),
        (t.make_dimension("M", first_index=0), "0", "M", "M + 1"),
        (t.SymbolicDimension(("m", "n"), 2), "1", "m + n + 2", "m + n + 2"),
    ],
)
def test_index_bounds_and_length(dimension, first, last, length):
    assert list(map(format_term, [*t.get_index_bounds(dimension), t.get_length(dimension)])) == [first, last, length]


@pytest.mark.parametrize(
    ("term", "shape"),
    [
        (t.Filled(1, U.shape).T * t.Filled(1, U.shape), "1×1"),
        (t.Block((A, W)), "(m+n)×n"),
        (t.Block((t.Filled(1, V.shape), A), 2), "m×(n+1)"),
        (t.Block((W, A.T, A, t.ZERO), 2) * t.Block((U, V)), "(m+n)×1"),
        (t.Hadamard((A, A)), "m×n"),
        (t.Product(t.Element(U, (INDEX,)), INDEX, t.ONE, t.TWO), "1×1"),
        (t.WeightedNorm(U, W), "1×1"),
        (t.Call("rank", A), "1×1"),
        (t.NormalDensity(U, t.ZERO, W), "1×1"),
        (t.Covariance(A * U, U, NOISE), "m×n"),
        (t.Moment("Var", A * U, NOISE), "m×m"),
    ],
)
def test_constructed_shape(term, shape):
    assert str(t.get_shape(term)) == shape


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (t.Block((A, W), 2), "do not align: one is m×n and the other is n×n"),
        (t.Block((A, A.T)), "do not align"),
        (t.Hadamard((U, V)), "entrywise"),
        (t.Product(U, INDEX, t.ONE, t.TWO), "A scalar is needed"),
        (t.WeightedNorm(V, W), "must be m×m, but it is n×n"),
        (t.NormalDensity(U, V, W), "must be n×1, but it is m×1"),
        (t.Distribution(U, t.ZERO, t.ONE), "must be n×n"),
        (t.Covariance(A, U, NOISE), "A column vector is needed"),
    ],
)
def test_incompatible_operands(term, message):
    with pytest.raises(t.ShapeError, match=message):
        t.get_shape(term)
