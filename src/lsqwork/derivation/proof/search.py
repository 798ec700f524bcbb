"""Best-first search from both ends for a chain of rule applications.

Every rule application is an edge that can be read in either direction. The two searches meet at terms with the same
weak key. The result is the cheapest path through all the edges found, so it has no loop or detour.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count, product

from msgspec import Struct

from lsqwork import limits
from lsqwork.algebra import UnsupportedTermError
from lsqwork.budget import consume_budget, limit_budget
from lsqwork.derivation.proof import rule_sets
from lsqwork.derivation.proof.keys import compute_strict_key, compute_weak_key
from lsqwork.derivation.proof.links import Link, link_arrangements
from lsqwork.derivation.proof.premises import Premises
from lsqwork.errors import LimitError
from lsqwork.rules import Rule
from lsqwork.rules.normalization import normalize_term
from lsqwork.rules.rewriting import Folding
from lsqwork.terms import (
    Add,
    Covariance,
    Derivative,
    Differential,
    Moment,
    ShapeError,
    Sum,
    Term,
    get_shape,
    get_summands,
    make_sum,
    memoize,
)

MAX_GREEDY_STEPS = 40
GREEDY_INTERVAL = 6  # expansions between two greedy runs
REFINEMENT_WORK = limits.SEARCH_WORK // 3  # after the ends are connected, to find a shorter chain
MAX_LINE_SIZE = 400  # nodes; a longer line would not be read
# Added to the cost of a step that does much at once, or that a reader could not have foreseen.
PENALTIES = frozendict(
    combine_fractions=2.5,
    split_fraction=3,
    by_differential=4,
    reduce_inverse=2,
    split_terms=0.5,
    write_out=2,
    split_mean_square=3,
    multiply_by_constant=0.5,
    index_notation=0.5,
    matrix_form=0.5,
)
REUSED_INDEX_PENALTY = 2


class _Side(Struct):
    """The search from `start` towards `goal`."""

    start: Term
    goal: Term
    depths: dict[Hashable, float] = {}  # by strict key
    weak_keys: set[Hashable] = set()
    features: list[frozenset[Hashable]] = []  # of each term reached
    queue: list[tuple[float, int, Term]] = []


def search_links(start: Term, goal: Term, premises: Premises, excluded: Iterable[Rule] = ()) -> list[Link] | None:
    """Return steps from `start` to `goal` without the `excluded` rules, or None past `limits.SEARCH_WORK`."""
    search = _Search(start, goal, premises, set(excluded))
    with suppress(LimitError), limit_budget(limits.SEARCH_WORK):
        search.connect_sides()
    if not search.is_connected:
        return None
    with suppress(LimitError), limit_budget(REFINEMENT_WORK):
        search.refine_path()
    return search.find_cheapest_path()


class _Search:
    def __init__(self, start: Term, goal: Term, premises: Premises, excluded: set[Rule]) -> None:
        self.premises, self.excluded = premises, excluded
        self.sides = _Side(start, goal), _Side(goal, start)
        self.edges: dict[Term, list[Link]] = defaultdict(list)
        self.arrangements: dict[Hashable, dict[Term, None]] = defaultdict(dict)  # the terms with each weak key
        self.greedy_keys: set[Hashable] = set()  # of the terms from which a greedy run has continued
        self.is_connected = False
        self.counter = count()  # breaks ties in order of discovery

    def connect_sides(self) -> None:
        for side in self.sides:
            self._visit_node(side, side.start, 0)
        for side in self.sides:
            self._run_greedily(side, side.start)
        for iteration in count(1):
            if self.is_connected or not (sides := [side for side in self.sides if side.queue]):
                return
            side = sides[iteration % len(sides)]
            *_, term = heappop(side.queue)
            self._expand_node(side, term)
            if iteration % GREEDY_INTERVAL < len(self.sides):
                self._run_greedily(side, term)

    def refine_path(self) -> None:
        """Try every other rule at each line of the cheapest path, and complete each attempt, to find a shorter path."""
        refined: set[Term] = set()
        while pending := [
            term for link in self.find_cheapest_path() for term in (link.before, link.after) if term not in refined
        ]:
            for term in dict.fromkeys(pending):
                refined.add(term)
                side = next(side for side in self.sides if compute_strict_key(term) in side.depths)
                for link in self._expand_node(side, term):
                    self._run_greedily(side, link.after)

    def _expand_node(self, side: _Side, term: Term) -> list[Link]:
        rules = [*self._list_default_rules(term), *self._list_other_rules(term, side.goal)]
        links = list(self._apply_rules(rules, term, side.goal))
        for link in links:
            self._add_edge(side, link)
        return links

    def _run_greedily(self, side: _Side, term: Term) -> None:
        """Apply the first default rule that leads to a new term, until the run joins an earlier one."""
        seen: set[Hashable] = set()
        while len(seen) < MAX_GREEDY_STEPS and compute_strict_key(term) not in self.greedy_keys:
            seen.add(compute_strict_key(term))
            self.greedy_keys.add(compute_strict_key(term))
            links = self._apply_rules(list(self._list_default_rules(term)), term, side.goal)
            if not (link := next((link for link in links if compute_strict_key(link.after) not in seen), None)):
                return
            self._add_edge(side, link)
            if compute_weak_key(term := link.after) == compute_weak_key(side.goal):
                return

    def _get_other(self, side: _Side) -> _Side:
        return self.sides[side is self.sides[0]]

    def _list_default_rules(self, term: Term) -> Iterator[Rule]:
        yield from rule_sets.select_rules(rule_sets.REDUCTIONS, term)
        yield from self.premises.substitutions.direct
        yield from rule_sets.list_clearing_rules(term)
        definitions = self.premises.list_definition_rules(term)
        if is_opaque := term.contains(Derivative | Differential | Moment | Covariance):
            yield from definitions  # a name hides what it depends on
        yield from rule_sets.select_rules(rule_sets.EXPANSIONS, term)
        yield from rule_sets.list_gradient_rules(term)
        yield from () if is_opaque else definitions
        yield from self.premises.substitutions.solved
        yield from rule_sets.select_rules(rule_sets.CONTRACTIONS, term)

    def _list_other_rules(self, term: Term, goal: Term) -> Iterator[Rule]:
        yield from self.premises.substitutions.others
        yield from rule_sets.select_rules(rule_sets.ALTERNATIVES, term)
        yield from rule_sets.list_goal_rules(term, goal)

    def _apply_rules(self, rules: list[Rule], term: Term, goal: Term) -> Iterator[Link]:
        """Yield the steps that leave the summands of `goal` as they are, then the steps on the entire term."""
        finished = {compute_weak_key(summand) for summand in get_summands(goal)}
        pending = [summand for summand in get_summands(term) if compute_weak_key(summand) not in finished]
        has_finished = isinstance(term, Add) and 0 < len(pending) < len(term.terms)
        for operand, rule in product([make_sum(pending), term] if has_finished else [term], rules):
            if rule in self.excluded or not (result := _rewrite_term(rule, operand)):
                continue
            if self.premises.respects_derivatives(rule, operand, result):
                yield Link(rule, term, result if operand == term else _replace_summands(term, pending, result))

    def _add_edge(self, side: _Side, link: Link) -> None:
        self.edges[link.before].append(link)
        self.edges[link.after].append(link.reverse())
        depth = side.depths[compute_strict_key(link.before)] + 1 + _compute_penalty(link)
        self._visit_node(side, link.after, depth)

    def _visit_node(self, side: _Side, term: Term, depth: float) -> None:
        key, other = compute_weak_key(term), self._get_other(side)
        self.arrangements[key][term] = None
        self.is_connected |= key in other.weak_keys
        side.weak_keys.add(key)
        if compute_strict_key(term) in side.depths:
            return
        side.depths[compute_strict_key(term)] = depth
        side.features.append(features := _collect_features(term))
        consume_budget(len(other.features))
        distance = min(len(features ^ target) for target in [_collect_features(side.goal), *other.features])
        heappush(side.queue, (depth + distance / 2 + term.node_count / 20, next(self.counter), term))

    def find_cheapest_path(self) -> list[Link]:
        """Run Dijkstra's algorithm over the rule applications, and the steps between arrangements of one term."""
        start, goal = self.sides[0].start, self.sides[0].goal
        queue: list[tuple[float, int, Term, list[Link]]] = [(0, 0, start, [])]
        settled = set()
        while True:
            cost, _, term, path = heappop(queue)
            if term == goal:
                return path
            if term not in settled:
                settled.add(term)
                others = (other for other in self.arrangements[compute_weak_key(term)] if other not in settled)
                for link in [*self.edges[term], *(link_arrangements(term, other) for other in others)]:
                    heappush(queue, (cost + _compute_cost(link), next(self.counter), link.after, [*path, link]))


