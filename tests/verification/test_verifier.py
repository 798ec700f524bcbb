import pickle

import pytest
from flint import fmpq

import lsqwork
from lsqwork import terms as t
from lsqwork.notation import Scope, parse, parse_with_inference
from lsqwork.numeric.evaluator import Evaluator
from lsqwork.numeric.sampling import Sampler
from lsqwork.verification import Context, verify, verify_step
from support import soundness

SCOPE = Scope().declare(
    "A: matrix m x n; B, C: matrix n x n; x, u: vector n; c: vector m; s, y: sequence n; a, b, d: scalar;"
    "lambda: positive scalar; G: invertible matrix n x n; S: symmetric matrix n x n; Q: orthonormal matrix m x n;"
    "P: positive-definite matrix n x n"
)


def parse_term(text):
    return parse_with_inference(text, SCOPE).term


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("||A x - c||^2 = x^T A^T A x - 2 c^T A x + c^T c", "proved"),
        ("sin(a)^2 + cos(a)^2 = 1", "tested"),  # true, but beyond the normal form
        ("A (A^T A)^-1 A^T = I", "refuted"),  # true only at m = n
        ("var(s) var(y) = cov(s, y)^2", "refuted"),  # true only at n = 2
        ("B^T B = B B^T", "refuted"),
        ("a = 1.000000000001 a", "refuted"),
        ("abs(a - 1000) = 1000 - a", "refuted"),
        ("sum_i sum_j sin(s_i s_j) = n sum_j sin(s_k s_j)", "refuted"),
        ("A^T (A A^T)^-1 A (A^T A)^-1 A^T A = A^T (A A^T)^-1 A", "undecided"),  # both inverses never exist
        ("||A x||^2 + lambda x^T x >= 0", "proved"),
        ("x^T B x >= 0", "refuted"),
        ("a^2 - 2 a b + b^2 >= 0", "undecided"),  # true, but samples are no certificate
        ("lambda + a^2 > 0", "proved"),
    ],
)
def test_verdicts(text, status):
    assert verify(parse_term(text)).status == status


def verify_implication(text, prove):
    *hypotheses, claim = map(parse_term, text.split(" => "))
    return verify(claim, Context(hypotheses=t.get_relations(hypotheses[0]) if hypotheses else ()), prove)


@pytest.mark.parametrize("prove", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "(B C)^+ = C^+ B^+",
        "B B^+ = B^+ B",
        "S^+ S = I",
        "(B - I)^+ (B - I) = I",
        "sign(a - 5)^2 = 1",
        "|a - 10^3| = 10^3 - a",
        "|(a - 5)(a - 6)| = (a - 5)(a - 6)",
        "sqrt((a + 31*31)^2) = a + 31*31",
        "((a + 10^4)^2)^(1/2) = a + 10^4",
        "sqrt(a^2 - 2000 a + 10^6) = 1000 - a",
        "||(a - 10^4) u|| = (10^4 - a) ||u||",
        "max(a/1000 - 1000, 0) = 0",
        "max(a - 1000, 0) max(1/1000 - |b|, 0) = 0",
        "sum(max(s_i - 10^3, 0)) = 0",
        "max(n, 3) = n",
        "min(n, 100) = n",
        "a d = b d => a = b",
        "a b = 0 => a = 0",
        "(b - d - 10^6)(a + b - d) = 0 => a + b - d = 0",
        "a - 10^6 = 0, (a + b - d)(a - b) = 0 => a + b - d = 0",
        "(a - 7)(b - 9) = 0 => a = 7",
        "d (a - 2)(a - 3) = 0 => d = 0",
        "B x = 0 => x = 0",
        "B C = B S => C = S",
        "b sum((s_i - sbar)^2) = 0 => b = 0",
    ],
)
def test_claim_that_holds_only_on_generic_samples_is_refuted(text, prove):
    assert verify_implication(text, prove).status == "refuted"


@pytest.mark.parametrize(
    "text",
    [
        "A A^+ A = A",
        "A^+ = (A^T A)^-1 A^T",
        "P^+ P = I",
        "Q^+ = Q^T",
        "G^+ G = I",
        "G x = 0 => x = 0",
        "a lambda = b lambda => a = b",
        "a d = b d, d != 0 => a = b",
        "b sum((s_i - sbar)^2) = a => b = a/sum((s_i - sbar)^2)",
        "A^T A x = A^T c => x = (A^T A)^-1 A^T c",
        "|a - 10^3| = |10^3 - a|",
        "a > 1 => |a| = a",
        "a < b => |a - b| = b - a",
        "a = 2 => |a| = a",
        "sqrt(sum(s_i^2) - n sbar^2) = sqrt(sum((s_i - sbar)^2))",
        "sqrt(u^T u - 2 u^T x + x^T x) = ||u - x||",
        "sqrt(var(s)/(n - 2)) = sqrt(var(s))/sqrt(n - 2)",
        "sum_{i=3}^n 1 = n - 2",
        "det(I_n) = 1",
        "|n - 1| = n - 1",
        "2 < 3",
    ],
)
def test_true_claim_passes_the_special_samples(text):
    assert verify_implication(text, prove=False).status == "tested"


@pytest.mark.parametrize(
    "text",
    ["|a^2 - 11 a + 30| = a^2 - 11 a + 30", "max(exp(a) - exp(exp(50)), 0) = 0", "min(n, 1000) = n", "tr(I_n) < 100"],
)
def test_claim_with_an_unsampled_region_is_not_accepted(text):
    assert not verify(parse_term(text)).holds


