"""Tail probabilities and quantiles of the t and F distributions, in ball arithmetic."""

from functools import cache

from flint import arb, ctx, fmpq

from lsqwork.numeric.conversions import PRECISION_BITS, Real, get_midpoint, with_working_precision

ACCURACY_BITS = 192  # the required relative accuracy of a probability
UNDERFLOW = fmpq(1, 10**400)  # a χ² tail can be as small as exp(−10²⁰), which has no rational midpoint to print
MAX_ITERATIONS = 200_000
FAR_TAIL = 50  # numerator × F, which is t² for a t test


@with_working_precision
def compute_f_p_value(f: Real, numerator: int, denominator: int) -> arb:
    """Return P(F > f) for the given degrees of freedom."""
    x = denominator / (denominator + numerator * get_midpoint(f))
    a, b = fmpq(denominator, 2), fmpq(numerator, 2)
    if x == 1:
        return arb(1)
    # In the far tail with many rows, FLINT and mpmath take 30 ms or more per value, and the continued fraction 0.1 ms.
    if numerator * f < FAR_TAIL and (p := arb(x).beta_lower(a, b, True)).rel_accuracy_bits() >= ACCURACY_BITS:
        return p
    return _evaluate_beta_fraction(x, a, b) if x < (a + 1) / (a + b + 2) else 1 - _evaluate_beta_fraction(1 - x, b, a)


def _evaluate_beta_fraction(point: fmpq, a: fmpq, b: fmpq) -> arb:
    """Evaluate the regularised incomplete beta function below its mean, by Lentz's method."""
    x = arb(point)
    prefactor = (a * x.log() + b * (1 - x).log() + arb(a + b).lgamma() - arb(a).lgamma() - arb(b).lgamma()).exp()
    fraction, c, d = arb(1), arb(1), arb(0)
    for k in range(1, MAX_ITERATIONS):
        m = k // 2
        step = x * (-(a + m) * (a + b + m) if k % 2 else m * (b - m)) / ((a + k - 1) * (a + k))
        c, d = (1 + step / c).mid(), (1 / (1 + step * d)).mid()
        fraction *= c * d
        if abs(c * d - 1) < fmpq(1, 2 ** (ACCURACY_BITS + 32)):
            break
    return prefactor / (a * fraction)


@with_working_precision
def compute_t_p_value(t: Real, degrees_of_freedom: int) -> arb:
    """Return the two-sided p value."""
    return compute_f_p_value(t * t, 1, degrees_of_freedom)


@with_working_precision
def compute_normal_quantile(level: fmpq) -> arb:
    """Return the z with probability `level` between −z and z."""
    return arb(level).erfinv() * arb(2).sqrt()


@cache
def compute_t_quantile(level: fmpq, degrees_of_freedom: int) -> arb:
    """Return the t with probability `level` between −t and t, by Newton's method from the normal quantile."""
    with ctx.workprec(PRECISION_BITS):
        half = arb(degrees_of_freedom) / 2
        peak_density = ((half + fmpq(1, 2)).lgamma() - half.lgamma()).exp() / (degrees_of_freedom * arb.pi()).sqrt()
        t = compute_normal_quantile(level)
        while True:
            density = peak_density * (1 + t * t / degrees_of_freedom) ** (-half - fmpq(1, 2))
            step = ((compute_t_p_value(t, degrees_of_freedom) - (1 - level)) / (2 * density)).mid()
            t = (t + step).mid()
            if abs(step) < t / 2 ** (ACCURACY_BITS - 16):
                return t


@cache
def compute_f_quantile(level: fmpq, numerator: int, denominator: int) -> fmpq:
    """Return the f with P(F ≤ f) = `level`, to about 12 digits, by bisection on f/(1 + f)."""
    lower, upper = fmpq(0), fmpq(1)
    for _ in range(48):
        middle = (lower + upper) / 2
        is_below = compute_f_p_value(middle / (1 - middle), numerator, denominator) > 1 - level
        lower, upper = (middle, upper) if is_below else (lower, middle)
    return lower / (1 - lower)


def compute_chi_squared_p_value(value: Real, degrees_of_freedom: int) -> arb:
    """Return P(χ² > value)."""
    bits = PRECISION_BITS
    while True:
        with ctx.workprec(bits):
            p = arb(get_midpoint(value) / 2).gamma_upper(fmpq(degrees_of_freedom, 2), regularized=1)
        if p < UNDERFLOW:
            return arb(0)
        if p.rel_accuracy_bits() >= ACCURACY_BITS:
            return p
        bits *= 2
