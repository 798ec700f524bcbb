from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import lsqwork
from lsqwork import limits
from lsqwork.exercises import KINDS, generate_variants
from lsqwork.exercises.data_generation import RECIPES, Sample
from lsqwork.exercises.fits import FitVariant, count_baseline_hidden_mistakes
from lsqwork.exercises.gradients import RULES_BY_MISTAKE
from lsqwork.exercises.manifest import Entry
from lsqwork.options import CHOICES, Options
from lsqwork.report import format_plain_text


@pytest.mark.parametrize("kind", RECIPES)
def test_variants_are_distinct_and_have_integer_answers_that_numpy_confirms(kind):
    samples = [variant.sample for variant in generate_variants(kind, 10, seed=3)]
    assert len({sample.columns for sample in samples}) == 10
    assert len({len(sample.columns[0]) for sample in samples}) == 1
    for sample in samples:
        *predictors, y = sample.columns
        x = np.array(RECIPES[kind].design(predictors)).T
        penalty = np.diag([0] + [sample.penalty] * (x.shape[1] - 1))
        assert np.linalg.matrix_rank(x) == x.shape[1]
        weighted = x.T * (predictors[-1] if RECIPES[kind].weights else 1)
        assert np.allclose(np.linalg.solve(weighted @ x + penalty, weighted @ y), sample.coefficients)
        assert 0 < abs(y - x @ sample.coefficients).max() <= 3
        assert max(map(abs, y)) < 50


def test_no_wrong_formula_for_a_line_gives_the_right_answer():
    for variant in generate_variants("line", 20, seed=5):
        (x, y), (a, b) = map(np.array, variant.sample.columns), variant.sample.coefficients
        u, v = x - sum(x) // 5, y - sum(y) // 5
        slopes = [(u @ u, u @ v), (u @ v, v @ v), (x @ y, x @ x), (sum(y), sum(x)), (y[4] - y[0], x[4] - x[0])]
        assert b not in [Fraction(int(numerator), int(denominator)) for numerator, denominator in slopes]
        assert a not in (y.mean() + b * x.mean(), b)


def test_the_answers_of_an_inference_exercise_are_those_of_numpy():
    for variant in generate_variants("inference", 3, seed=1):
        x, y = map(np.array, variant.sample.columns)
        (b, a), covariance = np.polyfit(x, y, 1, cov=True)
        (b_error, a_error), rss = np.sqrt(np.diag(covariance)), np.sum((y - a - b * x) ** 2)
        margin, regression_ss = 3.182446 * b_error, 5 * y.var() - rss
        expected = [a, b, rss, a_error, b_error, b - margin, b + margin, regression_ss, 3 * regression_ss / rss]
        assert [value for _, value in variant.build_exercise(Options()).answers] == pytest.approx(expected, abs=1e-4)


def test_a_variant_that_hides_a_mistake_is_detected():
    through_origin = FitVariant("line", Sample(((1, 2, 3, 4, 5), (3, 2, 6, 10, 9)), (0, 2), 0))
    assert (through_origin.count_hidden_mistakes() - count_baseline_hidden_mistakes("line"))["uncentred_sums"]
    assert "uncentred_sums" not in count_baseline_hidden_mistakes("line")


def test_the_seed_fixes_the_set_and_a_longer_set_extends_it():
    assert generate_variants("ridge", 4, 9)[:2] == generate_variants("ridge", 2, 9) != generate_variants("ridge", 2, 10)
    assert (
        generate_variants("gradient", 40, 9)[:2]
        == generate_variants("gradient", 2, 9)
        != generate_variants("gradient", 2, 10)
    )


@pytest.mark.parametrize(("kind", "count"), [("gradient", limits.VARIANTS), ("line", limits.VARIANTS + 1)])
def test_more_variants_than_a_kind_has_are_refused(kind, count):
    if kind == "gradient":
        assert len(set(generate_variants(kind, 800, 1))) == 800
    with pytest.raises(lsqwork.LimitError, match="at most"):
        generate_variants(kind, count, 1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_model_answer_checks_as_right_in_every_notation(kind):
    notations = [None, *CHOICES["notation"]] if kind in RECIPES else [None, "prml"]
    for variant, notation in zip(generate_variants(kind, len(notations), seed=2), notations):
        exercise = variant.build_exercise(Options(notation=notation))
        entry = Entry(id="01", **exercise.entry)
        data = exercise.data and exercise.data.encode()
        checked = lsqwork.check(exercise.solution, data, entry.model, **entry.keywords)
        assert checked.verdict == "right", checked.render()
        assert all(answer.written for answer in checked.sheets[0].answers)


def test_the_numbers_asked_of_a_gradient_are_those_of_finite_differences():
    (variant,), random = generate_variants("gradient", 1, seed=4), np.random.default_rng(0)
    (a, quadratic_form), (b, c, x) = random.normal(size=(2, 3, 3)), random.normal(size=(3, 3))

    def f(x):
        return variant.p * np.sum((a @ x - b) ** 2) + variant.q * x @ quadratic_form @ x + variant.r * c @ x

    k = [value for _, value in variant.build_exercise(Options()).answers]
    terms = np.array([a.T @ a @ x, a.T @ b, quadratic_form @ x, quadratic_form.T @ x, c])
    assert np.allclose(k @ terms, [(f(x + step) - f(x - step)) / 2 for step in np.eye(3)])


def test_each_injected_mistake_is_reported_at_its_line_and_named_in_the_key():
    variants = generate_variants("find-the-mistake", len(RULES_BY_MISTAKE), seed=1)
    assert Counter(variant.mistake for variant in variants) == Counter(list(RULES_BY_MISTAKE))
    for variant in variants:
        exercise = variant.build_exercise(Options())
        error_lines = [
            line for line in lsqwork.check(exercise.erroneous_sheet).lines if line.status in ("wrong", "undecided")
        ]
        assert [(line.number, line.mistake) for line in error_lines] == [(exercise.entry["line"], variant.mistake)]
        verdict = format_plain_text(exercise.key[0].blocks[0].parts[0], Options())
        assert verdict.startswith(f"Line {error_lines[0].number} is wrong")
        assert lsqwork.i18n.get_wording(f"mistakes.{variant.mistake}.name") in verdict
