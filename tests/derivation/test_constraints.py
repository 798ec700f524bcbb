"""`minimize` with constraints. Results are compared with a KKT system that NumPy solves from sampled values."""

import json

import numpy as np
import pytest
import sympy as sp

import lsqwork
from lsqwork.derivation import define_lagrangian, derive_kkt_system, gradient, show_constrained_minimum

SIZES = {"m": 7, "n": 5, "p": 2}
RANDOM = np.random.default_rng(0)
INPUTS = {
    "A": RANDOM.normal(size=(7, 5)),
    "C": RANDOM.normal(size=(2, 5)),
    "V": np.eye(5) + 0.1,
    **{name: RANDOM.normal(size=size) for name, size in {"b": 7, "d": 2, "s": 5, "u": 5, "y": 5}.items()},
    "r": 0.7,
}
A, C, V, b, d, s, u, y, r = INPUTS.values()
ONES, IDENTITY = np.ones(5), np.eye(5)
DECLARATIONS = "V: positive-definite matrix n x n"


def solve_kkt_system(hessian, linear, normals, values):
    """Minimize xᵀ·hessian·x − 2·linearᵀx subject to normals·x = values."""
    normals = np.atleast_2d(normals)
    matrix = np.block([[hessian, normals.T], [normals, np.zeros((len(normals),) * 2)]])
    return np.linalg.solve(matrix, np.concatenate([linear, values]))[: len(hessian)]


def get_result_texts(derived):
    return {name: result.text for name, result in derived.results.items()}


@pytest.mark.parametrize(
    ("loss", "wrt", "constraints", "problem"),
    [
        ("||A x - b||^2", "x", ["C x = d"], (A.T @ A, A.T @ b, C, d)),
        ("1/2 x^T V x - u^T x", "x", ["C x = d"], (V, u, C, d)),
        ("x^T V x", "x", ["u^T x = 1", "y^T x = r"], (V, 0 * u, [u, y], [1, r])),
        ("||x - y||_V^2", "x", ["sum(x_i) = r"], (V, V @ y, ONES, [r])),
        ("||x||^2", "x", ["1_n^T x = 1"], (IDENTITY, 0 * u, ONES, [1])),
        ("sum(s_i^2 w_i^2)", "w", ["sum(w_i) = 1"], (np.diag(s**2), 0 * u, ONES, [1])),
        ("sum(w_i^2)", "w", ["sum(w_i) = 0", "sum(w_i u_i) = 1"], (IDENTITY, 0 * u, [ONES, u], [0, 1])),
        (
            "sum((y_i - a - c u_i)^2)",
            "a,c",
            ["a + c r = 1"],
            (np.array([[5, u.sum()], [u.sum(), u @ u]]), [y.sum(), u @ y], [1, r], [1]),
        ),
    ],
)
def test_result_solves_kkt_system(loss, wrt, constraints, problem):
    derived = lsqwork.minimize(loss, wrt, DECLARATIONS, subject_to=constraints)
    actual = np.hstack([eval(result.numpy, {"np": np, **SIZES, **INPUTS}) for result in derived.results.values()])
    assert derived.outcome == "unique"
    assert actual == pytest.approx(solve_kkt_system(*problem))
    assert derived.steps[-1].sign == "≥"


@pytest.mark.parametrize(
    ("loss", "wrt", "constraints", "outcome", "results"),
    [
        ("||x||", "x", ["C x = d"], "unique", {"x": "C^T (C C^T)^-1 d"}),
        ("||x||^2", "x", ["[[1,1,0],[0,1,1]] x = [1,2]"], "unique", {"x": "[0, 1, 1]"}),
        ("x^2 + y^2", "x,y", ["x + y = 1", "x - y = 3"], "unique", {"x": "2", "y": "-1"}),
        ("-x y", "x,y", ["x + y = 1"], "unique", {"x": "1/2", "y": "1/2"}),
        ("x^2 - y^2", "x,y", ["y = 1"], "unique", {"x": "0", "y": "1"}),
        ("x^2 - y^2", "x,y", ["x = 1"], "none", {}),
        ("a^2 + b^2", "a,b", ["k a = 0", "a = 0"], "unique", {"a": "0", "b": "0"}),
        ("8", "x,y", ["x + y = 1"], "many", {"x": "1 - y", "y": "y"}),
        ("(a^T x)^2", "x", ["C x = d"], "no-closed-form", {}),
        ("x + 2 y", "x,y", ["x + y = 1"], "none", {}),
        ("x + y", "x,y", ["x + y = 1"], "many", {"x": "1 - y", "y": "y"}),
        ("x log(x) + y log(y)", "x,y", ["x + y = 1"], "no-closed-form", {}),
    ],
)
def test_outcome_and_results(loss, wrt, constraints, outcome, results):
    derived = lsqwork.minimize(loss, wrt, subject_to=constraints)
    assert (derived.outcome, get_result_texts(derived)) == (outcome, results)