def _rewrite_term(rule: Rule, term: Term) -> Term | None:
    """Return the result of `rule`, or None if it is ill-shaped, too long, or only another arrangement of `term`."""
    consume_budget(term.node_count)
    with suppress(LimitError, ShapeError, UnsupportedTermError):
        if (result := rule(term)) == term or result.node_count > MAX_LINE_SIZE:
            return None
        get_shape(result)
        if compute_strict_key(result) == compute_strict_key(term):
            result = rule(result)  # sorting the outermost product kept the rule from the subterms
        return result if compute_strict_key(result) != compute_strict_key(term) else None
    return None


def _replace_summands(term: Term, old: list[Term], new: Term) -> Term:
    summands = get_summands(term)
    i = summands.index(old[0])
    return normalize_term(make_sum([*summands[:i], new, *(u for u in summands[i:] if u not in old)]))


@memoize
def _collect_features(term: Term) -> frozenset[Hashable]:
    """Return the keys of the subterms of `term`. Two terms are close if few of these differ."""
    return frozenset({compute_weak_key(term), *(key for child in term.children for key in _collect_features(child))})


def _compute_cost(link: Link) -> float:
    line_cost = 0.2 if link.rule.folding is Folding.INTO_PREVIOUS else 1 + link.after.node_count / 50
    return line_cost + _compute_penalty(link)


def _compute_penalty(link: Link) -> float:
    return PENALTIES.get(link.name, 0) + REUSED_INDEX_PENALTY * _has_reused_index(link.after)


@memoize
def _has_reused_index(term: Term) -> bool:
    """Whether a sum over i contains another sum over i."""
    if isinstance(term, Sum) and any(inner.index == term.index for inner in term.body.find_all(Sum)):
        return True
    return any(map(_has_reused_index, term.children))
