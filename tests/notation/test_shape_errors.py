import pytest

import lsqwork
from lsqwork.notation import Scope, parse_with_inference
from lsqwork.terms import ShapeError


@pytest.mark.parametrize(
    ("text", "excerpt", "expected"),
    [
        ("||Ax-b||^2 + lambda x", "||Ax-b||^2 + lambda x", "one is a scalar and the other is a column vector"),
        ("||Ax-b||^2 + log(x)", "log(x)", "but this is a column vector. Inferred from usage: x is a column vector."),
        ("x^T x + I", "x^T x + I", "one is a scalar and the other is a square matrix"),
        ("||Ax-b||^2 + log(I)", "log(I)", "but this is a square matrix"),
    ],
)
def test_error_names_the_conflict_and_no_inferred_size(text, excerpt, expected):
    with pytest.raises(ShapeError) as caught:
        parse_with_inference(text)
    error = caught.value
    assert text[error.span.start : error.span.end] == excerpt
    assert expected in error.message()
    assert not {"?", "×"} & {*error.message("en"), *error.message("ja")}


def test_error_shows_declared_sizes():
    with pytest.raises(ShapeError, match="the left is m×n and the right is m×1"):
        parse_with_inference("A b", Scope().declare("A: matrix m x n; b: vector m"))


@pytest.mark.parametrize(("let", "expected"), [("", "a column vector"), ("A: matrix m x p", "p×1")])
def test_non_scalar_objective_shows_only_declared_sizes(let, expected):
    with pytest.raises(lsqwork.InputError, match=f"must be a scalar, but it is {expected}"):
        lsqwork.grad("A^T x", "x", let=let)