def test_denominator_of_a_definition_is_assumed_nonzero():
    context = Context(
        hypotheses=(parse_term("a d = b d"),), definitions=(t.make_equation(t.Symbol("r"), parse_term("a/d")),)
    )
    assert verify(parse_term("a = b"), context, prove=False).status == "tested"


def test_minimize_finds_the_rank_beyond_a_hinge_and_of_dependent_equations():
    assert lsqwork.minimize("sum((y_i - a - b max(x_i - 10^3, 0))^2)", "a,b").derivation.outcome == "unique"
    assert lsqwork.minimize("(c a + d b - 1)^2", "a,b").derivation.outcome == "many"


def test_identity_depends_on_its_size():
    assert t.get_free_symbols(parse_term("det(I_n)")) == [t.make_size_symbol("n")]


@pytest.mark.parametrize(
    ("definition", "text", "status"),
    [
        ("tr(B^+)", "(d + 1)^2 = d^2 + 2 d + 1", "proved"),  # only with d left opaque: B⁺ has no normal form
        ("sin(a)", "d^2 + cos(a)^2 + d = 1 + d", "tested"),
        ("a + b", "d = b + a", "proved"),
    ],
)
def test_proof_with_a_definition(definition, text, status):
    context = Context(definitions=(t.make_equation(parse_term("d"), parse_term(definition)),))
    assert verify(parse_term(text), context).status == status


def test_only_connected_hypotheses_are_used():
    unsolvable = parse_term("exp(x^T x) = 0")
    context = Context(hypotheses=(unsolvable, *t.get_relations(parse_term("a = b + 1, b = d^2"))))
    assert verify(parse_term("a = d^2 + 1"), context).status == "proved"
    assert verify(parse_term("a = 1"), context).status == "refuted"


@pytest.mark.parametrize(
    ("valid_count", "text", "status"),
    [
        (2, "a + a = 2 a", "undecided"),
        (3, "a + a = 2 a", "proved"),
        (11, "sin(a)^2 + cos(a)^2 = 1", "undecided"),
        (12, "sin(a)^2 + cos(a)^2 = 1", "tested"),
    ],
)
def test_verdict_requires_the_documented_sample_count(monkeypatch, valid_count, text, status):
    draw_generic = Sampler.draw_generic
    monkeypatch.setattr(Sampler, "draw_generic", lambda self, count, small=False: draw_generic(self, valid_count))
    assert verify(parse_term(text)).status == status


@pytest.mark.parametrize(("text", "status"), [("a < 60", "refuted"), ("a < 61", "undecided")])
def test_inequality_is_tested_on_sixty_samples(monkeypatch, text, status):
    def draw_integers(self, count, small=False):
        return (Evaluator({"a": fmpq(k + 1)}) for k in range(count))

    monkeypatch.setattr(Sampler, "draw_generic", draw_integers)
    assert verify(parse_term(text), prove=False).status == status


def test_cache_is_ignored_by_equality_and_by_pickle():
    used, unused = (Context(hypotheses=(parse_term("a b = 1"),)) for _ in range(2))
    assert verify(parse_term("2 a b = 2"), used).status == "proved"
    assert {used, pickle.loads(pickle.dumps(used))} == {unused}
    assert used != Context()


def test_ill_shaped_claim_reports_its_shapes():
    verdict = verify(parse("A c = c", SCOPE))
    assert verdict.status == "ill-formed"
    assert "m×n" in str(verdict.error)


def test_counterexample_has_small_integer_values():
    counterexample = verify(parse_term("sum(s_i^2) = (sum(s_i))^2")).counterexample
    entries = [int(entry) for entry in counterexample.values[parse_term("s")].flat]
    assert len(entries) <= 3
    assert (counterexample.left, counterexample.right) == (sum(e * e for e in entries), sum(entries) ** 2)


def test_claim_may_depend_on_a_hypothesis():
    claim = parse_term("||A x - c||^2 = c^T c - c^T A x")
    assert verify(claim).status == "refuted"
    assert verify(claim, Context(hypotheses=(parse_term("A^T A x = A^T c"),))).status == "proved"


def test_contradictory_hypotheses_prove_nothing():
    assert (
        verify(parse_term("a = 7"), Context(hypotheses=t.get_relations(parse_term("a = 1, a = 2")))).status
        == "undecided"
    )


def test_equivalence_is_checked_both_ways():
    before, after = parse_term("A x = c"), parse_term("A^T A x = A^T c")
    assert verify_step(before, "⇒", after, Context()).holds
    assert verify_step(before, "⇔", after, Context()).status == "refuted"


def test_equality_up_to_a_constant():
    context = Context(unknowns=(parse_term("x"),))
    assert verify(parse_term("||x - u||^2 = x^T x - 2 u^T x + const"), context).status == "proved"
    assert verify(parse_term("||x - u||^2 = x^T x + const"), context).status == "refuted"


def test_a_name_does_not_hide_its_variable_from_a_derivative():
    loss = t.Symbol("D")
    context = Context(definitions=(t.make_equation(loss, parse_term("a^2")),))
    assert verify(t.make_equation(t.Derivative(loss, parse_term("a")), t.ZERO), context).status == "refuted"


def test_generated_claims_get_no_wrong_verdict():
    counts, wrong_verdicts = soundness.run_survey(120, seed=1)
    assert not wrong_verdicts
    assert {truth for _, truth, _ in counts} == {True, False}
