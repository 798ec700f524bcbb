import pytest

from lsqwork import terms as t
from lsqwork.errors import InputError
from lsqwork.notation import format_term, parse_with_inference


def make_bmatrix(rows):
    return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}".replace(";", r"\\")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"x_1^2 + x_2^2 + \cdots + x_n^2", "sum(x_i^2)"),
        ("x_1 + … + x_{n-1} + x_n", "sum(x_i)"),
        ("x_1 + … + x_5", "sum_{i=1}^5(x_i)"),
        ("(x_1 - xbar)/n + … + (x_n - xbar)/n", "sum((x_i - x_bar)/n)"),
        ("(x_2 - x_1)^2 + … + (x_n - x_{n-1})^2", "sum_{i=2}^n((x_i - x_{i - 1})^2)"),
        ("c - x_1 - … - x_n + 1", "c - sum(x_i) + 1"),
        ("x_1 + … + x_n + z_1 + … + z_n", "sum(x_i) + sum(z_i)"),
        ("1 + 2 + … + n", "sum(i)"),
        ("x_1 x_2 ⋯ x_n", "prod(x_i)"),
        ("(x_1, …, x_i, …, x_n)^T", "x"),
        ("(1, x_1, …, x_n)", "[[1], [x]]"),
        ("y - [1, …, 1]^T", "y - 1_n"),
        ("diag(w_1, …, w_n)", "diag(w)"),
        (make_bmatrix(r"x_1; x_2; \vdots; x_n"), "x"),
        (make_bmatrix(r"y_1 - c; \vdots; y_n - c"), "[y_i - c]_i"),
        (make_bmatrix(r"1 & x_1; \vdots & \vdots; 1 & x_n"), "[1_n, x]"),
        (make_bmatrix(r"1 & \cdots & 1; x_1 & \cdots & x_n"), "[[1_{1,n}], [x^T]]"),
        (make_bmatrix(r"a_{11} & \cdots & a_{1p}; \vdots & \ddots & \vdots; a_{n1} & \cdots & a_{np}"), "A"),
        (
            make_bmatrix(r"1 & x_1 & \cdots & x_1^M; \vdots & & & \vdots; 1 & x_n & \cdots & x_n^M"),
            "[x_j^i]_{j, i=0..M}",
        ),
        (make_bmatrix(r"w_1 & & 0; & \ddots & ; 0 & & w_n"), "diag(w)"),
    ],
)
def test_dots_give_the_general_term(text, expected, scope):
    term = parse_with_inference(text, scope).term
    assert format_term(term, "plain") == expected
    assert format_term(parse_with_inference(expected, scope).term, "plain") == expected


@pytest.mark.parametrize(
    ("text", "expected", "shapes"),
    [
        ("w_0 + w_1 x + w_2 x^2 + … + w_M x^M", "sum(w_i x^i)", "w:(M+1)×1"),
        ("b_0 + b_1 x_{i1} + … + b_p x_{ip}", "b_0 + sum_{j=1}^p(b_j x_{ij})", "b:p×1 x:n×p"),
        ("w_0 phi_0(x) + … + w_M phi_M(x)", "sum(w_i phi_i(x))", "w:(M+1)×1"),
        ("v = (v_1, …, v_m)", "v = v", "v:m×1"),
        (make_bmatrix(r"x_1^T; \vdots; x_N^T"), "x", "x:N×p"),
        (
            make_bmatrix(r"1 & x_{11} & \cdots & x_{1p}; \vdots & & & \vdots; 1 & x_{n1} & \cdots & x_{np}"),
            "[1_n, x]",
            "x:n×p",
        ),
        (
            make_bmatrix(r"\phi_0(x_1) & \cdots & \phi_M(x_1); \vdots & & \vdots; \phi_0(x_N) & \cdots & \phi_M(x_N)"),
            "[phi_i(x_j)]_{j, i=0..M}",
            "x:N×1",
        ),
    ],
)
def test_dots_determine_the_sizes_of_undeclared_names(text, expected, shapes):
    result = parse_with_inference(text)
    assert format_term(result.term, "plain") == expected
    assert {f"{s.name}:{s.shape}" for s in result.inferred_symbols if s.shape != t.SCALAR} == set(shapes.split())


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("(z_1 - c x_1)^2 + (z_2 - c x_1)^2 + … + (z_n - c x_n)^2", "(z_2 - c x_1)^2"),
        ("z_1 x_2 + z_2 x_2 + … + z_n x_n", "z_1 x_2"),
        ("x_1 + x_3 + … + x_n", "x_1"),
        ("x_1 + … + x_{n-1} + x_1", "x_1"),
        ("x_1 + x_2^2 + … + x_n", "x_2^2"),
        ("[x_1, z_2, …, x_n]", "z_2"),
        (make_bmatrix(r"1 & x_1; 2 & x_2; \vdots & \vdots; 1 & x_n"), "[[2, x_2]]"),
    ],
)
def test_error_names_the_term_that_breaks_the_pattern(text, term, scope):
    with pytest.raises(InputError) as caught:
        parse_with_inference(text, scope)
    assert caught.value.detail.values["term"] == term


def test_dots_between_numbers_fix_no_length():
    assert t.DOTS in parse_with_inference("3 + 1 + … + 5").term.terms
    with pytest.raises(InputError, match="general term"):
        parse_with_inference("[1.2, …, 3.4]")
