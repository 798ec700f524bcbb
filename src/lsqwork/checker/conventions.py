"""Conventions: the choices on which courses differ. Each has one value on the whole sheet."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product
from math import prod

from msgspec import Struct

from lsqwork.i18n import Message

MAX_TRIALS = 80  # assignments of conventions tried for one sheet
DECISIVE_LINES = 4
MAX_JOINT_TRIALS = 24  # of the conventions that one line depends on

# The cost of an option, in wrong lines. An option that costs more than 1 needs two lines that follow it.
COMMON, UNCOMMON, RARE = 0.0, 0.3, 1.2


class Option[T](Struct, frozen=True):
    """One value of a convention. `description` is printed in the report if the sheet is checked under it."""

    value: T
    description: Message | None = None
    cost: float = COMMON


class Conventions(Struct):
    """An assignment of conventions, which also records the ones that a pass consults.

    `selected` maps a convention to the index of its option; any other convention takes its first option.
    """

    selected: Mapping[str, int] = {}
    consulted: dict[str, Sequence[Option[object]]] = {}
    keys_by_line: dict[int, set[str]] = {}
    line_index: int = 0

    def choose[T](self, key: str, options: Sequence[Option[T]]) -> T:
        """Return the value of the convention `key`, for the line being resolved."""
        if len(options) > 1:
            self.consulted[key] = options
            self.keys_by_line.setdefault(self.line_index, set()).add(key)
        return options[min(self.selected.get(key, 0), len(options) - 1)].value

    def include_consulted(self, other: Conventions) -> None:
        """Record the conventions that `other` consulted, for the line being resolved."""
        self.consulted |= other.consulted
        self.keys_by_line.setdefault(self.line_index, set()).update(*other.keys_by_line.values())

    def note(self, key: str, **values: object) -> None:
        """Record an assumption that has no alternative, so that the report states it."""
        description = Message(f"marking.convention.{key}", **values)
        self.consulted[repr(description)] = [Option(None, description)]

    @property
    def options(self) -> list[Option[object]]:
        """The option in force for each convention that was consulted."""
        return [options[min(self.selected.get(key, 0), len(options) - 1)] for key, options in self.consulted.items()]


class Trial[Result](Struct, frozen=True):
    """A sheet checked under one assignment. `penalties` maps the index of each line in question to its weight."""

    result: Result
    conventions: Conventions
    penalties: Mapping[int, float]

    @property
    def rank(self) -> tuple[float, int]:
        """Smaller is better. Of two equal assignments, the earlier lines of the sheet decide."""
        cost = sum(self.penalties.values()) + sum(option.cost for option in self.conventions.options)
        return round(cost, 6), -min(self.penalties, default=0)


class Rival(Struct, frozen=True):
    """The `penalties` of another trial. A new one must improve on some line up to the index `deadline`."""

    penalties: Mapping[int, float]
    deadline: int

    def is_unbeaten(self, penalties: Mapping[int, float], line_index: int) -> bool:
        """Whether a trial that has `penalties` before the line `line_index` need not go on."""
        if line_index <= self.deadline:
            return False
        early = (index for index in self.penalties if index <= self.deadline)
        return len(penalties) > len(self.penalties) or all(penalties.get(k, 0) >= self.penalties[k] for k in early)


def select_conventions[Result](
    run: Callable[[Conventions, Rival | None], Trial[Result]],
) -> tuple[Trial[Result], list[Trial[Result]]]:
    """Return the best trial of the whole sheet, and all that were made.

    Only conventions that a line in question depends on are varied, so a right sheet in the defaults runs once.
    `run` also gets what the trial has to improve on, so that it can stop early.
    """
    best = run(Conventions(), None)
    trials = {frozenset[tuple[str, int]](): best}
    frontier = [best]
    while frontier and len(trials) < MAX_TRIALS:
        untried = (selected for selected in _list_neighbours(frontier[0]) if frozenset(selected.items()) not in trials)
        if (selected := next(untried, None)) is None:
            del frontier[0]
            continue
        trials[frozenset(selected.items())] = trial = run(Conventions(selected), _build_rival(frontier[0], selected))
        if trial.rank < best.rank:
            best, frontier = trial, [trial]
        elif len(trial.penalties) == len(best.penalties) and all(
            t.penalties.keys() != trial.penalties.keys() for t in (best, *frontier)
        ):
            frontier.append(trial)  # it moves the problem to another line, where a second change may remove it
    return best, list(trials.values())


def _build_rival[Result](trial: Trial[Result], selected: Mapping[str, int]) -> Rival:
    """A change of convention must show its worth on the first few lines in question that consult it."""
    conventions = trial.conventions
    changed = {key for key, _ in selected.items() ^ conventions.selected.items()}
    lines = sorted(index for index in trial.penalties if changed & conventions.keys_by_line.get(index, set()))
    return Rival(trial.penalties, lines[DECISIVE_LINES - 1] if lines[DECISIVE_LINES:] else max(trial.penalties))


def _list_neighbours[Result](trial: Trial[Result]) -> list[dict[str, int]]:
    """The assignments that differ in one convention of a line in question, then those that differ in several."""
    conventions = trial.conventions
    groups = dict.fromkeys(tuple(sorted(conventions.keys_by_line.get(index, ()))) for index in sorted(trial.penalties))
    counts = {key: len(options) for key, options in conventions.consulted.items()}
    changes = [{key: index} for group in groups for key in group for index in range(counts[key])]
    for group in islice(groups, 1):
        if prod(counts[key] for key in group) <= MAX_JOINT_TRIALS:
            changes += [dict(zip(group, indices)) for indices in product(*(range(counts[key]) for key in group))]
    return [{key: index for key, index in {**conventions.selected, **change}.items() if index} for change in changes]
