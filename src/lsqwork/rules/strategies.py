"""Strategy combinators: where, how often and in which order rewrites are applied.

A rewrite returns its result, or None if it does not apply. Each combinator builds one rewrite from others.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import count, islice

from lsqwork import limits
from lsqwork.budget import limit_budget
from lsqwork.errors import LimitError
from lsqwork.rules.normalization import map_operands, normalize_term
from lsqwork.terms import Element, Mean, Term

type Rewrite[T = Term] = Callable[[T], T | None]
type Strategy = Callable[[Rewrite], Rewrite]


def choose_first[T](*rewrites: Rewrite[T]) -> Rewrite[T]:
    """Apply the first of `rewrites` that succeeds."""
    return lambda value: next((result for rewrite in rewrites if (result := rewrite(value)) is not None), None)


def repeat_rewrite[T](rewrite: Rewrite[T], max_passes: int | None = None) -> Rewrite[T]:
    """Apply `rewrite` to its own result until it fails or has run `max_passes` times."""

    def wrapped_rewrite(value: T) -> T | None:
        last_result = None
        for _ in islice(count(), max_passes):
            if (result := rewrite(value)) is None:
                break
            value = last_result = result
        return last_result

    return wrapped_rewrite


def rewrite_outermost(rewrite: Rewrite) -> Rewrite:
    """Apply `rewrite` to every outermost subterm that it changes."""

    def wrapped_rewrite(term: Term) -> Term:
        if (result := rewrite(term)) is not None and result != term:
            return result
        is_atomic = isinstance(term, Mean) and isinstance(term.body, Element)  # x̄ is printed without its xᵢ
        return term if is_atomic else map_operands(term, wrapped_rewrite)

    return wrapped_rewrite


def normalize_result(rewrite: Rewrite) -> Rewrite:
    """Normalize the result of `rewrite` if it differs from the input."""
    return lambda term: None if (result := rewrite(term)) is None or result == term else normalize_term(result)


def limit_work(rewrite: Rewrite) -> Rewrite:
    """Raise LimitError if `rewrite` exceeds the work budget or the size limit. An unchanged term is a failure."""

    def wrapped_rewrite(term: Term) -> Term | None:
        with limit_budget(limits.LINE_WORK) as budget:
            budget.consume(4 * term.node_count)
            if (result := rewrite(term)) is None or result == term:
                return None
        if result.node_count > limits.EXPANSION:
            raise LimitError("maths.too-large", limit=limits.EXPANSION)
        return result

    return wrapped_rewrite


def compose_strategies(*strategies: Strategy) -> Strategy:
    """Wrap a rewrite in each of `strategies`, innermost first."""
    return lambda rewrite: reduce(lambda inner, strategy: strategy(inner), strategies, rewrite)


AT_ROOT = compose_strategies(normalize_result, limit_work)
ONCE = compose_strategies(rewrite_outermost, AT_ROOT)
EXHAUSTIVE = compose_strategies(ONCE, partial(repeat_rewrite, max_passes=4 * limits.NESTING))
UNNORMALIZED = compose_strategies(rewrite_outermost, limit_work)  # for rules that introduce parentheses or signs
