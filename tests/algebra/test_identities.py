"""The identities of regression notes, and near misses of them, in the symbolic prover without numeric testing."""

import pytest

from lsqwork import algebra, limits
from lsqwork import terms as t
from lsqwork.budget import limit_budget
from lsqwork.notation import Scope, parse

SCOPE = Scope().declare(
    "X: matrix n x p; Z: matrix n x k; x, y, w, e, z: vector n; u, v, b: vector p; g, d: vector k; a, c, r: scalar;"
    "A, B: matrix p x p; C: matrix k x p; D: matrix k x k; G: matrix p x k; q: positive sequence n; f: function;"
    "V: positive-definite matrix n x n; P: positive-definite matrix p x p; lambda, sigma, alpha, beta: positive scalar;"
    "U: orthonormal matrix n x p; Q: orthonormal matrix p x p; R: orthonormal matrix p x k; i, j: index;"
    "S, T: diagonal matrix p x p; L: diagonal matrix k x k; K: diagonal matrix n x p; O: orthonormal matrix n x n"
)
RANDOM_SCOPE = SCOPE.declare("e ~ N(X b, V); z ~ (0, sigma^2 I); r ~ N(a, beta)")
M = "(I - X (X'X)^-1 X')"
PARTIAL = f"(Z' {M} Z)^-1 Z' {M} y"
SCHUR = "(D - C A^-1 G)^-1"
SVD = "(U S Q')"
SLOPE = "sum((x_i - xbar)(a + c x_i + z_i))/sum((x_i - xbar)^2)"

