import pytest

from lsqwork.notation import Scope


@pytest.fixture(scope="session")
def scope():
    return Scope().declare(
        "A: matrix n x p; X_1: matrix n x p; X_2: matrix n x q; V, W: positive-definite matrix n x n; b: vector p;"
        "y, w, u: vector n; x, z, e: sequence n; c, sigma: positive scalar"
    )
