"""Gradients of blocks, products, densities and weighted norms, and derivatives by one entry."""

import pytest

from lsqwork import terms as t
from lsqwork.derivation.problem.solver import derive_gradient
from lsqwork.errors import InputError
from lsqwork.verification import verify

DECLARATIONS = (
    "X: matrix n x p; Z: matrix n x k; x, y, w: vector n; u: vector p; g: vector k; z: vector 3; A, B: matrix p x p;"
    "V: positive-definite matrix n x n; W: matrix n x n; a, mu: scalar; sigma: positive scalar"
)


@pytest.mark.parametrize(
    ("text", "variable", "expected"),
    [
        ("sum(x_i)", "x_1", "1"),
        ("sum(x_i^2)", "x_j", "2 x_j"),
        ("||y - X u||^2", "u_1", "-2 (X' (y - X u))_1"),
        ("x' V^-1 x", "x_1", "2 (V^-1 x)_1"),
        ("tr(A'A)", "A_12", "2 A_12"),
        ("||y - a 1_n||^2", "a", "2 n (a - ybar)"),
        ("||y - X u||_V", "u", "-X' V (y - X u)/||y - X u||_V"),
        ("||x||_W^2", "x", "(W + W') x"),
        ("||x||_W^2", "W", "x x'"),
        ("||w ⊙ (y - X u)||^2", "u", "-2 X' diag(w)^2 (y - X u)"),
        ("tr((A ⊙ B) A)", "A", "A' ⊙ (B + B')"),
        ("||[X, Z] [u; g] - y||^2", "u", "2 X' (X u + Z g - y)"),
        ("||[X; A] u - [y; 0_p]||^2", "u", "2 X' (X u - y) + 2 A'A u"),
        ("||[1_n, x] [a; mu] - y||^2", "a", "2 n (a + mu xbar - ybar)"),
        ("prod_i (a + x_i)", "a", "(prod_i (a + x_i)) sum_j 1/(a + x_j)"),
        (r"log(prod_i \mathcal{N}(y_i | mu, sigma^2))", "mu", "n (ybar - mu)/sigma^2"),
        (r"log(\mathcal{N}(y | X u, sigma^2 I))", "sigma", "||y - X u||^2/sigma^3 - n/sigma"),
        (r"log(\mathcal{N}(y | X u, V))", "u", "X' V^-1 (y - X u)"),
    ],
)
def test_gradient_is_proved(text, variable, expected):
    d = derive_gradient(text, [variable], DECLARATIONS)
    assert {step.status for step in d.steps} == {"defined", "proved"}
    assert verify(t.make_equation(d.results["gradient"], d(expected)), prove=False).holds


@pytest.mark.parametrize(
    ("text", "variable"), [("z'z", "z_5"), ("z'z", "z_0"), ("x'x", "x_ab"), ("tr(A'A)", "A_1"), ("tr(V V)", "V_12")]
)
def test_invalid_entry_is_rejected(text, variable):
    with pytest.raises(InputError, match=f"{variable} is not an entry"):
        derive_gradient(text, [variable], DECLARATIONS)
