import pytest

from lsqwork.verification import verify
from support.generators import parse_problem

DECLARATIONS = (
    "A, Q: matrix m x n; R, P, W, G: matrix n x n; Z: matrix m x k; u, v, w, x: vector n; b: vector m; a: scalar;"
    "C: matrix k x n; d, z: vector k; V: positive-definite matrix n x n; B: symmetric matrix n x n; s: sequence n;"
    "U: orthonormal matrix m x n; F: orthonormal matrix m x m; O: orthonormal matrix n x n;"
    "L: diagonal matrix n x n; D: diagonal matrix m x n; H: symmetric orthonormal matrix n x n; r: size"
)
KKT = "[[A^T A, C^T], [C, 0]] [x;z] = [(A^T b);d]"


@pytest.mark.parametrize(
    ("hypotheses", "true_claim", "false_claim"),
    [
        ("Q^T Q = I", "||Q x|| = ||x||", "Q Q^T = I"),
        ("I - Q Q^T = 0", "Q^+ = Q^T", "Q^T Q = I"),
        ("R^T = R^-1", "det(R)^2 = 1", "det(R) = 1"),
        ("R^T R = I; R^T = R", "R^2 = I", "R = I"),
        ("Q^T Q = I; Z^T Z = I; Q^T Z = 0", "||Q x + Z z||^2 = x^T x + z^T z", "Q Q^T + Z Z^T = I"),
        ("[Q, Z]^T [Q, Z] = I", "Z^T Q = 0", "Q Q^T + Z Z^T = I"),
        ("P^2 = P", "rank(P) = tr(P)", "P^T = P"),
        ("P P = P", "(I - P)^2 = I - P", "det(P) = 0"),
        ("P^T = P; P^2 = P", "||P x||^2 = x^T P x", "tr(P) = 1"),
        ("P^T P = P; tr(P) = r", "rank(I - P) = n - r", "P = I"),
        ("P^T = P; P^2 = P; P u = u", "u^T (I - P) v = 0", "P v = v"),
        ("u^T v = 0", "||u + v||^2 = u^T u + v^T v", "||u + v|| = ||u|| + ||v||"),
        ("||u|| = 1; v^T v = 1; u^T v = 0", "||u - v||^2 = 2", "u u^T + v v^T = I"),
        ("sum(s_i^2) = 1", "sum((s_i - sbar)^2) = 1 - n sbar^2", "sbar = 0"),
        ("W^T W = V^-1", "W V W^T = I", "W^T V W = I"),
        ("W V W^T = I", "W^T W = V^-1", "W W^T = V^-1"),
        ("V = G G^T; W = G^-1", "W V W^T = I", "W^2 = V^-1"),
        ("rank(A) = r", "tr(A A^+) = r", "A^+ A = I"),
        ("A = U L O^T", "A^T A = O L^2 O^T", "A A^+ = I"),
        ("A = F D O^T", "A^+ = O D^+ F^T", "A^T A = D^T D"),
        ("A = U L O^T; A^T A x = A^T b", "x = O L^-1 U^T b", "x = O L U^T b"),
        ("B = O L O^T", "det(B) = det(L)", "B^2 = L^2"),
        ("V = O L O^T", "V^-1 = O L^-1 O^T", "V^-1 = O^T L^-1 O"),
        ("B v = a v; v^T v = 1", "v^T B v = a", "B = a I"),
        ("A^T A v = a v", "(A^T A + I) v = (a + 1) v", "(A^T A + I) v = (a - 1) v"),
        ("G u = a u; G v = 2 v", "G (u + v) = a u + 2 v", "u^T v = 0"),
        ("A^T (b - A x - Z z) = 0; A^T Z = 0", "x = (A^T A)^-1 A^T b", "z = 0"),
        ("u = H v", "H u = v", "u = v"),
        (KKT, "C x = d", "A^T A x = A^T b"),
        (KKT, "||A x - b||^2 = b^T b - b^T A x - z^T d", "z = 0"),
        ("A^T A x + C^T z = A^T b; C x = d", KKT, "[x;z] = [[A^T A, -C^T], [C, 0]]^-1 [(A^T b);d]"),
    ],
)
def test_samples_satisfy_the_hypotheses_and_nothing_more(hypotheses, true_claim, false_claim):
    problems = (parse_problem(DECLARATIONS, f"{hypotheses} => {claim}") for claim in (true_claim, false_claim))
    assert [verify(*problem, prove=False).status for problem in problems] == ["tested", "refuted"]


@pytest.mark.parametrize(
    "text",
    ["P^3 = P => P^2 = P", "u^T u = 1; v^T v = 1; w^T w = 1; u^T v = 0; v^T w = 0 => u^T w = 0", "V^T V = I => V = -I"],
)
def test_construction_is_not_applied_to_a_different_solution_set(text):
    assert not verify(*parse_problem(DECLARATIONS, text), prove=False).holds
