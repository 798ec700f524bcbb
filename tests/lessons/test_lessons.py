import json
import re
import tomllib
from functools import cache
from itertools import islice
from random import Random

import pytest

import lsqwork
from lsqwork import terms as t
from lsqwork.derivation.rendering import DerivationView
from lsqwork.i18n import BUILTIN_TEMPLATES
from lsqwork.lessons import LESSONS
from lsqwork.notation import PROFILES, format_term
from lsqwork.numeric import ClaimTester
from lsqwork.verification import verify_step
from support import generators, oracle
from support.tiers import sample_cases

derive_cached = cache(lsqwork.derive)


def get_verified_steps(name):
    return [step for step in derive_cached(name).derivation.steps if step.status in ("proved", "tested")]


@pytest.mark.parametrize("name", LESSONS)
class TestEachLesson:
    def test_every_step_is_proved(self, name):
        assert {step.status for step in get_verified_steps(name)} == {"proved"}

    def test_more_detail_shows_more_steps_and_the_same_results(self, name):
        reports = [json.loads(derive_cached(name).render("json", detail=d)) for d in ("brief", "normal", "full")]
        brief, normal, full = (len(report["steps"]) for report in reports)
        assert brief < normal <= full
        assert reports[0]["results"] == reports[2]["results"] != {}

    def test_notation_profiles_keep_symbol_names_distinct(self, name):
        derivation = derive_cached(name).derivation
        names = {
            s.name
            for step in derivation.steps
            for side in (step.before, step.after)
            for s in side.walk()
            if isinstance(s, t.Symbol)
        }
        for profile in PROFILES:
            renamed = DerivationView(derivation, notation=profile).symbol_map
            assert len({renamed.get(old, old) for old in names}) == len(names), profile

    def test_renders_in_both_languages(self, name):
        english, japanese = (derive_cached(name).render(lang=lang, notation="prml") for lang in ("en", "ja"))
        assert not re.search("[ぁ-ん]", english)
        assert not re.search(r"\b(the|is|of)\b", japanese)


@pytest.mark.parametrize("name", sample_cases(LESSONS, 5))
def test_corrupted_step_is_refuted_unless_the_oracle_confirms_it(name):
    random, refuted = Random(name), 0
    for step in get_verified_steps(name):
        for corruption in generators.CORRUPTIONS:
            if corrupted := generators.corrupt_term(step.after, corruption, random):
                verdict = verify_step(step.before, step.sign, corrupted, step.context, prove=False)
                refuted += verdict.status == "refuted"
                if verdict.status not in ("refuted", "ill-formed"):
                    is_true = is_still_true(step, corrupted)
                    assert is_true or (is_true is None and verdict.status == "undecided"), (
                        f"{corruption}: {format_term(step.before)} {step.sign} {format_term(corrupted)}"
                    )
    assert refuted > len(get_verified_steps(name))


def is_still_true(step, corrupted):
    """Evaluate the corrupted step on samples of its hypotheses. Return None if it is undefined on all of them."""
    context = step.context
    if step.sign in "⇔⇒":
        directions = [(step.before, corrupted), (corrupted, step.before)][: 1 + (step.sign == "⇔")]
        outcomes = [
            holds_on_samples(claim, context.with_hypotheses(*t.get_relations(premise))) for premise, claim in directions
        ]
        return False if False in outcomes else all(outcomes) or None
    claim = t.Relation(step.before, step.sign, corrupted)
    if t.CONSTANT in claim.walk():
        claim = t.make_equation(
            t.Derivative(t.substitute(step.before - corrupted, {t.CONSTANT: t.ZERO}), context.unknowns[0]), t.ZERO
        )
    return holds_on_samples(claim, context)


def holds_on_samples(claim, context):
    claims, hypotheses = (
        [t.unfold_definitions(r, context.definitions) for r in group]
        for group in (t.get_relations(claim), context.hypotheses)
    )
    samples = ClaimTester(claims, hypotheses, context.conditions, context.unknowns).draw_valid_samples(40)
    outcomes = []
    for sample in islice(samples, 6):
        values = {name: oracle.from_exact(value) for name, value in sample.items()}
        try:
            outcomes.append(all(oracle.holds(relation, values) for relation in claims))
        except ZeroDivisionError:
            continue
    return all(outcomes) if outcomes else None


def test_partial_derivative_step_granularity():
    lines = [format_term(step.after) for step in derive_cached("line").steps if step.id.startswith("partials")][3:]
    assert lines == ["∂/∂b Σ (yᵢ − a − b xᵢ)²", "Σ 2 (yᵢ − a − b xᵢ)(−xᵢ)", "−2 Σ xᵢ (yᵢ − a − b xᵢ)"]


def test_expansion_step_granularity():
    assert [format_term(step.after) for step in derive_cached("gradient").steps[1:5]] == [
        "(Ax − b)ᵀ(Ax − b)",
        "(xᵀAᵀ − bᵀ)(Ax − b)",
        "xᵀAᵀAx − xᵀAᵀb − bᵀAx + bᵀb",
        "xᵀAᵀAx − 2 bᵀAx + bᵀb",
    ]


def test_notation_profile_renames_symbols_in_paragraphs():
    page = derive_cached("gradient").render(notation="statistics")
    assert "β̂ = (XᵀX)⁻¹Xᵀy" in page
    assert "Let X be a real matrix" in " ".join(page.split())


def test_quoted_theorems_are_marked():
    assert "quoted here, not derived" in " ".join(derive_cached("bayes").render().split())
    assert "cited" in {step.status for step in derive_cached("bayes").steps}


def test_lesson_wording_contains_no_equations():
    for path in BUILTIN_TEMPLATES.glob("wording/*/lessons/*.toml"):
        for formula in re.findall(r"\$(.*?)\$", path.read_text("utf-8")):
            assert not re.search(r"[=<>\\]", formula), (path.name, formula)


def test_both_languages_have_the_same_keys():
    def collect_keys(table):
        return {
            (name, key)
            for name, value in table.items()
            for key in (collect_keys(value) if isinstance(value, dict) else [()])
        }

    for english in (BUILTIN_TEMPLATES / "wording" / "en").rglob("*.toml"):
        japanese = BUILTIN_TEMPLATES / "wording" / "ja" / english.relative_to(BUILTIN_TEMPLATES / "wording" / "en")
        assert collect_keys(tomllib.loads(english.read_text("utf-8"))) == collect_keys(
            tomllib.loads(japanese.read_text("utf-8"))
        ), english.name


def test_weighted_sums_are_renamed_with_their_variables():
    assert "Δ = Sᵣ S_rxx − S_rx²" in derive_cached("uncertainties").render(notation="prml")
