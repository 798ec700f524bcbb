from contextlib import suppress
from random import Random

import pytest
from hypothesis import given, settings, strategies

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.notation import Scope, format_term, parse, parse_with_inference
from lsqwork.notation.frontend import parse_interpretations

SCOPE = Scope().declare(
    "x, y: sequence n; A: matrix m x p; B: matrix p x p; u, v, beta: vector p; a, b, D, mu, x_1: scalar"
)
# Each line holds spellings of one term, separated by two spaces.
SPELLINGS = r"""
sum(x_i^2)  sum x^2  Σxᵢ²  \sum_{i=1}^n x_i^2  sum(x[i]**2)  Σ(xi)²  sum (x_i)^2  ∑ᵢ₌₁ⁿ xᵢ²  \sum x^2_i
sum(x_i)  SUM(x)  \Sigma x_i  \Sigma_{i=1}^n x_i  Σ[i=1..n] x_i  Σi xi  \sum\limits^n_{i = 1} x_{i}
sum(x_i y_i)  Σxy  sum_xy  \sum x_iy_i  Σｘｙ
(sum(x_i)) (sum(y_i))  ΣxΣy  sum(x)*sum(y)
(sum(x_i))^2  sum(x)^2  (Σx)²
xbar  x_bar  x̄  \bar{x}  \bar x  mean(x)  \overline{x}  x¯  x_mean  mean_x
mean(x y)  \overline{xy}
beta_hat  β̂  \hat\beta  \hat{\boldsymbol{\beta}}  \boldsymbol{\hat\beta}  betahat
A^T  A'  A.T  Aᵀ  A^\top  {}^tA  ᵗA  ^tA  A^t  A^{\mathsf{T}}  {}^{\mathrm{t}}A
A^H  A†  A^\dagger
A^+  pinv(A)  A⁺
B^-1  B⁻¹  inv(B)  B^{-1}  B**-1  np.linalg.inv(B)
B^-T  (B^-1)^T  B^{-\top}
||v||^2  ‖v‖²  \lVert v\rVert^2  \left\| v \right\|^{2}  norm(v)**2
||A||_F^2  ‖A‖^2_F  normF(A)^2  norm_F(A)^2
||u - v||_2^2  norm2(u-v)^2  norm_2(u - v)^2  norm(u - v, 2)^2
||v||_1  norm1(v)  norm_{1}(v)
u^T v  u·v  u \cdot v  np.dot(u, v)  ⟨u, v⟩
dD/da  ∂D/∂a  \frac{\partial D}{\partial a}  d/da D  (∂/∂a) D  \partial_a D  diff(D, a)
grad_v D  ∇ᵥ D  \nabla_v D  ∇v D  grad(D, v)  \nabla_{\mathbf{v}} D
[[1,0],[1,1]]  [1 0; 1 1]  (1 0; 1 1)  [[1,0];[1,1]]  [1 | 0; 1 | 1]  \begin{pmatrix}1&0\\1&1\end{pmatrix}
[6,0]  [6,0]^T  (6, 0)  [6; 0]  \left[\begin{array}{c}6\\0\end{array}\right]
[[1,2]] [3,4]  [1 2] [3; 4]  [1,2]^T [3,4]
diag([1,2])  diag(1, 2)
a b  ab  a*b  a@b  a·b  a×b  a\cdot b  a\times b  a（b）  ａ＊ｂ
3*45  3 x 45  3x45
1/2  \frac12  \tfrac{1}{2}  {1 \over 2}  ½  １÷２
sqrt(a)  √a  \sqrt{a}  \sqrt a
a^(1/3)  \sqrt[3]{a}
mu  μ  \mu  \boldsymbol{\mu}  {\bf \mu}
x_1  x1  x₁  x_{1}
a - b ≈ 1.5  ａーｂ≒１．５  a − b \approx 1.5  \underbrace{a - b}_{gap} ~= \textcolor{red}{1.5}
"""


@pytest.mark.parametrize("line", SPELLINGS.strip().split("\n"), ids=lambda line: line.split("  ")[0])
def test_equivalent_spellings_parse_to_one_term(line):
    first, *others = line.split("  ")
    term = parse(first, SCOPE)
    assert {text: parse(text, SCOPE) for text in others} == dict.fromkeys(others, term)
    assert parse(format_term(term, "plain"), SCOPE) == term


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Σ w_i (x_i - Σw_i x_i/Σw_i)", "sum_{i=1}^n(w_i (x_i - sum(w_i x_i)/sum(w_i)))"),
        ("sum(u_i y_i) (sum(v_i^2) - 1)", "sum(u_i y_i) (sum(v_i^2) - 1)"),
        ("[exp(x_j)]_j", "[exp(x_j)]_j"),
        ("sum (y_i - phi_1(x_i))^2", "sum((y_i - phi_1(x_i))^2)"),
    ],
)
def test_index_and_bracket_scope(text, plain):
    assert format_term(parse_with_inference(text).term, "plain") == plain


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("||Ax - b||^2", {"A": "m×n", "x": "n×1", "b": "m×1"}),
        ("sum((y_i - w^T x_i)^2)", {"y": "n×1", "x": "n×p", "w": "p×1"}),
        ("sum_i (y_i - sum_j X_ij w_j)^2", {"y": "n×1", "X": "n×p", "w": "p×1"}),
        ("J = x^T x", {"J": "1×1", "x": "n×1"}),
    ],
)
def test_undeclared_names_get_the_most_general_shapes(text, shapes):
    assert {symbol.name: str(symbol.shape) for symbol in parse_with_inference(text).inferred_symbols} == shapes


