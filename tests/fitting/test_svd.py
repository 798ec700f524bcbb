import numpy as np
import pytest
from flint import fmpq_mat
from pytest import approx

import lsqwork
from lsqwork import limits
from lsqwork.errors import LimitError
from lsqwork.fitting.svd import compute_eigenvectors

RANDOM = np.random.default_rng(0)
BLOCK = np.array([[1, 0], [1, 1]])
MATRICES = [
    *(RANDOM.integers(-9, 10, shape) for shape in [(5, 3), (2, 4), (12, 8)]),
    np.array([[1, 2], [2, 4], [3, 6]]),
    3 * np.eye(3, dtype=int),
    np.kron(np.eye(2, dtype=int), BLOCK),  # repeated irrational values
    np.vander(range(10, 16)),
]


@pytest.mark.parametrize("a", [*MATRICES, BLOCK + 1j * BLOCK.T, np.zeros((2, 2))])
def test_singular_values_match_numpy(a):
    expected = np.linalg.svd(a, compute_uv=False)
    assert lsqwork.solve(a, [1] * len(a)).singular_values == approx(expected, abs=1e-13 * expected[0])


@pytest.mark.parametrize("a", MATRICES)
def test_eigenvectors_are_orthogonal_and_diagonalise_the_gram_matrix(a):
    gram, rank = a.T @ a, np.linalg.matrix_rank(a)
    values, vectors = (np.array(x, dtype=float) for x in zip(*compute_eigenvectors(fmpq_mat(gram.tolist()), rank)))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert vectors @ vectors.T == approx(np.eye(rank))
    assert vectors.T * values @ vectors == approx(gram, rel=1e-12, abs=1e-9)


def test_rational_eigenvalues_give_radicals():
    assert "3 √(5)" in lsqwork.solve([[3, 0], [4, 5]], [1, 2], method="svd").render()


def test_too_many_columns_are_refused():
    with pytest.raises(LimitError):
        lsqwork.solve([[1] * (limits.SVD_COLUMNS + 1)], [1], method="svd").render()
