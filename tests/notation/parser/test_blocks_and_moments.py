"""Ones, blocks, products, probability and user functions: their spellings, shapes, printing and NumPy code."""

import re
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from lsqwork import terms as t
from lsqwork.errors import InputError
from lsqwork.notation import Scope, canonicalize_name, format_numpy, format_term, parse, parse_with_inference

# Each line holds the plain text of a term and then other spellings of it, separated by two spaces.
SPELLINGS = r"""
1_n^T y  \mathbf{1}^T y  \mathbb{1}^\top y  1^T y  1ₙᵀ y  𝟏ᵀy  \boldsymbol{1}_{n}^{\mathrm{T}} y  {}^t1_n y
I_n - 1_n 1_n^T = W  I - \mathbf{1}\mathbf{1}^T = W
0_{n,p}  0_{n \times p}  \mathbf{0}_{n×p}  0_{nxp}  0_{np}
c = 1  c = \mathbf{1}
tr(I_{p+q})  tr(I_{q + p})  tr(I_{(p+q) \times (p+q)})
[X_1, X_2]  (X_1, X_2)  [X_1 X_2]  [X_1 | X_2]  \left[ \begin{matrix} X_1 & X_2 \end{matrix} \right]  [[X_1, X_2]]
[1_n, x]  [1, x]  [1_n x]  [\mathbf{1}, x]
[[A], [sqrt(c) I_p]]  [A; sqrt(c) I]  \begin{bmatrix} A \\[2pt] \sqrt{c} I \end{bmatrix}
[[A], [I_p]] b - [[y], [0_p]]  [A; I] b - [y; 0]
[[X_1^T y], [X_2^T y]]  [X_1^T y; X_2^T y]
[[V, A], [A^T, 0_{p,p}]]  [V A; A^T 0]  \begin{pmatrix} V & A \cr A^T & 0 \end{pmatrix}
[[c], [b]]  [c, b]  [c; b]
[[[6, 0], [1, 2]]]  [[6, 0]^T, [1, 2]^T]
[[y_1, 1], [y_2, 0]]  [[y[1], 1], [y[2], 0]]
prod(c x_i)  \prod_{i=1}^n c x_i  ∏ c xᵢ  prod(c x)  \Pi_{i=1}^n c x_i  \prod\displaylimits_i c x_i
prod(x_i/c)  ∏ x_i/c
prod(x_i) prod(z_i)  ∏x ∏z
w .* (A b)  w ⊙ A b  w \odot (A b)  w \circ Ab
sum(x_i z_i)  sum(x .* z)
2 y  2 .* y
||y||_W^2  ‖y‖^2_W  \|y\|_{\mathbf{W}}^2
||y||_{V^-1}  \lVert y \rVert_{V^{-1}}
det(sigma^2 V)  |σ² V|  \left| \sigma^2 V \right|
rank(A)  \operatorname{rank} A  \mathrm{rank}(A)
N(y | A b, V)  \mathcal{N}(y \mid Ab, V)  \mathcal{N}\left(y; Ab, V\right)  𝒩(y|Ab, V)  \mathcal N\left(y \,\middle|\, Ab, V\right)
N(y | 0, sigma^2 I_n)  N(y | 0, σ²)
u ~ N(0, V)  u \sim \mathcal{N}(\mathbf{0}, V)  u~N(0_n,V)  u ∼ N_n(0, V)  ｕ～Ｎ（０，Ｖ）
u ~ (A b, V)  u \sim (Ab, V)
e ~ N(0, sigma^2 I_n)  e_i \overset{\mathrm{i.i.d.}}{\sim} \mathcal{N}(0, \sigma^2)  e_i ~ iid N(0, σ²)  e ~ N(0, σ²)  e \stackrel{iid}{\sim} N(0, σ² I)
e ~ N([c + z_i]_i, diag([c/w_i]_i))  e_i ~ N(c + z_i, c/w_i)
E[y]  \mathbb{E}[y]  \mathrm{E}(y)  \mathbb E\left[ y \mid A \right]  𝔼(y)  \mathrm{E}\{y\}
Var[w^T x]  \operatorname{Var}(w^T x)  Cov(w^T x)
Cov[y, b]  \text{Cov}(y, b)
mean((x - x_bar)^2)  Var(x)  var(x_i)
S_{N+1}  S_{N + 1}  \mathbf{S}_{N+1}
x_{n - 1}  xₙ₋₁
x_i  x^{(i)}  x⁽ⁱ⁾  x^(i)  x\_i
A_{ij}  A_j^{(i)}  A^{(i)}_j  a_{ij}
h_{theta}(x_i)  h_\theta\left(x^{(i)}\right)  h_θ(xᵢ)
f(c, b)  f\left(c, \mathbf{b}\right)  f(c; b)
c = 2  c \overset{\text{def}}{=} 2 \label{eq:c} \nonumber  c \hspace{1em} = 2
"""
LINES = [line.split("  ") for line in SPELLINGS.strip().split("\n")]


