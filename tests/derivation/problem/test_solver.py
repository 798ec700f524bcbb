"""`grad` and `minimize` on user input, verified by finite differences of their NumPy code."""

from random import Random

import numpy as np
import pytest
import sympy as sp

import lsqwork
from lsqwork import terms as t
from lsqwork.notation import format_term, parse
from support import generators, oracle

SIZES = {"m": 7, "n": 5, "p": 3, "q": 2, "k": 2, "M": 2}


def evaluate_numpy_code(result, values):
    names = {name: np.squeeze(array.astype(complex)) for name, array in values.items()}
    value = eval(result.numpy, {"np": np, **names, "lambda_": names.get("lambda"), **SIZES})
    return oracle.map_entries(oracle.mp.mpc, np.array(value, dtype=object, ndmin=2))


def sample_problem(derived):
    """Return the input function and random values for its symbols."""
    body = derived.derivation.definitions[0].right
    return body, oracle.draw_sample(t.get_free_symbols(body), SIZES, Random(3))


def get_max_norm(array):
    return max(map(abs, array.flat))


def check_gradient(expression, wrt, let=""):
    derived = lsqwork.grad(expression, wrt, let)
    body, values = sample_problem(derived)
    expected = oracle.evaluate_term(t.Derivative(body, derived.derivation.scope.names[wrt]), values)
    assert get_max_norm(evaluate_numpy_code(derived["gradient"], values).reshape(expected.shape) - expected) <= 1e-8 * (
        1 + get_max_norm(expected)
    )
    return derived


def check_minimum(loss, wrt, let=""):
    derived = lsqwork.minimize(loss, wrt, let)
    body, values = sample_problem(derived)
    inputs = {name: value for name, value in values.items() if name not in wrt.split(",")}
    solution = inputs | {
        name: evaluate_numpy_code(derived[name], inputs).reshape(values[name].shape) for name in wrt.split(",")
    }
    for name in wrt.split(","):
        assert (
            get_max_norm(oracle.evaluate_term(t.Derivative(body, derived.derivation.scope.names[name]), solution))
            < 1e-7
        )
    assert derived.outcome == "unique"
    return derived


COMPLEX = "A: complex matrix m x n; x, c: complex vector n; b: complex vector m"


@pytest.mark.parametrize(
    ("expression", "wrt", "let", "gradient"),
    [
        ("||Ax - b||^2", "x", "", "2 AᵀAx − 2 Aᵀb"),
        ("||Ax - b||^2", "A", "", "2 (Ax − b)xᵀ"),
        ("x^T B x", "x", "", "(B + Bᵀ)x"),
        ("(a^T x)^2", "x", "", "2 (aᵀx)a"),
        ("log(det(X^T X))", "X", "", "2 X(XᵀX)⁻¹"),
        ("log(det(X))", "X", "X: positive-definite matrix n x n", "X⁻¹"),
        ("tr(A X)", "X", "X: symmetric matrix n x n", "(1/2)(Aᵀ + A)"),
        ("a^T X^-1 b", "X", "", "−(X⁻¹)ᵀabᵀ(X⁻¹)ᵀ"),
        ("||x||_1", "x", "", "sign(x)"),
        ("log(sum(exp(x_i)))", "x", "", "[exp(xⱼ)/(Σ exp(xᵢ))]ⱼ"),
        ("sum_i sum_j A_ij^2", "A", "", "2 A"),
        ("||tr(D) c||^2", "D", "c: vector m", "2 ((tr(D) c)ᵀc) I"),
        ("sum(log(x_i))", "x", "x: positive sequence n", "[1/xⱼ]ⱼ"),
        ("exp(-(x - m)^T B (x - m))", "m", "", "exp(−(x − m)ᵀB(x − m))(B(x − m) + Bᵀ(x − m))"),
        ("log(det(A^T A + lambda I))", "lambda", "lambda: positive scalar", "tr((AᵀA + λ I)⁻¹)"),
        ("||Ax - b||^2", "x", COMPLEX, "2 A†(Ax − b)"),
        ("abs(c^H x)^2", "x", COMPLEX, "2 (c†x)c"),
        ("||Ax - b||^2", "x", f"{COMPLEX}; x: vector n", "Re(2 A†(Ax − b))"),
    ],
)
def test_gradients(expression, wrt, let, gradient):
    derived = check_gradient(expression, wrt, let)
    assert repr(derived["gradient"]) == gradient
    assert parse(derived["gradient"].text, derived.derivation.scope) == derived["gradient"].term