def test_unknown_may_occur_only_in_constraint():
    derived = lsqwork.minimize("||r||^2", "r,beta", subject_to="r = y - X beta")
    assert derived["beta"].text == "(X^T X)^-1 X^T y"


def test_entries_of_vector_of_numeric_size():
    assert lsqwork.minimize("||x||^2", "x", "x: vector 3", "x_1 + x_2 = 1")["x"].text == "[1/2, 1/2, 0]"


@pytest.mark.parametrize(
    ("loss", "wrt", "constraints"),
    [
        ("x^2 + y^2", "x,y", ["x + y = 1", "2x + 2y = 2"]),
        ("x^2 + y^2", "x,y", ["a x + a y = a", "x + y = 1"]),
        ("||x||^2", "x", ["C x = d", "2 C x = 2 d"]),
        ("||x||^2", "x", ["[[1,1,0],[2,2,0]] x = [1,2]"]),
    ],
)
def test_redundant_constraint_is_reported(loss, wrt, constraints):
    derived = lsqwork.minimize(loss, wrt, subject_to=constraints)
    assert derived.outcome == "unique"
    assert "redundant" in derived.render()


@pytest.mark.parametrize(
    ("loss", "wrt", "constraints", "contradiction"),
    [
        ("x^2 + y^2", "x,y", ["x + y = 1", "2x + 2y = 3"], "2 x + 2 y − 3 = −1"),
        ("||x||^2", "x", ["C x = d", "C x = e"], "Cx − e = d − e"),
        ("sum(w_i^2)", "w", ["sum(w_i) = 1", "sum(2 w_i) = 5"], "− 5 = −3"),
        ("||x||^2", "x", ["[[1,1,0],[2,2,0]] x = [1,3]"], "x − 3 = −1"),
    ],
)
def test_inconsistent_constraints_are_reported(loss, wrt, constraints, contradiction):
    derived = lsqwork.minimize(loss, wrt, subject_to=constraints)
    assert (derived.outcome, derived.results) == ("infeasible", {})
    assert contradiction in derived.render()


@pytest.mark.parametrize(
    ("constraint", "message"),
    [("x + y <= 1", "Inequalities"), ("x + y", "must be an equation"), ("x y = 1", "linear"), ("a = 1", "none of")],
)
def test_invalid_constraint_error_message(constraint, message):
    with pytest.raises(lsqwork.InputError, match=message):
        lsqwork.minimize("x^2 + y^2", "x,y", subject_to=constraint)


def test_entry_of_vector_of_symbolic_size_is_rejected():
    with pytest.raises(lsqwork.InputError, match="as a vector equation"):
        lsqwork.minimize("||x||^2", "x", "x: vector n", "x_1 = 0")


def test_sympy_constraint():
    p, q = sp.symbols("p q")
    solution = lsqwork.minimize(p**2 + q**2, [p, q], subject_to=sp.Eq(p + 2 * q, 5)).to_sympy()
    assert solution == {"p": 1, "q": 2}


@pytest.mark.parametrize(
    ("loss", "wrt"), [("||A x - b||^2 + lambda^T (C x - d)", "lambda,x"), ("x^2 + y^2 + mu (x + y - 1)", "x,y,mu")]
)
def test_typed_lagrangian_is_a_saddle(loss, wrt):
    derived = lsqwork.minimize(loss, wrt)
    page = " ".join(derived.render().split())
    assert derived.outcome == "none"
    assert "saddle point" in page
    assert "≥ 0" not in page


def test_kkt_system_is_displayed_with_blocks():
    steps = json.loads(lsqwork.minimize("||A x - b||^2", "x", subject_to="C x = d").render("json"))["steps"]
    assert any(step["before"].startswith("[[A^T A, C^T], [C, 0") and step["status"] == "proved" for step in steps)


def test_tactics_in_a_lesson():
    def lesson(d):
        d.let("C: matrix p x n; x: vector n; d: vector p")
        [x] = d.vary("x")
        lagrangian = define_lagrangian(d, d.define("J", "||x||^2"), [d("C x = d")])
        derivative = gradient(d, lagrangian.definition, x)
        derive_kkt_system(d, lagrangian, derivative)
        assert show_constrained_minimum(d, lagrangian, derivative).relation == d("J >= J_hat")

    assert {step.status for step in lsqwork.derive(lesson).steps} == {"defined", "proved"}
