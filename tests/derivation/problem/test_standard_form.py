"""`minimize` on losses with weighted norms, ones, blocks and densities."""

import pytest

import lsqwork

STACKED = "A: matrix m x n; L: matrix p x n; b: vector m; x: vector n"


@pytest.mark.parametrize(
    ("loss", "wrt", "let", "first"),
    [
        ("||A x - b||_W", "x", "", "(AᵀWA)⁻¹AᵀWb"),
        ("||y - c 1_n||^2", "c", "y: vector n", "ȳ"),
        ("||y - a 1_n - b x||^2", "b,a", "x, y: vector n", "(Σ xᵢ yᵢ − n x̄ ȳ)/(Σ xᵢ² − n x̄²)"),
        ("||y - b 1_n - X w||^2", "w,b", "", "(n XᵀX − Xᵀ 1ₙ 1ₙᵀ X)⁻¹(n Xᵀy − (yᵀ 1ₙ)Xᵀ 1ₙ)"),
        ("||[A; L] x - [b; 0]||^2", "x", STACKED, "(AᵀA + LᵀL)⁻¹Aᵀb"),
        ("-log(prod(N(y_i | mu, v)))", "v,mu", "", "(1/n) Σ (yᵢ − ȳ)²"),
        ("-log(N(y | X beta, V))", "beta", "", "(XᵀV⁻¹X)⁻¹XᵀV⁻¹y"),
        ("-log(prod(N(y_i | mu, s^2)) N(mu | m, t^2))", "mu", "", "(t² Σ yᵢ + s² m)/(n t² + s²)"),
        ("-log(prod(lambda exp(-lambda x_i)))", "lambda", "", "n/(Σ xᵢ)"),
    ],
)
def test_minimizer(loss, wrt, let, first):
    derived = lsqwork.minimize(loss, wrt, let)
    assert (derived.outcome, repr(derived[wrt.split(",")[0]])) == ("unique", first)
