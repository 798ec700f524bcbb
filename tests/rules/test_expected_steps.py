"""The lines that the rules for blocks, factorizations, products and moments produce."""

import pytest

from lsqwork import rules
from lsqwork.notation import Scope, format_term, parse
from lsqwork.verification import Context, verify_step

SCOPE = Scope().declare(
    "X: matrix n x p; x, y, e, z: vector n; u, b: vector p; g, d: vector k; A: matrix p x p; C: matrix k x p; a: scalar;"
    "V: positive-definite matrix n x n; lambda, sigma: positive scalar; i: index; Q: orthonormal matrix p x p;"
    "S: diagonal matrix p x p"
)
RANDOM_SCOPE = SCOPE.declare("e ~ N(y, V); z ~ (0, sigma^2 I)")


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("[1_n, x]' [1_n, x]", "transposes multiply_blocks multiply_ones", "[[n, Σ xᵢ], [Σ xᵢ, xᵀx]]"),
        ("[[A, C'], [C, 0]] [u; g] = [b; d]", "multiply_blocks compare_blocks", "Au + Cᵀg = b, Cu = d"),
        ("[u; g] - [u; d]", "add_blocks collect", "[[0ₚ], [g − d]]"),
        (
            "(Q S S Q' + lambda I)^-1 Q",
            "commute_diagonals factor_orthogonal invert_product orthonormal",
            "Q (S² + λ I)⁻¹",
        ),
        ("tr(S (S^2 + lambda I)^-1 S)", "commute_diagonals expand_diagonal", "Σ Sᵢᵢ²/(Sᵢᵢ² + λ)"),
        ("det(Q (S^2 + lambda I) Q')", "split_determinants expand_diagonal", "∏ (Sᵢᵢ² + λ)"),
        ("(X'X/sigma^2)^-1", "invert_product", "σ² (XᵀX)⁻¹"),
        ("X (X'X + lambda I)^-1", "push_through", "(XXᵀ + λ I)⁻¹X"),
        ("(A - u u')^-1", "apply_sherman_morrison", "A⁻¹ + A⁻¹uuᵀA⁻¹/(1 − uᵀA⁻¹u)"),
        (
            r"log(prod_i \mathcal{N}(y_i | a, sigma^2))",
            "expand_density logarithms split_sums",
            "−(1/(2 σ²)) Σ (yᵢ − a)² − (n/2) log(2 π σ²)",
        ),
        ("Var[(X'X)^-1 X' (X b + e)]", "linear_variance transposes", "(XᵀX)⁻¹XᵀVX(XᵀX)⁻¹"),
        ("Cov(X' z + X' e, z)", "linear_variance", "σ² Xᵀ"),
        ("Cov(zbar, sum(x_i z_i))", "linear_variance constants_out", "(σ²/n) Σⱼ₌₁ⁿ xⱼ"),
        ("Var[e_i]", "linear_variance", "Vᵢᵢ"),
        ("E[X' e e' X]", "linear_expectation noise_moments", "Xᵀ(V + yyᵀ)X"),
        ("E[e' z + z' z]", "linear_expectation noise_moments trace_of_identity", "σ² n"),
        ("E[||e - x||^2]", "split_mean_square linear_expectation noise_moments linear_variance", "‖y − x‖² + tr(V)"),
    ],
)
def test_rules_produce_proved_steps(text, names, expected):
    term = parse(text, RANDOM_SCOPE if text.startswith(("E", "Var", "Cov")) else SCOPE)
    for name in names.split():
        before, term = term, getattr(rules, name)(term)
        assert verify_step(before, "⇔" if "=" in text else "=", term, Context()).status == "proved", name
    assert format_term(term) == expected
