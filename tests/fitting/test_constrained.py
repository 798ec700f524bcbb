import numpy as np
import pytest
from pytest import approx

import lsqwork
from lsqwork.errors import InputError

A, B = [[1, 0], [1, 1], [1, 2]], [6, 0, 0]


def test_the_solution_and_multiplier_are_exact():
    result = lsqwork.solve(A, B, subject_to=([[1, 1]], [1]))
    assert (result.solution, result.multipliers, result.residual) == ([4, -3], [6], [2, -1, 2])
    assert lsqwork.solve(A, B, subject_to=([1, 1], 1)).solution == [4, -3]
    assert lsqwork.solve(A, B).multipliers is None


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("shape", [(5, 3, 1), (2, 4, 2), (1, 4, 2), (4, 2, 2), (8, 6, 3)])
def test_the_solution_matches_the_null_space_method(shape, is_complex):
    (m, n, k), random = shape, np.random.default_rng(1)
    a, b, c, d = (
        random.integers(-9, 10, size) + 1j * is_complex * random.integers(-9, 10, size)
        for size in ((m, n), m, (k, n), k)
    )
    particular, null = np.linalg.pinv(c) @ d, np.linalg.svd(c)[2][k:].conj().T
    expected = particular + null @ np.linalg.pinv(a @ null) @ (b - a @ particular)
    result = lsqwork.solve(a, b, subject_to=(c, d))
    x, z = (np.array(vector, dtype=complex) for vector in (result.solution, result.multipliers))
    assert x == approx(expected)
    assert 2 * a.conj().T @ (a @ x - b) + c.conj().T @ z == approx(0, abs=1e-8)
    assert ("many solutions" in " ".join(result.render().split())) == (m + k < n)


@pytest.mark.parametrize(("c", "d"), [("[[1,1],[2,2]]", "[1,2]"), ("[[1,1],[sqrt(2),sqrt(2)]]", "[1,sqrt(2)]")])
def test_a_redundant_constraint_is_named_and_has_no_multiplier(c, d):
    result = lsqwork.solve(A, B, subject_to=(c, d))
    assert (result.solution, result.multipliers) == ([4, -3], [6, 0])
    assert "Constraint 2 is redundant" in result.render()


def test_a_constraint_that_always_holds_changes_nothing():
    result = lsqwork.solve(A, B, subject_to=([[0, 0]], [0]))
    assert result.solution == [5, -3] and "Constraint 1 is redundant" in result.render()


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (([[1, 1], [2, 2]], [1, 3]), "inconsistent: no x satisfies row 2"),
        (([[0, 0]], [1]), "first row of C is zero"),
        (([[1, 1, 1]], [1]), "C needs 2 columns"),
        (([[1, 1]], [1, 2]), "one number for each row"),
        ("[[1,1]]", "the pair"),
    ],
)
def test_invalid_constraints_are_refused(constraints, message):
    with pytest.raises(InputError, match=message):
        lsqwork.solve(A, B, subject_to=constraints)
