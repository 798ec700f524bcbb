"""White noise: the distribution with mean 0 and covariance σ²I."""

from lsqwork.terms.dimensions import SCALAR
from lsqwork.terms.nodes import ZERO, Distribution, Filled, Identity, Mul, Symbol, Term


def make_white_noise(variable: Symbol, sigma: Term) -> Distribution:
    """Return `variable ~ (0, σ²I)`, which a `noise` declaration abbreviates."""
    if variable.shape == SCALAR:
        return Distribution(variable, ZERO, sigma**2)
    return Distribution(variable, Filled(0, variable.shape), Mul((sigma**2, Identity(variable.shape.rows))))
