import pytest

from lsqwork import LimitError, limits
from lsqwork.notation import Scope, format_term, parse
from lsqwork.rules import strategies
from lsqwork.terms import ONE, Add, Call, Mul

SCOPE = Scope().declare("a, b: scalar")


def replace_exp_with_product(term):
    return Mul((ONE, term.body)) if isinstance(term, Call) and term.function == "exp" else None


def halve_even(number):
    return None if number % 2 else number // 2


@pytest.mark.parametrize(
    ("strategy", "text", "expected"),
    [
        (strategies.AT_ROOT, "exp(exp(a))", "exp(a)"),
        (strategies.AT_ROOT, "exp(a) + b", None),
        (strategies.ONCE, "exp(exp(a)) + exp(b)", "exp(a) + b"),
        (strategies.ONCE, "1 a + b", None),
        (strategies.EXHAUSTIVE, "exp(exp(a)) + exp(b)", "a + b"),
        (strategies.UNNORMALIZED, "exp(a) + b", "1 a + b"),
    ],
)
def test_strategy_controls_where_and_how_often_a_rewrite_applies(strategy, text, expected):
    result = strategy(replace_exp_with_product)(parse(text, SCOPE))
    assert (result and format_term(result)) == expected


def test_repeat_stops_at_failure_or_max_passes():
    assert strategies.repeat_rewrite(halve_even)(24) == 3
    assert strategies.repeat_rewrite(halve_even, max_passes=2)(24) == 6
    assert strategies.repeat_rewrite(halve_even)(3) is None


def test_choose_first_prefers_the_earlier_rewrite():
    rewrite = strategies.choose_first(halve_even, lambda number: number + 1)
    assert [rewrite(0), rewrite(4), rewrite(5)] == [0, 2, 6]


def test_oversized_result_raises_limit_error():
    with pytest.raises(LimitError):
        strategies.limit_work(lambda term: Add((term,) * limits.EXPANSION))(ONE)
