"""Identities about blocks, products, random vectors and structured matrices, instantiated and corrupted at random."""

import re
from contextlib import suppress
from functools import cache

from lsqwork import terms as t
from support import generators, oracle

DECLARATIONS = (
    f"{generators.DECLARATIONS}; U: orthonormal matrix m x n; O: orthonormal matrix n x n; L: diagonal matrix n x n;"
    "V: positive-definite matrix n x n; P, W: matrix n x n; R: matrix m x n; F, G: matrix n x k; d, mu: vector k;"
    "p, q, z: vector n; f: function"
)
SIZES = [{"m": 4, "n": 3, "k": 2}, {"m": 5, "n": 2, "k": 1}, {"m": 6, "n": 3, "k": 1}]

# A placeholder is a nonterminal of the grammar and a number. Equal placeholders get the same expression.
IDENTITIES = {
    "block": [
        "[{M1}, {M2}] [{v1};{v2}] = {M1} {v1} + {M2} {v2}",
        "[{Q1};{M1}]^T [{Q2};{M2}] = {Q1}^T {Q2} + {M1}^T {M2}",
        "[[{Q1}, {v1}], [{M1}, {w1}]]^T = [[{Q1}^T, {M1}^T], [{v1}^T, {w1}^T]]",
        "[[(I_n), {M1}^T], [(0), (I_m)]]^-1 = [[(I_n), (-{M1}^T)], [(0), (I_m)]]",
        "det([[(V), {v1}], [{v2}^T, {s1}]]) = det(V) ({s1} - {v2}^T V^-1 {v1})",
        "tr([[{Q1}, {M1}^T], [{M2}, (I_m)]]) = tr({Q1}) + m",
        "1_n^T (I_n - 1_n 1_n^T/n) {v1} + 1_n^T 1_n {s1} = n {s1}",
    ],
    "product": [
        "prod({s1} x_i {e1}) = {s1}^n prod(x_i {e1})",
        "log(prod(1 + {e1}^2)) = sum(log(1 + {e1}^2))",
        "∂(prod(a + x_i^2))/∂x_1 = 2 x_1 prod(a + x_i^2)/(a + x_1^2)",
        "{v1}^T ({v2} ⊙ {v3}) = {v1}^T diag({v2}) {v3}",
        "‖{v1} - {v2}‖_V^2 = {v1}^T V {v1} - 2 {v1}^T V {v2} + {v2}^T V {v2}",
        "2 log(N({v1}; {v2}, V)) = -n log(2 π) - log(det(V)) - ({v1} - {v2})^T V^-1 ({v1} - {v2})",
        "N(x; y, lambda I_n) = prod(N(x_i; y_i, lambda))",
        "rank({M1}^T {M1}) + rank([(u), (2 u)]) = rank({M1}) + rank(u)",
        "∂(({s1} - f(a, b))^2)/∂b = 2 ({s1} - f(a, b)) (∂{s1}/∂b - ∂f(a, b)/∂b)",
    ],
    "moment": [
        "p ~ (u, V) => E[p^T {Q1} p] = tr({Q1} V) + u^T {Q1} u",
        "p ~ (u, V) => Var({M1} p + {w1}) = {M1} V {M1}^T",
        "p ~ (u, V); q ~ (v, lambda I) => Cov({Q1} p + q, {M1} (p - q)) = ({Q1} V - lambda I_n) {M1}^T",
        "p ~ (0, V); q ~ (v, lambda I) => Var(p^T {Q1} q) = v^T {Q1}^T V {Q1} v + lambda tr({Q1}^T V {Q1})",
        "p ~ N(0, V) => Var(p^T {Q1} p) = tr({Q1} V {Q1} V) + tr({Q1} V {Q1}^T V)",
        "p ~ N(u, V) => Cov(p, p^T {Q1} p) = V ({Q1} + {Q1}^T) u",
        "p ~ (0, V) => E[‖{v1} - p‖^2] = ‖{v1}‖^2 + tr(V)",
    ],
    "structure": [
        "R^T R = I => ‖R {v1} - {w1}‖^2 = ‖{v1} - R^T {w1}‖^2 + {w1}^T (I - R R^T) {w1}",
        "P^2 = P => (I - P) ({v1} + P {v2}) = {v1} - P {v1}",
        "P^T = P; P P = P => ‖P {v1}‖^2 + ‖(I - P) {v1}‖^2 = ‖{v1}‖^2",
        "p^T q = 0 => ‖{s1} p + {s2} q‖^2 = {s1}^2 p^T p + {s2}^2 q^T q",
        "W^T W = V^-1 => ‖W {v1}‖^2 + tr(W V W^T) = {v1}^T V^-1 {v1} + n",
        "R = U L O^T => (R^T R + lambda I)^-1 R^T {w1} = O (L^2 + lambda I)^-1 L U^T {w1}",
        "[[(V), (F)], [(F^T), (0)]] [z;mu] = [p;d] => z^T V z + {v1}^T V z = z^T p - d^T mu + {v1}^T (p - F mu)",
    ],
}
# For each set of hypotheses, the assignments that move the oracle's own samples onto it.
WITNESSES = {
    "R^T R = I": ["R = U"],
    "P^2 = P": ["P = F (G^T F)^-1 G^T"],
    "P^T = P; P P = P": ["P = F (F^T F)^-1 F^T"],
    "p^T q = 0": ["q = z - p (p^T z)/(p^T p)"],
    "W^T W = V^-1": ["V = (W^T W)^-1"],
    "R = U L O^T": ["R = U L O^T"],
    "[[(V), (F)], [(F^T), (0)]] [z;mu] = [p;d]": ["p = V z + F mu", "d = F^T z"],
}