@pytest.mark.parametrize("seed", range(30))
def test_generated_gradients(seed):
    random = Random(seed)
    body = next(
        term
        for term in (generators.generate_term(random, "s", 3) for _ in range(99))
        if 2 < len(t.get_free_symbols(term)) < 7
    )
    variable = random.choice([s.name for s in t.get_free_symbols(body) if not s.traits & {"size", "sequence"}] or ["x"])
    check_gradient(format_term(body, "plain"), variable, generators.DECLARATIONS)


@pytest.mark.parametrize(
    ("loss", "wrt", "let", "first"),
    [
        ("sum((y_i - c)^2)", "c", "", "ȳ"),
        ("sum((y_i - v - g (x_i - u))^2)", "g", "", "(Σ (xᵢ − u)(yᵢ − v))/(Σ (xᵢ − u)²)"),
        ("mean((y - a - b x)^2)", "b,a", "", "(Σ xᵢ yᵢ − n x̄ ȳ)/(Σ xᵢ² − n x̄²)"),
        ("sum((y_i - a - b (x_i - xbar))^2)", "a,b", "", "ȳ"),
        ("(6 - C)^2 + (C + D)^2 + (C + 2D)^2", "C,D", "", "5"),
        ("sum((y_i - u)^2)/(2 s^2) + (u - v)^2/(2 r^2)", "u", "s, r: positive scalar", "(r² Σ yᵢ + s² v)/(n r² + s²)"),
        ("sum((y_i - k x_i/2)^2)", "k", "", "(2 Σ xᵢ yᵢ)/(Σ xᵢ²)"),
        (
            "(u - a v)^T P (u - a v) + ||A - a B||_F^2",
            "a",
            "u, v: vector n; P: positive-definite matrix n x n",
            "(uᵀPv + tr(AᵀB))/(vᵀPv + tr(BᵀB))",
        ),
        ("||A - c B||_F^2", "c", "", "tr(AᵀB)/tr(BᵀB)"),
        ("sum((y_i - t x_i - (1 - t) z_i)^2)", "t", "", "−(Σ (yᵢ − zᵢ)(zᵢ − xᵢ))/(Σ (zᵢ − xᵢ)²)"),
        ("0.5 sum((y_i - a - b x_i)^2) + 0.1 b^2", "b,a", "", "(Σ xᵢ yᵢ − n x̄ ȳ)/((Σ xᵢ² − n x̄²) + 1/5)"),
        ("||Ax - b||", "x", "", "(AᵀA)⁻¹Aᵀb"),
        ("||Ax - b||^2 + lambda ||x - c||^2", "x", "", "(AᵀA + λ I)⁻¹(Aᵀb + λ c)"),
        ("(1/2) x^T P x - b^T x", "x", "P: positive-definite matrix n x n", "P⁻¹b"),
        ("||A X B - C||_F^2", "X", "A: matrix m x p; B: matrix q x n", "(AᵀA)⁻¹AᵀCBᵀ(BBᵀ)⁻¹"),
        ("||Ax - b||^2", "x", COMPLEX, "(A†A)⁻¹A†b"),
        ("sum((y_i - w^T X_i)^2)", "w", "X: matrix n x p; w: vector p", "(XᵀX)⁻¹Xᵀy"),
        ("||[[1,0],[1,1],[1,2]] x - [6,0,0]||^2", "x", "", "[5, −3]"),
    ],
)
def test_minimizers_have_conventional_form(loss, wrt, let, first):
    assert repr(check_minimum(loss, wrt, let)[wrt.split(",")[0]]) == first