IDENTITIES = [
    # ones
    "1_n' 1_n = n",
    "1_n' (x - xbar 1_n) = 0",
    "(I - 1_n 1_n'/n)^2 = I - 1_n 1_n'/n",
    "(X'X)^-1 X' (I - 1_n 1_n'/n) y = (X'X)^-1 X' (y - ybar 1_n)",
    # blocks
    "[X, Z]' [X, Z] = [[X'X, X'Z], [Z'X, Z'Z]]",
    "[X, Z] [X, Z]' = X X' + Z Z'",
    "[X; u']' [X; u'] = X'X + u u'",
    "[1_n, x] [a; c] = a 1_n + c x",
    "[1_n, x]' [1_n, x] = [[n, sum(x_i)], [sum(x_i), sum(x_i^2)]]",
    "||[X; (sqrt(lambda) I_p)] u - [y; 0_p]||^2 = ||X u - y||^2 + lambda ||u||^2",
    "[[A, C'], [C, 0]] [u; g] = [b; d] => A u + C' g = b, C u = d",
    "A u + C' g = b, C u = d => [[A, C'], [C, 0]] [u; g] = [b; d]",
    f"[[A, G], [C, D]]^-1 = [[A^-1 + A^-1 G {SCHUR} C A^-1, -A^-1 G {SCHUR}], [-{SCHUR} C A^-1, {SCHUR}]]",
    "det([[A, G], [C, D]]) = det(A) det(D - C A^-1 G)",
    # Frisch–Waugh
    f"([X, Z]' [X, Z])^-1 [X, Z]' y = [((X'X)^-1 X' (y - Z {PARTIAL})); ({PARTIAL})]",
    f"[X, Z]' [X, Z] [u; g] = [X, Z]' y => g = {PARTIAL}",
    f"[X, Z] ([X, Z]' [X, Z])^-1 [X, Z]' = I - {M} + {M} Z (Z' {M} Z)^-1 Z' {M}",
    "[X, Z] ([X, Z]' [X, Z])^-1 [X, Z]' X = X",
    # updates and rows
    "(A + u u')^-1 (A b + a u) = b + (A + u u')^-1 u (a - u' b)",
    "B^-1 = P^-1 + beta u u' => v' B v = v' P v - beta (v' P u)^2/(1 + beta u' P u)",
    "(X'X)^-1 sum_i w_i X_i X_i' = (X'X)^-1 X' diag(w) X",
    "u' (P + beta u u')^-1 u = u' P^-1 u/(1 + beta u' P^-1 u)",
    "(A + G D C)^-1 = A^-1 - A^-1 G (D^-1 + C A^-1 G)^-1 C A^-1",
    "y' X (X'X + lambda I)^-1 X' y = y' X X' (X X' + lambda I)^-1 y",
    "y_i - X_i' (X'X - X_i X_i')^-1 (X'y - X_i y_i) = (y_i - X_i' (X'X)^-1 X'y)/(1 - X_i' (X'X)^-1 X_i)",
    "sum_i X_i' (X'X)^-1 X_i = p",
    "(sum_i X_i X_i')^-1 sum_i y_i X_i = (X'X)^-1 X'y",
    # decompositions
    "S T = T S",
    "pinv(X) = (X'X)^-1 X'",
    "pinv(X') = X (X'X)^-1",
    f"pinv({SVD}) = Q S^-1 U'",
    f"({SVD}' {SVD})^-1 {SVD}' = Q S^-1 U'",
    f"({SVD}' {SVD} + lambda I)^-1 {SVD}' y = Q (S^2 + lambda I)^-1 S U' y",
    f"tr({SVD} ({SVD}' {SVD} + lambda I)^-1 {SVD}') = sum_j S_jj^2/(S_jj^2 + lambda)",
    "X = U S Q' => X (X'X + lambda I)^-1 X' y = U S^2 (S^2 + lambda I)^-1 U' y",
    "X = O K Q' => (X'X + lambda I)^-1 X' = Q (K'K + lambda I)^-1 K' O'",
    "(R L^2 R' + lambda I)^-1 R L = R L (L^2 + lambda I)^-1",
    "(S^2 + lambda I)^-1 S^2 S^-1 = S (S^2 + lambda I)^-1",
    # determinants and ranks
    "det(2 A^-1 B) = 2^p det(B)/det(A)",
    "det(A + u v') = det(A) (1 + v' A^-1 u)",
    "log(det(alpha I + beta X'X)) = p log(alpha) + n log(beta) + log(det(I/beta + X X'/alpha))",
    "log(det(Q S^2 Q' + alpha I)) = sum_j log(S_jj^2 + alpha)",
    "d/d alpha log(det(alpha I + beta X'X)) = tr((alpha I + beta X'X)^-1)",
    "rank(X'X) = rank(X')",
    # products and densities
    "log(prod_i alpha q_i) = n log(alpha) + sum(log(q_i))",
    "prod_i (a x_i y_i) = a^n (prod_i x_i) (prod_i y_i)",
    r"log(prod_i \mathcal{N}(y_i | a x_i, sigma^2)) = -n/2 log(2 pi sigma^2) - sum((y_i - a x_i)^2)/(2 sigma^2)",
    r"prod_i \mathcal{N}(y_i | a, 1/beta) = (beta/(2 pi))^(n/2) exp(-beta/2 sum((y_i - a)^2))",
    r"prod_i \mathcal{N}(y_i | x_i, sigma^2) = \mathcal{N}(y | x, sigma^2 I_n)",
    r"log(\mathcal{N}(y | X b, V)) = -n/2 log(2 pi) - log(det(V))/2 - (y - X b)' V^-1 (y - X b)/2",
    "x' (w ⊙ x) = x' diag(w) x",
    "(A ⊙ B)' = B' ⊙ A'",
    # derivatives
    "grad_u ||y - X u||_V^2 = -2 X' V (y - X u)",
    "d/dx_1 prod_i x_i = (prod_i x_i)/x_1",
    "d/dx_j (x' V^-1 x) = 2 (V^-1 x)_j",
    "sum_i f(X_i, u) = sum_j f(X_j, u)",
]
MOMENTS = [
    "E[(X'X)^-1 X' e] = b",
    "Var[(X'X)^-1 X' e] = (X'X)^-1 X' V X (X'X)^-1",
    "Var[(X' V^-1 X)^-1 X' V^-1 e] = (X' V^-1 X)^-1",
    "E[e e'] = V + X b b' X'",
    "E[(x'z) z] = sigma^2 x",
    "E[r^3] = a^3 + 3 a beta",
    "Var[e' V e] = 2 tr(V^4) + 4 b' X' V^3 X b",
    "Cov(e_i, e_j) = V_ij",
    "Cov(e, z) = 0",
    "Cov(zbar, zbar) = sigma^2/n",
    f"Cov({SLOPE}, a + c xbar + zbar - xbar {SLOPE}) = -sigma^2 xbar/sum((x_i - xbar)^2)",
    f"Var[({M} z)_i] = sigma^2 (1 - X_i' (X'X)^-1 X_i)",
    "E[(x'e - a)^2] = (E[x'e] - a)^2 + Var[x'e]",
    "E[||e - y||^2] = ||E[e] - y||^2 + E[||e - E[e]||^2]",
    "E[||(X'X + lambda I)^-1 X' (X b + z) - b||^2]"
    " = lambda^2 ||(X'X + lambda I)^-1 b||^2 + sigma^2 tr(X'X (X'X + lambda I)^-2)",
]
NON_IDENTITIES = [
    "1_n' 1_n = 1",
    "1_n 1_n' = I",
    "[X, Z] [X, Z]' = X X' - Z Z'",
    "[A, B] [u; v] = B u + A v",
    "[[A, G], [C, D]]^-1 = [[A^-1, 0], [0, D^-1]]",
    "S A = A S",
    "S A T = T A S",
    "U U' = I",
    "pinv(X) X = I",
    "pinv(A B) = pinv(B) pinv(A)",
    "diag(x) w = diag(y) w",
    "(R L^2 R' + lambda I)^-1 = R (L^2 + lambda I)^-1 R'",
    "det(A + B) = det(A) + det(B)",
    "det(lambda I + X'X) = det(lambda I + X X')",
    "det(U S U') = det(S)",
    "rank(A A) = rank(A)",
    "log(prod_i x_i^2) = 2 sum(log(x_i^2))",
    "prod_i (x_i + y_i) = (prod_i x_i) + (prod_i y_i)",
    "exp(log(a^2)/2) = a",
    "sum_i y_i w_i X_i = 0",
    "sum_i X_i = 0",
    "n sum_i x_i tr((A + x_i I)^-1) = sum(x_i) sum_i tr((A + x_i I)^-1)",  # an inverse must not hide a bound index
    "n sum_i x_i det(A + x_i I) = sum(x_i) sum_i det(A + x_i I)",
    "sum_i f(X_i, u) = n f(X_j, u)",
]
UNDETERMINED_MOMENTS = [
    "Var[z'z] = 2 n sigma^4",  # true only for a normal z
    "E[z_i^3] = 0",
    "E[diag(z)] = diag(z)",
    "E[exp(r)] = exp(a)",
    "E[(I + z z')^-1] = (I + z z')^-1",
    "E[f(z)] = f(z)",
]


def is_proved(text, scope):
    *hypotheses, claim = (t.get_relations(parse(part, scope)) for part in text.split("=>"))
    with limit_budget(limits.PROOF_WORK):
        return algebra.is_provable(claim, *hypotheses)


@pytest.mark.parametrize("text", IDENTITIES + MOMENTS)
def test_identity_is_proved(text):
    assert is_proved(text, RANDOM_SCOPE if text in MOMENTS else SCOPE)


@pytest.mark.parametrize("text", NON_IDENTITIES + UNDETERMINED_MOMENTS)
def test_non_identity_is_not_proved(text):
    assert not is_proved(text, RANDOM_SCOPE if text in UNDETERMINED_MOMENTS else SCOPE)