@pytest.mark.parametrize("spellings", LINES, ids=lambda spellings: spellings[0])
def test_spellings_parse_to_one_term_that_prints_and_parses_back(spellings, scope):
    term = parse_with_inference(spellings[0], scope).term
    assert format_term(term, "plain") == spellings[0]
    texts = [*spellings[1:], format_term(term, "unicode"), format_term(term, "latex")]
    assert {text: parse_with_inference(text, scope).term for text in texts} == dict.fromkeys(texts, term)


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("||[A; sqrt(c) I] x - [b; 0]||^2", "A:m×n x:n×1 b:m×1"),
        ("X = [1_n, x]", "X:n×2 x:n×1"),
        ("[X_1, X_2]^T [X_1, X_2] b = [X_1^T y; X_2^T y]", "X_1:m×n X_2:m×p b:(n+p)×1 y:m×1"),
        ("[[A^T A, C^T], [C, 0]] [x; z] = [A^T b; d]", "A:m×n C:p×n x:n×1 z:p×1 b:m×1 d:p×1"),
        ("[[Sxx, Sxy], [Sxy, Syy]]^-1", ""),
        ("A^T A [C, D] = A^T b", "A:n×2 b:n×1"),
        ("log|V| + y^T V^-1 y", "V:n×n y:n×1"),
        ("||y - X b||_W^2", "y:m×1 X:m×n b:n×1 W:m×m"),
        ("||w ⊙ r||", "w:n×1 r:n×1"),
        ("u ~ N(mu, Σ)", "u:n×1 mu:n×1 Sigma:n×n"),
        ("e_i ~ N(0, s^2)", "e:n×1"),
        ("z ~ N(0, 1)", ""),
        (r"\mathrm{E}[(X^T X)^{-1} X^T y] = b", "X:m×n y:m×1 b:n×1"),
        (r"\sum_{i=1}^m (h_\theta(x^{(i)}) - y^{(i)}) x_j^{(i)}", "y:m×1 x:m×p"),
        ("sum(b x_{i1})", "x:n×p"),
        ("sum(V[i] x[i])", "V:n×1 x:n×1"),
        ("L(u) = ||A u - b||^2", "u:n×1 A:m×n b:m×1"),
    ],
)
def test_inferred_arrays(text, shapes):
    symbols = parse_with_inference(text).inferred_symbols
    assert {f"{s.name}:{s.shape}" for s in symbols if s.shape != t.SCALAR} == set(shapes.split())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (r"\mathrm{RSS} + \text{wSSE}", "RSS wSSE"),
        (r"\mathbf{ab} + \mathrm{Sxx}", "a b S_xx"),
        ("product + S_{N+1}", "product S_N+1"),
        ("w^{(t+1)} - w^{(t)}", "w_t+1 w_t"),
        ("a~(b + c)", "a b c"),
        ("E(k + 1)", "E k"),
    ],
)
def test_names(text, names):
    assert [symbol.name for symbol in t.get_free_symbols(parse(text))] == names.split()


def test_name_with_an_offset_can_be_declared():
    assert canonicalize_name(r"\mathbf{S}_{N + 1}") == "S_N+1"
    assert str(t.get_shape(parse("S_{N+1}^-1", Scope().declare("S_{N+1}: matrix p x p")))) == "p×p"


