"""Each rule against the evaluator. Rules for equations are checked at each use, in lessons and losses."""

from random import Random

import pytest

from lsqwork import rules
from lsqwork import terms as t
from lsqwork.notation import Scope, format_term, parse_with_inference
from lsqwork.rules import calculus, regrouping
from lsqwork.rules.normalization import normalize_term
from lsqwork.verification import verify
from support import generators

SCOPE = Scope({**generators.SCOPE.names}).declare(
    "Q: orthonormal matrix m x n; z, h: complex vector n; epsilon: noise vector n; sigma: positive scalar; k: index; P: matrix 2 x 2;"
    "G: orthonormal matrix n x n; L: diagonal matrix n x n"
)
RARE_PATTERNS = [  # for rules whose pattern generated terms seldom have
    "Q^T Q u", "z^H h + h^H z", "(a z)^H", "log(a^2 exp(b)/sqrt(lambda))", "C^-1 C u", "tr(I_n)", "tr(2 C + D)", "u^T A^T A u",
    "sum_i x_i sum_j C_ij y_j", "sum_i (dx_i/dx_k) y_i", "sum(x_i - xbar)", "P [1, 2]", "[[a, 1], [b, 2]]^-1", "abs(2 a b)", "1 + 2/3",
    "E[u^T epsilon + epsilon^T C epsilon]", "E[epsilon^T C epsilon]", "Var[u + A^T A epsilon]", "u^T C v + v^T C^T u", "a u^T v + 2 u^T v a",
    "grad_u (u^T C u - 2 v^T u)", "grad_u (u^T C u)", "d/da det(C + a D)", "d/da (C + a D)^-1", "d/da (a/(1 + a^2))", "d/da ||a u - v||",
    "(C G)^-1", "(A^T A + lambda I)^-1 A^T", "(C + u v^T)^-1", "G L G^T + lambda I", "L (L^2 + lambda I)^-1 L", "tr(L^2)", "det(a C D^-1)", "E[(u^T epsilon)^2]",
    "[[C, D], [D^T, C^T]] [u; v]", "2 [C; D] - [D; C]", "[[C, D], [D^T, C^T]]^-1", "1_n^T u", "u ⊙ v", r"\mathcal{N}(a | b, lambda)", "prod_i a exp(x_i)",
    "a C + b C", "(u^T u)^-1", "sqrt(lambda)^2", "A^T A (A^T A + lambda I)^-1", "[[1, 0], [0, 1]]", "tr(C D C^-1)", "sum_i A_i A_i^T", "||a u||^2",
]  # fmt: skip
NOT_FOR_EXPRESSIONS = {
    "cancel_factor",
    "cancel_left_factor",
    "compare_entries",
    "compare_blocks",
    "drop_squares",
    "at_most_size",
}
RULES = {
    name: value
    for module in (rules, calculus, regrouping)
    for name, value in vars(module).items()
    if isinstance(value, rules.Rule) and name not in NOT_FOR_EXPRESSIONS
}
GENERATED = [generators.generate_term(Random(seed), "ssvQ"[seed % 4]) for seed in range(60)]
DERIVATIVES = [t.Derivative(term, SCOPE.names["a"]) for term in GENERATED[::2]] + [
    t.Differential(term, SCOPE.names["u"]) for term in GENERATED[1::2]
]
TERMS = [*(parse_with_inference(text, SCOPE).term for text in RARE_PATTERNS), *GENERATED, *DERIVATIVES]


def get_test_terms(name):
    """`simplify_entries` applies only to explicit matrices."""
    return [parse_with_inference("(1/a) [[a, a b], [a^2, a]]", SCOPE).term] if name == "simplify_entries" else TERMS


@pytest.mark.parametrize("name", RULES)
def test_rule_preserves_value(name):
    rewritten = ((term, RULES[name](term)) for term in get_test_terms(name))
    changed = [pair for pair in rewritten if pair[0] != pair[1]]
    assert changed, "no term here has this rule's pattern"
    for before, after in changed[:3] + changed[3:][::7]:
        assert verify(t.make_equation(before, after), prove=False).holds, (
            f"{format_term(before)} = {format_term(after)}"
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 a + (-b)", "a − b"),
        ("2 (3 a)", "6 a"),
        ("(lambda/2) 2 u", "λ u"),
        ("C I u + 0", "Cu"),
        ("(-a)(-b)", "a b"),
        ("u (v^T v)", "(vᵀv)u"),
    ],
)
def test_normalization(text, expected):
    assert format_term(normalize_term(parse_with_inference(text, SCOPE).term)) == expected
