"""Generated claims, true and false, decided by the verifier and by brute force."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import product
from random import Random

from lsqwork import rules
from lsqwork import terms as t
from lsqwork.errors import LimitError
from lsqwork.notation import Scope, format_term, parse_with_inference
from lsqwork.verification import Context, verify
from support import generators, identities, oracle

REWRITES = [rules.squared_norm, rules.transposes, rules.expand, rules.split_sums, rules.collect, rules.to_means]
SIZES = [{"m": 5, "n": 3}, {"m": 3, "n": 4}, {"m": 6, "n": 5}]

# Each holds under the first declaration, which is special, and fails under the second.
SPECIAL = [
    ("A (A^T A)^-1 A^T = I", "A: matrix n x n", "A: matrix m x n"),
    ("tr(A (A^T A)^-1 A^T) = m", "A: matrix m x m", "A: matrix m x n"),
    (
        "sum((y_i - ybar)^2) sum((x_i - xbar)^2) = (sum((x_i - xbar)(y_i - ybar)))^2",
        "x, y: sequence 2",
        "x, y: sequence n",
    ),
    ("sum((x_i - xbar)^3) = 0", "x: sequence 2", "x: sequence n"),
    ("tr(C)^2 - tr(C^2) = 2 det(C)", "C: matrix 2 x 2", "C: matrix n x n"),
    ("det(-C) = -det(C)", "C: matrix 3 x 3", "C: matrix n x n"),
    ("u^H v = v^H u", "u, v: vector n", "u, v: complex vector n"),
    ("||u||^2 = u^T u", "u: vector n", "u: complex vector n"),
    ("abs(a)^2 = a^2", "a: scalar", "a: complex scalar"),
    ("grad_u (u^T C u) = 2 C u", "u: vector n; C: symmetric matrix n x n", "u: vector n; C: matrix n x n"),
    ("u^T C v = v^T C u", "u, v: vector n; C: symmetric matrix n x n", "u, v: vector n; C: matrix n x n"),
    ("sqrt(a^2) = a", "a: positive scalar", "a: scalar"),
    ("abs(a b) = a abs(b)", "a: positive scalar; b: scalar", "a, b: scalar"),
    ("sum(abs(x_i)) = abs(sum(x_i))", "x: positive sequence n", "x: sequence n"),
]


# Scalar claims, as `hypothesis => claim`. Each of f, g and h is replaced by one of LINEAR_FORMS.
TEMPLATES = {
    "hypothesis": [
        "{f} {g} = 0 => {h} = 0",
        "{f} {g} = 0 => {f} = 0",
        "{f} {g} = 0 => {f} {g} {h} = 0",
        "{f} {h} = {g} {h} => {f} = {g}",
        "{f} {h} = {g} {h} => {f} = {g} {h}/{h}",
        "{f} = {g} => {f} {h} = {g} {h}",
        "{f} = 0, {g} {h} = 0 => {f} + {g} = 0",
        "{f} {g} = 0, {g} > 0 => {f} = 0",
    ],
    "breakpoint": [
        "abs({f}) = {f}",
        "abs({f}) = -{f}",
        "sqrt({f}^2) = -{f}",
        "abs({f} {g}) = abs({f}) abs({g})",
        "abs({f} {g}) = {f} {g}",
        "max({f}, 0) max({g}, 0) = 0",
        "max({f}, {g}) + min({f}, {g}) = {f} + {g}",
        "{f} > 0 => abs({f}) = {f}",
        "{f} > 0 => abs({g}) = {g}",
    ],
    "inequality": [
        "{f}^2 + {g}^2 >= 0",
        "{f}^2 + {g}^3 >= 0",
        "{f}^2 + {g}^2 > 0",
        "{f}^2 + 1 > 0",
        "{f}^2 {g} >= 0",
        "abs({f}) >= {g}",
        "{f} >= 0 => {f} {g}^2 >= 0",
        "{f} >= 0 => {f} {g} >= 0",
    ],
}
LINEAR_FORMS = ["a", "b", "a - b", "a + b - c", "a - {k}", "b + {k}", "{k} - c", "a - 2 {k}", "b - c - {k}"]
SCALARS = Scope().declare("a, b, c: scalar")


def generate_scalar_claim(random):
    """Return a family, its hypotheses, its claim, and the scale of their constants."""
    family, exponent = random.choice(list(TEMPLATES)), random.choice([0, 3, 6])
    forms = {name: f"({random.choice(LINEAR_FORMS).format(k=f'(10^{exponent})')})" for name in "fgh"}
    texts = random.choice(TEMPLATES[family]).format(**forms).split(" => ")
    *hypotheses, relation = (
        relation for text in texts for relation in t.get_relations(parse_with_inference(text, SCALARS).term)
    )
    return family, tuple(hypotheses), relation, 10**exponent


def is_true_on_grid(hypotheses, relation, scale, counterexample):
    """Decide by brute force on a grid that crosses every breakpoint, and at the verifier's counterexample."""
    names = list(dict.fromkeys(s.name for r in [*hypotheses, relation] for s in t.get_free_symbols(r)))
    axis = [oracle.to_1x1(oracle.mp.mpf(scale) * k) for k in (0, 1, -1, 2, -2, 1.5, 3)]
    points = [dict(zip(names, point)) for point in product(axis, repeat=len(names))]
    if counterexample:
        points.insert(0, points[0] | {s.name: oracle.from_exact(x) for s, x in counterexample.values.items()})
    truth = None
    for point in points:
        with suppress(ZeroDivisionError):
            satisfies_hypotheses = all(oracle.holds(hypothesis, point) for hypothesis in hypotheses)
            if satisfies_hypotheses and not (truth := oracle.holds(relation, point)):
                break
    return truth