def test_subscript_of_a_function_is_an_argument():
    assert t.depends_on(parse("h_theta(x)"), [t.Symbol("theta")])
    first, second = parse_with_inference("phi_j(x) - phi_1(x)").term.terms
    assert (second.body.function, second.body.arguments[0]) == (first.function, t.ONE)


def test_one_member_of_a_function_family_defines_no_other():
    scope = parse_with_inference("phi_j(x)").scope
    unfolded = t.unfold_definitions(parse("phi_0(a) + phi_1(a)", scope), [parse("phi_0(x) = 1", scope)])
    assert format_term(unfolded, "plain") == "1 + phi_1(a)"


def test_declared_sizes_add_and_only_square_diagonal_matrices_are_symmetric():
    names = (
        Scope()
        .declare("X: matrix n x (p+1); v: vector n + m; S: diagonal matrix m x n; D: diagonal matrix n x n")
        .names
    )
    assert [str(names[name].shape) for name in "Xv"] == ["n×(p+1)", "(m+n)×1"]
    assert [t.Trait.SYMMETRIC in names[name].traits for name in "SD"] == [False, True]


@pytest.mark.parametrize(
    "text", ["u: vector n; u ~ (0, V)", "u ~ (0, V); u: vector n", "u: vector n; E(u) = 0; Var(u) = V"]
)
def test_declared_distribution(text):
    scope = Scope().declare(text)
    u, covariance = scope.names["u"], scope.names["V"]
    assert scope.distributions == (t.Distribution(u, t.Filled(0, u.shape), covariance),)
    assert t.Trait.RANDOM in u.traits
    assert t.Trait.POSITIVE_DEFINITE in covariance.traits


def test_every_noise_name_has_a_distribution():
    scope = Scope().declare("e, u: noise vector n").declare("sigma: positive scalar")
    assert [format_term(d, "plain") for d in scope.distributions] == ["e ~ (0, sigma^2 I_n)", "u ~ (0, sigma^2 I_n)"]


def test_distributions_follow_later_declarations():
    scope = Scope().declare("b, y: vector n; V: positive-definite matrix n x n; y ~ N(b, V); b ~ N(0, V)")
    assert scope.distributions[0].mean == scope.distributions[1].variable == scope.names["b"]
    assert [d.variable.name for d in scope.declare("y: scalar").distributions] == ["b"]


def test_statistics_of_random_sequences_are_moments(scope):
    random_scope = scope.declare("e_i ~ N(0, sigma^2)")
    moments = [parse(text, random_scope) for text in ("Cov(ebar, ebar)", "var(e)", "E(e_1)", "E(c)")]
    assert [moment.distributions for moment in moments] == [random_scope.distributions] * 4
    assert parse("Var(x) + E(x)", random_scope) == parse("var(x) + mean(x)", scope)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("F ~ F(1, n - 2)", "distribution"),
        ("W e ~ N(0, V)", "random-variable"),
        (r"\mathcal{N}(0, V)", "density"),
        ("P(y | b, c)", "conditional-density"),
        ("E[y | u]", "condition"),
        ("[z_1, x_2, …, x_n]", "first-index"),
        ("c Var", "expected"),
        ("w" + " ⊙ w" * 50, "too-deep"),
        ("I_{n-p}", "dimension"),
        ("[A, A^T]", "shape.block"),
        ("y ⊙ b", "shape.entrywise"),
        ("||y||_A", "shape.parameter"),
        ("[[V, A], [A^T]]", "ragged"),
    ],
)
def test_error_keys(text, key, scope):
    with pytest.raises(InputError) as caught:
        parse_with_inference(text, scope.declare("u ~ N(0, V)"))
    assert caught.value.detail.key == f"maths.{key}"