@pytest.mark.parametrize(
    "text",
    [
        "(Ax-b)^t(Ax-b)",
        "x^t A x",
        "x^{t} x",
        "(x-y)^t (x-y)",
        "e^t e",
        "||A - u v^t||^2",
        "sum((y_i - x_i^t w)^2)",
        "(t - Xw)^t(t - Xw)",
    ],
)
def test_lowercase_t_transposes_undeclared_arrays(text):
    assert parse_with_inference(text).term == parse_with_inference(text.replace("^t", "^T").replace("^{t}", "^T")).term


@pytest.mark.parametrize("text", ["e^t x", "a b^t", "P (1+r)^t x", "2^t a", "a^t b + t", "a^t b + x^2 t", "sum(x_i^t)"])
def test_lowercase_t_is_otherwise_an_exponent(text):
    assert "t" in [symbol.name for symbol in parse_with_inference(text).inferred_symbols]


def test_pi_is_an_element_only_of_an_array_called_p():
    assert format_term(parse("2 pi", Scope().declare("X: matrix n x p")), "latex").endswith(r"\pi")
    assert format_term(parse("sum pi", Scope().declare("p: sequence n")), "plain") == "sum(p_i)"


def test_each_ambiguity_has_its_own_alternative():
    assert parse("(Σx)^2 + Σy^2", SCOPE) in parse_interpretations("Σ(x)^2 + Σ(y)^2", SCOPE)[1:]


@pytest.mark.parametrize(
    ("text", "excerpt"),
    [("a + ?b", "?"), ("a + * b", "*"), ("[[1, 2], [3]; 4]", None), ("(a + b]", "]"), ("2^T v", "T"), ("A A", "A A")],
)
def test_error_span(text, excerpt):
    with pytest.raises(InputError) as caught:
        parse_with_inference(text, SCOPE)
    span = caught.value.span
    assert excerpt in (None, text[span.start : span.end])


@pytest.mark.parametrize(
    "text",
    ["a+" * limits.EXPRESSION_LENGTH, "(" * 100 + "a" + ")" * 100, "-" * 100 + "a", "2^99999", "1e99999", "9" * 2000],
    ids=["long", "deep", "signs", "power", "scale", "digits"],
)
def test_oversized_input_raises_limit_error(text):
    with pytest.raises(LimitError):
        parse_with_inference(text)


def test_spliced_input_parses_or_raises_input_error():
    random, seeds = Random(1), SPELLINGS.replace("\n", "  ").split("  ")
    texts = [r"\widehat{\beta_1", "(d/d0a) sum a)^2"]
    for _ in range(1500):
        first_seed, second_seed = random.choices(seeds, k=2)
        texts.append(
            first_seed[: random.randint(0, len(first_seed))] + second_seed[random.randint(0, len(second_seed)) :]
        )
    parsed_count = 0
    for text in texts:
        with suppress(InputError):
            parsed_count += bool(format_term(parse_with_inference(text).term))
    assert 100 < parsed_count < len(texts)


FRAGMENTS = r"""x y A b e t I i n 0 1 2 0.5 ( ) [ ] { } || | ^ ^t ^T ^-1 _ _i ' + - * / = , ; … ± sum log lgo norm norm2 det
    diag mean max d ∂ ∇ \frac \hat \bar \operatorname \left( \right) `k` （ ᵗ ²""".split()


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(strategies.lists(strategies.sampled_from([*FRAGMENTS, " "]), max_size=12).map("".join))
def test_random_tokens_parse_or_raise_input_error(text):
    try:
        formatted = format_term(parse_with_inference(text).term)
    except InputError as error:
        formatted = error.message("en") + error.message("ja")
    assert formatted
    assert "?" not in formatted.replace("'?", "")


@pytest.mark.parametrize(
    ("declarations", "text", "expected"),
    [
        ("x, y, w: sequence n; S_w, S_wx: scalar", "S_wxx + S_wxy", "S_{wxx} + S_{wxy}"),
        ("S_w, S_wx: scalar", "S_wy + S_wxx + S_wxy", "S_{wy} + S_{wxx} + S_{wxy}"),
        ("t: sequence n; T_tt: scalar", "T_ttt", "T_{ttt}"),
        ("x: sequence n; S_wx: scalar", "S_wxx_i + S_wxb", "S_{wx} x_i + S_{wx} b"),
        ("x: sequence n; S_xy, w_ML: scalar", "S_xyx̄ + w_MLx", "S_{xy} x̄ + w_{ML} x"),
        ("S_w: matrix p x p; k_x: scalar", "S_wx + k_xx", "S_{w} x + k_{x} x"),
    ],
)
def test_an_unbraced_subscript_continues_past_a_declared_name_only_with_sequences(declarations, text, expected):
    scope = Scope().declare(declarations)
    assert parse(text, scope) == parse(expected, scope)