def generate_claim(random):
    """Return a family, a claim, its context, and the assignments that satisfy its hypotheses."""
    family = random.choice(list(IDENTITIES))
    template = random.choice(IDENTITIES[family])

    @cache
    def generate_operand(placeholder):
        return f"({generators.generate_text(random, placeholder[0], random.randint(0, 1), generators.EXTENSIONS)})"

    text = re.sub(r"\{(\w\d)\}", lambda match: generate_operand(match[1]), template)
    relation, context = generators.parse_problem(DECLARATIONS, text)
    if random.random() < 0.6:
        corrupted = generators.corrupt_term(relation, random.choice(list(generators.CORRUPTIONS)), random)
        relation = corrupted or relation
    witnesses = WITNESSES.get(template.rpartition(" => ")[0], [])
    return family, relation, context, [generators.parse_problem(DECLARATIONS, witness)[0] for witness in witnesses]


def is_true(relation, hypotheses, witnesses, counterexample, random):
    """Decide by brute force at three sets of sizes and at the verifier's counterexample. None if it has no value."""
    try:
        t.get_shape(relation)
    except t.ShapeError:
        return None
    symbols = sorted({*t.get_free_symbols(term) for term in [relation, *hypotheses, *witnesses]}, key=str)
    samples = [oracle.draw_sample(symbols, sizes, random) for sizes in SIZES]
    for sample in samples:
        for witness in witnesses:
            sample[witness.left.name] = oracle.evaluate_term(witness.right, sample)
    if counterexample:
        values = {symbol.name: oracle.from_exact(value) for symbol, value in counterexample.values.items()}
        for symbol in counterexample.values:
            lengths = zip(symbol.shape, values[symbol.name].shape)
            values |= {str(size): oracle.to_1x1(oracle.mp.mpf(k)) for size, k in lengths if size != 1}
        samples.append(samples[0] | values)
    truth = None
    for sample in samples:
        assert all(oracle.holds(hypothesis, sample) for hypothesis in hypotheses)
        with suppress(ZeroDivisionError):
            if not (truth := oracle.holds(relation, sample)):
                break
    return truth