@pytest.mark.parametrize(
    ("loss", "wrt", "let"),
    [
        ("sum((y_i - a u_i - b v_i - c z_i)^2)", "a,b,c", ""),
        ("sum((y_i - a - b x_i - c x_i^2 - d x_i^3)^2)", "a,b,c,d", ""),
        ("sum(((y_i - a - b x_i)/s_i)^2)", "a,b", "s: positive sequence n"),
        ("sum_{i=1}^n (y_i - sum_{j=0}^M w_j x_i^j)^2", "w", ""),
        ("||Ax + Bz - c||^2", "x,z", "A: matrix m x p; B: matrix m x q"),
        ("||Xw + b u - y||^2", "w,b", "X: matrix n x p; u, y: vector n; w: vector p; b: scalar"),
    ],
)
def test_minimizers_with_many_unknowns(loss, wrt, let):
    check_minimum(loss, wrt, let)


@pytest.mark.parametrize("seed", range(12))
def test_generated_losses_with_random_symbol_names(seed):
    random = Random(seed)
    factor = random.choice(["", "(1/2) ", "3 "])
    if seed % 2:
        A, L = random.sample("ABGHUZ", 2)
        x, b, c = random.sample("bcuvwxyz", 3)
        penalty = random.choice(["", f" + lambda ||{x}||^2", f" + ||{L} {x}||^2", f" + lambda ||{x} - {c}||^2"])
        residual = random.choice([f"{A} {x} - {b}", f"{b} - {A} {x}"])
        check_minimum(
            f"{factor}||{residual}||^2{penalty}", x, f"{A}: matrix m x n; {L}: matrix p x n; lambda: positive scalar"
        )
    else:
        x, y, w = random.sample("tuvwxyz", 3)
        unknowns = random.sample(["a", "b", "c", "theta"], random.randint(1, 2))
        bases = random.sample(["1", f"{x}_i", f"{x}_i^2", f"sin({x}_i)", f"exp({x}_i)"], len(unknowns))
        model = " + ".join(f"{u} * {basis}" for u, basis in zip(unknowns, bases))
        weight, penalty = random.choice(["", f"{w}_i "]), random.choice(["", f" + lambda {unknowns[0]}^2"])
        check_minimum(f"{factor}sum({weight}({y}_i - ({model}))^2){penalty}", ",".join(unknowns))


@pytest.mark.parametrize(
    ("loss", "wrt", "outcome", "results"),
    [
        ("sum((y_i - a exp(b x_i))^2)", "a,b", "no-closed-form", ""),
        ("(a + x)^4", "x", "no-closed-form", ""),
        ("||AX + XB - C||_F^2", "X", "no-closed-form", ""),
        ("sum((y_i - a - b)^2)", "a,b", "many", "ab"),
        ("sum((y_i - a - b sin(x_i)^2 - c cos(x_i)^2)^2)", "a,b,c", "many", "abc"),
        ("(a^T x - b)^2", "x", "many", ""),
        ("-sum((y_i - a)^2)", "a", "none", ""),
        ("a^2 - b^2", "a,b", "none", ""),
        ("a^2 + b", "a,b", "none", ""),
        ("c^T x", "x", "none", ""),
        ("x^T A x - 2 b^T x", "x", "depends", "x"),
    ],
)
def test_outcome_of_loss_without_unique_minimum(loss, wrt, outcome, results):
    derived = lsqwork.minimize(loss, wrt)
    assert (derived.outcome, "".join(derived.results)) == (outcome, results)


def test_inferred_declarations_are_reported():
    page = lsqwork.minimize("||Ax - b||^2 + lambda ||x||^2", "x").render()
    assert "A: m × n matrix" in page
    assert "λ: scalar (positive)" in page


def test_notation_profile_renames_symbols_except_in_numpy_code():
    report = lsqwork.minimize("||M u - c||^2", "u").render("json", notation="statistics")
    assert '"text": "(X^T X)^-1 X^T y"' in report
    assert '"numpy": "np.linalg.inv(M.T @ M) @ M.T @ c"' in report


