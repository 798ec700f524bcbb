"""The chains that the search finds. The verifier checks their steps; these tests check their form."""

from itertools import pairwise

import pytest

import lsqwork
from lsqwork import limits
from lsqwork.derivation import Derivation, fill_steps
from lsqwork.derivation.proof.keys import compute_strict_key, compute_weak_key
from lsqwork.derivation.proof.links import INVERSE_NAMES
from lsqwork.derivation.proof.rule_sets import ALTERNATIVES, CONTRACTIONS, EXPANSIONS, REDUCTIONS
from lsqwork.errors import DerivationError
from lsqwork.i18n import has_wording
from lsqwork.notation import Scope, parse

LET = (
    "A: matrix m x n; b: vector m; x, z, c: vector n; S: positive-definite matrix n x n; C, D: matrix n x n;"
    "s, t: sequence n; a, k: scalar; lambda: positive scalar; u: vector m; u ~ N(0, sigma^2 I)"
)
NORMAL_EQUATIONS = "A^T (b - A x) = 0"


def find_steps(claim, assume=()):
    result = lsqwork.prove(claim, LET, assume)
    assert result.outcome == "proved"
    return [step for step in result.steps if step.status != "defined"]


@pytest.mark.parametrize(
    ("claim", "expected_rules"),
    [
        ("sum((s_i - sbar)^2) = sum(s_i^2) - n sbar^2", "expand split_sums to_means collect"),
        ("sum(s_i^2) - n sbar^2 = sum((s_i - sbar)^2)", "split_terms from_means merge_sums factor"),
        ("sum(s_i - sbar) = 0", "split_sums to_means collect"),
        ("tr(A (A^T A)^-1 A^T) = n", "rotate_trace cancel_inverse trace_of_identity"),
        ("(A^T A + lambda I)^-1 A^T = A^T (A A^T + lambda I)^-1", "insert_inverse expand factor cancel_inverse"),
        ("2 a k <= a^2 + k^2", "drop_squares expand collect"),
        ("A^T (A x - b) = 0 => x = (A^T A)^-1 A^T b", "expand unknowns_left invert"),
        ("a + k = k + a", "rearrange"),
    ],
)
def test_steps_have_the_names_of_their_direction(claim, expected_rules):
    assert [step.rule for step in find_steps(claim)] == expected_rules.split()


@pytest.mark.parametrize(
    ("claim", "assume", "max_step_count"),
    [
        ("||A z - b||^2 = ||A x - b||^2 + ||A (z - x)||^2", NORMAL_EQUATIONS, 7),
        ("||A z - b||^2 >= ||A x - b||^2", NORMAL_EQUATIONS, 8),
        ("x^T S x - 2 c^T x >= -c^T S^-1 c", (), 6),
        ("sum((s_i - sbar)(t_i - tbar)) = sum((s_i - sbar) t_i)", (), 4),
        ("(S + c c^T)^-1 = S^-1 - S^-1 c c^T S^-1 / (1 + c^T S^-1 c)", (), 6),
        ("(A^T A + S)^-1 = S^-1 - S^-1 A^T (I + A S^-1 A^T)^-1 A S^-1", (), 8),
        ("[[C, D], [0, S]] [[C^-1, -C^-1 D S^-1], [0, S^-1]] = I", (), 4),
        ("grad_C tr(C^T D C) = (D + D^T) C", (), 2),
        ("Var(w) = sigma^2 (A^T A)^-1", ["w = (A^T A)^-1 A^T y", "y = A x + u"], 5),
        ("grad_x (f + x^T x) = c + 2 x", ["f = g", "g = c^T x"], 4),
        ("A^T A = sum_i A_i A_i^T", (), 1),
        ("sum(t_i - a - k s_i) = 0 => a = tbar - k sbar", (), 4),
    ],
)
def test_steps_are_one_short_proved_chain(claim, assume, max_step_count):
    steps = find_steps(claim, assume)
    assert len(steps) <= max_step_count
    assert {step.status for step in steps} == {"proved"}
    assert all(first.after == second.before for first, second in pairwise(steps))
    assert len({steps[0].before, *(step.after for step in steps)}) == len(steps) + 1


@pytest.mark.parametrize(
    ("first", "second", "is_strictly_equal", "is_loosely_equal"),
    [
        ("2 a k + 1", "1 + k 2 a", True, True),
        ("sum_i (s_i - a)^2", "sum_j (a - s_j)^2", True, True),
        ("x^T A^T b", "b^T A x", False, True),
        ("tr(C D S)", "tr(S C D)", False, True),
        ("a = k + 1", "a - 1 - k = 0", False, True),
        ("tr(C D A^T A)", "tr(D C A^T A C^T)", False, False),
        ("C D", "D C", False, False),
        ("(a - k)^3", "(k - a)^3", False, False),
        ("a + a", "2 a", False, False),
    ],
)
def test_keys_ignore_only_the_arrangement(first, second, is_strictly_equal, is_loosely_equal):
    first, second = (parse(text, Scope().declare(LET)) for text in (first, second))
    assert (compute_strict_key(first) == compute_strict_key(second)) == is_strictly_equal
    assert (compute_weak_key(first) == compute_weak_key(second)) == is_loosely_equal


def test_every_rule_has_a_reason_in_both_directions():
    names = {rule.name for rule, *_ in (*REDUCTIONS, *EXPANSIONS, *CONTRACTIONS, *ALTERNATIVES)} | {
        *INVERSE_NAMES.values()
    }
    assert [name for name in names if not has_wording(f"rules.{name}")] == []


def test_a_lesson_fills_steps_with_its_definitions_and_lemmas():
    d = Derivation()
    d.let(LET)
    d.define("P", "A (A^T A)^-1 A^T")
    idempotence = fill_steps(d, "P P", "P").relation
    calc = fill_steps(d, "(I - P) P", "0", idempotence)
    assert [step.rule for step in calc.steps] == ["expand", "using", "collect"]
    with pytest.raises(DerivationError, match="No steps were found"):
        fill_steps(d, "P", "2 P")


def test_an_exhausted_budget_is_reported(monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_WORK", 10)
    result = lsqwork.prove("(a + k)^3 - (a - k)^3 = 6 a^2 k + 2 k^3")
    assert (result.outcome, result.exit_status, result.steps) == ("no-steps", 3, [])