def test_a_mean_without_a_covariance_is_not_a_declaration():
    with pytest.raises(InputError, match="both the mean and the covariance"):
        Scope().declare("u: vector n; E[u] = 0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1_n^T y + tr(1_{n,n} + 0_{n,n})", "y.sum() + 3"),
        ("[1, y, A]^T y", "np.column_stack([np.ones(3), y, A]).T @ y"),
        ("[[V, y], [w^T, c]] [y; 1]", "np.append(V @ y + y, w @ y + c)"),
        ("V (w ⊙ y)", "V @ (w * y)"),
        ("prod(c y_i)", "c**3 * y[0] * y[1] * y[2]"),
        ("1/||y||_V^2 + rank(A)", "1 / (y @ V @ y) + 2"),
        ("1/N(c | 0, 2)", "np.sqrt(4 * np.pi) * np.exp(c**2 / 4)"),
        ("log(N(y | w, V))", "-(y - w) @ np.linalg.solve(V, y - w) / 2 - np.linalg.slogdet(2 * np.pi * V)[1] / 2"),
    ],
)
def test_numpy_code(text, expected, scope):
    generator = np.random.default_rng(1)
    A, (y, w) = generator.normal(size=(3, 2)), generator.normal(size=(2, 3))
    names = {"np": np, "A": A, "V": A @ A.T + np.eye(3), "y": y, "w": w, "c": 1.5, "n": 3, "p": 2}
    np.testing.assert_allclose(eval(format_numpy(parse(text, scope)), names), eval(expected, names))


# The productions of each kind: s scalar, e entry, v vector n, B vector n + p, Q matrix n×n.
GRAMMAR = {
    "s": ("c|sigma|2", "({s}) ({s})|({s} - {s})|({s})/({s})|({s})^2|prod({e})|sum({e})|‖{v}‖_W|rank({Q})|det({Q})|({B})^T ({B})|Cov({s}, {s})|N({s} ; c, {s})|N({v} ; y, {Q})"),
    "e": ("x_i|phi_i(c)|(z_i - c)", "({e}) ({e})|({e})/({s})|({e} + {e})|N({e} ; c, sigma)"),
    "v": ("y|w|1_n|0_n", "({v}) ⊙ ({v})|({Q}) ({v})|({s}) ({v})|({v} + {v})|E[{v}]|[{Q}, A] ({B})"),
    "B": ("[y; b]", "[[{v}], [b]]|[[{Q}, A], [A^T, 0]] ({B})"),
    "Q": ("V|1_{n,n}", "({Q}) ⊙ ({Q})|({Q})^T|Var[{v}]|({v}) ({v})^T"),
}  # fmt: skip


def generate_text(random, kind, depth):
    leaves, branches = (options.split("|") for options in GRAMMAR[kind])
    form = random.choice(branches if depth else leaves)
    return re.sub(r"\{(\w)\}", lambda match: generate_text(random, match[1], depth - 1), form)


def test_generated_terms_parse_back_from_every_dialect(scope):
    for seed in range(150):
        term = parse(generate_text(Random(seed), "svBQ"[seed % 4], 1 + seed % 3), scope)
        for dialect in ("plain", "unicode", "latex"):
            assert parse(format_term(term, dialect), scope) == term, format_term(term, dialect)


FRAGMENTS = r"""x y A I E V N f h n i 0 1 2 1_n 0_ _ _i _1 _n _{ _{n+1} ^{(i)} ^T ( ) [ ] { } | ‖ , ; & \\ + - = ~ \sim … \vdots
    ∏ Σ ⊙ Var Cov rank \mathbf{1} \mathrm{RSS} \mathcal{N} \begin{bmatrix} \end{bmatrix} x_1,…,x_n x_1+…+x_n ~N(0,V) [A;I]""".split()


def format_result(text, scope):
    try:
        return format_term(parse_with_inference(text, scope).term, "latex")
    except InputError as error:
        return error.message("en") + error.message("ja")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(strategies.lists(strategies.sampled_from([*FRAGMENTS, " "]), max_size=10).map("".join))
def test_random_tokens_parse_or_raise_input_error(text):
    assert "?" not in format_result(text, Scope()).replace("'?", "")


def test_spliced_spellings_parse_or_raise_input_error(scope):
    random, seeds = Random(1), [*line for line in LINES]
    for k in range(800):
        first, second = random.choices(seeds, k=2)
        text = first[: random.randint(0, len(first))] + second[random.randint(0, len(second)) :]
        assert format_result(text, scope if k % 2 else Scope())
