import subprocess
import sys
from random import Random

import numpy as np
import pytest
from flint import fmpq

from lsqwork import terms as t
from lsqwork.errors import LimitError
from lsqwork.notation import Scope, parse_with_inference
from lsqwork.numeric import ClaimTester, Undefined, evaluate, find_determined_unknowns, linalg
from lsqwork.numeric.hypothesis_solver import split_equations
from lsqwork.numeric.sampling import Sampler
from lsqwork.verification import verify
from support import generators, oracle


def draw_samples(terms, count):
    return [sample.values for sample in Sampler(terms).draw_generic(count)]


def test_values_and_derivatives_agree_with_brute_force():
    for seed in range(80):
        term = generators.generate_term(Random(seed), extensions=generators.EXTENSIONS if seed % 2 else {})
        term = t.Derivative(term, generators.SCOPE.names["uCSa"[seed // 2 % 4]]) if seed % 3 == 0 else term
        values = draw_samples([term, *generators.SCOPE.names.values()], 1)[0]
        oracle_values = {name: oracle.from_exact(value) for name, value in values.items()}
        actual = t.Symbol("actual")
        assert oracle.holds(
            t.make_equation(actual, term), oracle_values | {"actual": oracle.from_exact(evaluate(term, values))}
        )


@pytest.mark.parametrize(
    "text",
    [
        "∂(tr(X^-1 A))/∂X = -(X^-1 A X^-1)^T",
        "∂(∂(tr((X + s A)^-1))/∂s)/∂s = 2 tr((X + s A)^-1 A (X + s A)^-1 A (X + s A)^-1)",
        "tr(B^T X B) + tr(2 X) + tr(A u u^T) = tr(X B B^T) + 2 tr(X) + u^T A u",
    ],
)
def test_derivatives_of_inverses_and_traces_of_products(text):
    scope = Scope().declare("A, X: matrix n x n; B: matrix n x m; u: vector n; s: scalar")
    claim = parse_with_inference(text, scope).term
    assert ClaimTester([claim]).search_generic(4) == 4
    assert not isinstance(ClaimTester([t.make_equation(claim.left, -claim.right)]).search_generic(4), int)


def test_two_formulas_for_a_variance_agree_at_an_offset_where_floats_do_not():
    x = np.array([[fmpq(10**9 + k)] for k in range(8)], dtype=object)
    scope = Scope().declare("x: sequence n")
    actual = [
        evaluate(parse_with_inference(text, scope).term, {"x": x, "n": fmpq(8)})
        for text in ("var(x)", "mean(x^2) - xbar^2")
    ]
    assert actual == [fmpq(21, 4)] * 2


def test_samples_have_distinct_sizes_in_both_orders_and_their_declared_properties():
    scope = Scope().declare("Q: orthonormal matrix m x n; A: matrix m x n; P: positive-definite matrix n x n")
    sizes = {(int(v["m"]), int(v["n"])) for v in draw_samples([scope.names["A"]], 6)}
    assert {m > n for m, n in sizes} == {True, False}
    assert all(m != n and min(m, n) >= 3 for m, n in sizes)
    for v in draw_samples(scope.names.values(), 12):
        assert (v["Q"].T @ v["Q"] == linalg.identity(int(v["n"]))).all()
        assert min(np.linalg.eigvalsh(oracle.from_exact(v["P"]).astype(float))) > 0


def test_samples_are_moved_to_satisfy_the_hypotheses():
    normal = parse_with_inference("A^T A u = A^T c", generators.SCOPE).term
    actual = ClaimTester([], [normal]).draw_valid_samples(4)
    assert actual
    assert all((v["A"].T @ (v["A"] @ v["u"] - v["c"]) == 0).all() for v in actual)


@pytest.mark.parametrize(
    ("equations", "expected"),
    [("a + b = 1, a - b = lambda", "ab"), ("a + b = 1, 2a + 2b = 2", "a"), ("a + b = 1, a + b = lambda + 1", None)],
)
def test_determined_unknowns(equations, expected):
    actual = find_determined_unknowns(
        parse_with_inference(equations, generators.SCOPE).term.relations, [generators.SCOPE.names[n] for n in "ab"]
    )
    assert (actual and "".join(symbol.name for symbol in actual)) == expected


@pytest.mark.parametrize(
    "column", ["max(x_i - 10^3, 0)", "max(x_i/1000 - 1000, 0)", "min(x_i + 31*31, 0)", "max(1 - abs(x_i - 10^4), 0)"]
)
def test_rank_is_sampled_beyond_breakpoints(column):
    loss = parse_with_inference(f"sum((y_i - a - b {column})^2)", generators.SCOPE).term
    unknowns = [generators.SCOPE.names[name] for name in "ab"]
    assert (
        find_determined_unknowns([t.make_equation(t.Derivative(loss, x), t.ZERO) for x in unknowns], unknowns)
        == unknowns
    )


def test_assignments_are_evaluated_in_dependency_order():
    equations = parse_with_inference(
        "a = exp(b) + b^3, x_i = a^2 y_i^2, lambda^2 + 1 = b", generators.SCOPE
    ).term.relations
    constraints, assignments = split_equations(equations)
    assert (constraints, [symbol.name for symbol, _ in assignments]) == ((), ["b", "a", "x"])
    assert ClaimTester(equations, equations).search_generic(3) == 3


@pytest.mark.parametrize("text", ["1/0", "log(-1)", "[[1,2],[2,4]]^-1", "sqrt(-2)"])
def test_term_without_value_raises_undefined(text):
    with pytest.raises(Undefined):
        evaluate(parse_with_inference(text).term, {})


@pytest.mark.parametrize("text", ["9^(9^9)", "((9^999)^999)^999", "sum_{i=1}^{99999999} i", "prod_{i=1}^{99999} i"])
def test_exceeding_the_budget_raises_limit_error(text):
    with pytest.raises(LimitError):
        evaluate(parse_with_inference(text).term, {})


def test_the_numeric_check_never_loads_sympy():
    program = (
        "import sys; from lsqwork.notation import parse_with_inference; from lsqwork.verification import verify;"
        "print(verify(parse_with_inference('(A B)^T = B^T A^T').term, prove=False).status, 'sympy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "tested False\n"


@pytest.mark.parametrize(
    ("true_claim", "false_claim"),
    [
        ("1_n^T (x - xbar 1_n) = 0", "1_n^T 1_n = 1"),
        ("[X, Z] [X, Z]^T = X X^T + Z Z^T", "[X, Z] [X, Z]^T = X X^T - Z Z^T"),
        ("tr([X, Z] ([X, Z]^T [X, Z])^-1 [X, Z]^T) = p + k", "tr([X, Z] ([X, Z]^T [X, Z])^-1 [X, Z]^T) = n - 1"),
        ("det([[A, x], [0, a]]) = a det(A)", "det([[A, x], [y^T, a]]) = a det(A)"),
        ("prod(a x_i) = a^n prod(x_i)", "prod(a x_i) = a prod(x_i)"),
        ("∂(prod(x_i))/∂x_1 = prod(x_i)/x_1", "∂(sum(x_i^2))/∂x_1 = 2 x_2"),
        ("x^T (y ⊙ x) = x^T diag(y) x", "(A ⊙ A) x = A A x"),
        ("grad_x ‖x - y‖_A^2 = 2 A (x - y)", "‖(a - 1000) x‖_A = (1000 - a) ‖x‖_A"),
        ("rank(X^T X) = rank(X)", "rank(A) = n"),
        (r"grad_y log(\mathcal{N}(x | y, A)) = A^-1 (x - y)", r"\mathcal{N}(x | y, A) = \mathcal{N}(x | y, 2 A)"),
        (r"\mathcal{N}(x | y, a^2 I) = prod(\mathcal{N}(x_i | y_i, a^2))", r"\mathcal{N}(a | 0, 1) = exp(-a^2/2)"),
    ],
)
def test_ones_blocks_products_and_densities(true_claim, false_claim):
    declarations = "x, y: sequence n; X: matrix n x p; Z: matrix n x k; A: matrix n x n; a: scalar"
    problems = (generators.parse_problem(declarations, claim) for claim in (true_claim, false_claim))
    assert [verify(*problem, prove=False).status for problem in problems] == ["tested", "refuted"]


def test_user_function_has_no_fixed_gradient_direction():
    text = "(∂f(a, b)/∂a) (∂f(c, d)/∂d) = (∂f(a, b)/∂b) (∂f(c, d)/∂c)"
    assert verify(*generators.parse_problem("a, b, c, d: scalar; f: function", text), prove=False).status == "refuted"