def generate_equation(random):
    """Return a family and an equation with no hypotheses."""
    family = random.choices(["rewritten", "corrupted", "scaled", "gradient", "special"], [3, 3, 1, 1, 2])[0]
    if family == "special":
        text, *declarations = random.choice(SPECIAL)
        relation = parse_with_inference(text, Scope().declare(random.choice(declarations))).term
        factor = t.make_number(Fraction(random.randint(1, 99), random.randint(1, 9)))
        return family, t.make_equation(
            *(side if side == t.ZERO else t.Mul((factor, side)) for side in (relation.left, relation.right))
        )
    if family == "gradient":
        left = generators.generate_term(random, "s", 2)
        variable = random.choice(
            [s for s in t.get_free_symbols(left) if "size" not in s.traits] or [generators.SCOPE.names["a"]]
        )
        right = rules.expand(left) if random.random() < 0.5 else generators.corrupt_term(left, "factor 2", random)
        return family, t.make_equation(t.Derivative(left, variable), t.Derivative(right, variable))
    left = right = generators.generate_term(random, random.choice("sssvQ"), random.choice([2, 3]))
    for rewrite in REWRITES[: random.randint(1, len(REWRITES))]:
        right = rewrite(right)
    if family == "corrupted":
        right = generators.corrupt_term(right, random.choice(list(generators.CORRUPTIONS)), random) or right
    if family == "scaled":
        right = t.Mul((t.make_number(1 + Fraction(1, 10**12)), right))
    return family, t.make_equation(left, right)


def is_true(relation, random):
    """Decide by brute force at three pairs of sizes. Return None if it is ill-shaped or never has a value."""
    outcomes = []
    for sizes in SIZES * 12:
        try:
            t.get_shape(relation)
            names = {part for part in relation.walk() if isinstance(part, t.Symbol)}
            outcomes.append(oracle.holds(relation, oracle.draw_sample(sorted(names, key=str), sizes, random)))
        except ZeroDivisionError, t.ShapeError:
            continue
        if not outcomes[-1] or (
            len(outcomes) >= 3
            and "abs" not in format_term(relation, "plain")
            and "sqrt" not in format_term(relation, "plain")
        ):
            break
    return all(outcomes) if outcomes else None


def run_survey(count, seed):
    """Return the number of claims by (family, truth, status), and descriptions of the wrong verdicts."""
    random, counts, wrong_verdicts = Random(seed), Counter(), []
    while counts.total() < count:
        with suppress(LimitError):
            if (choice := random.random()) < 0.4:
                family, relation, context, witnesses = identities.generate_claim(random)
                verdict, hypotheses = verify(relation, context), context.hypotheses
                truth = identities.is_true(relation, hypotheses, witnesses, verdict.counterexample, random)
            elif choice < 0.64:
                family, hypotheses, relation, scale = generate_scalar_claim(random)
                verdict = verify(relation, Context(hypotheses=hypotheses))
                truth = is_true_on_grid(hypotheses, relation, scale, verdict.counterexample)
            else:
                (family, relation), hypotheses = generate_equation(random), ()
                verdict, truth = verify(relation), is_true(relation, random)
            if truth is not None:
                counts[family, truth, verdict.status.value] += 1
                if (verdict.status == "refuted" and truth) or (verdict.holds and not truth):
                    wrong_verdicts.append(f"{verdict.status}: {' ⇒ '.join(map(format_term, [*hypotheses, relation]))}")
    return counts, wrong_verdicts