def test_sympy_input_and_output():
    A, x = sp.MatrixSymbol("A", sp.Symbol("n"), sp.Symbol("n")), sp.MatrixSymbol("x", sp.Symbol("n"), 1)
    assert repr(lsqwork.grad(x.T * A * x, x)["gradient"]) == "(A + Aᵀ)x"
    c, i, n, y = *sp.symbols("c i n"), sp.IndexedBase("y")
    solution = lsqwork.minimize(sp.Sum((y[i] - c) ** 2, (i, 1, n)), c).to_sympy()
    assert str(solution) == "Sum(y[i], (i, 1, n))/n"


@pytest.mark.parametrize(
    ("expression", "wrt", "let", "message"),
    [
        ("||A x - b||^2", "x", "A: matrix m x n; x: vector m", r"left is m×n and the right is m×1.*\n.*\n +\^\^\^$"),
        ("A x", "x", "A: matrix m x n; x: vector n", "must be a scalar"),
        ("x^T y", "z", "", "does not occur"),
        ("(y_i - a)^2", "a", "", "not summed over"),
        ("c^H x", "x", COMPLEX, "real-valued"),
        ("a/(a - a)", "a", "", "no value"),
        ("(a + ", "a", "", "Unexpected end"),
    ],
)
def test_invalid_problem_error_message(expression, wrt, let, message):
    with pytest.raises(lsqwork.InputError, match=message):
        lsqwork.grad(expression, wrt, let)


@pytest.mark.parametrize(
    "expression",
    ["x^(9^9^9^9)", "(x + 1)^1000", "x/(" * 30 + "x + 1" + ")" * 30, "x + " * 700 + "x", "sum_{i=1}^{10000000} x i"],
)
def test_oversized_problem_raises_limit_error(expression):
    with pytest.raises(lsqwork.LimitError):
        lsqwork.grad(expression, "x")


def test_too_many_blocks_error_suggests_stacking():
    with pytest.raises(lsqwork.LimitError, match="Stack them"):
        lsqwork.minimize("||A u + B v + C w + D x - b||^2", "u,v,w,x")


def test_nearest_symmetric_matrix():
    derived = check_minimum("||X - A||_F^2", "X", "X: symmetric matrix n x n")
    assert repr(derived["X"]) == "(A + Aᵀ)/2"


def test_constrained_unknown_raises_input_error():
    with pytest.raises(lsqwork.InputError, match="constraints"):
        lsqwork.minimize("sum((y_i - c)^2)", "c", "c: positive scalar")


@pytest.mark.parametrize(
    ("prefix", "name"),
    [("chi^2 =", "χ²"), ("χ²(a) =", "χ²"), (r"\mathrm{RSS} =", "RSS"), (r"\mathcal{L}(a) :=", "L"), ("E_1 =", "E₁")],
)
def test_name_of_loss_is_kept(prefix, name):
    assert f"  {name} = Σ (yᵢ − a)²" in lsqwork.minimize(f"{prefix} sum((y_i - a)^2)", "a").render()


def test_sum_of_outer_products_is_inverted():
    derived = lsqwork.minimize("(a^T x - b)^2 + (c^T x - d)^2 + (e^T x - f)^2", "x")
    assert repr(derived["x"]) == "(aaᵀ + ccᵀ + eeᵀ)⁻¹(b a + d c + f e)"


def test_loss_is_expanded_once_for_two_vectors():
    assert [step.rule for step in lsqwork.minimize("||y - A u - B v||^2", "u,v").steps].count("squared_norm") == 1


def test_indefinite_form_has_simplified_squares_and_one_condition():
    page = " ".join(lsqwork.minimize("a x^2 + b y^2 + x y", "x,y").render().split())
    assert "((4 a b − 1)/(4 a))(y − ŷ)²" in page
    assert "Conditions used: 4 a b − 1 > 0." in page


def test_homogeneous_equations_keep_their_condition():
    assert "AᵀA is invertible" in lsqwork.minimize("||A x||^2", "x").render()
