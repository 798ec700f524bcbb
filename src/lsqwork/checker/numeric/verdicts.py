"""Verdicts on the resolved chains of a sheet on data."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import replace
from itertools import pairwise

from flint import fmpq

from lsqwork.checker.buggy_rules import list_corrections
from lsqwork.checker.numeric.chains import ChainChecker, Link, Operand
from lsqwork.checker.numeric.fit_quantities import ROW_COUNT
from lsqwork.checker.numeric.fitted_equation import Component, describe_coefficient
from lsqwork.checker.numeric.messages import explain_link, format_exactly, format_number, format_written
from lsqwork.checker.numeric.overloads import ResolvedSide
from lsqwork.checker.numeric.requested import build_requested_term
from lsqwork.checker.numeric.resolver import ResolvedChain, Role
from lsqwork.checker.numeric.rounding import are_equal, list_entries
from lsqwork.checker.numeric.value_history import ValueHistory, find_first_error
from lsqwork.checker.numeric.values import Problem
from lsqwork.checker.results import (
    ARITHMETIC_ONLY,
    COMPUTED,
    GIVEN,
    Answer,
    Diagnostic,
    Evidence,
    Finding,
    LineStatus,
    build_follows,
    build_undecided,
    build_wrong,
    find_most_severe,
)
from lsqwork.checker.source import SourceLine
from lsqwork.document import Row
from lsqwork.i18n import Message
from lsqwork.numeric import Undefined, Value
from lsqwork.numeric.conversions import to_fraction
from lsqwork.terms import (
    ZERO,
    Derivative,
    Matrix,
    Mul,
    ShapeError,
    Sum,
    Symbol,
    Term,
    compute_degree,
    depends_on,
    get_free_symbols,
    get_shape,
    make_number,
    substitute,
)

_MATRIX_NOTATION = re.compile(
    r"[\['′’ᵀᵗ⊤@;]|\^\s*\{?\\?[Tt]|\.T|inv|⁻¹|\^\s*[{(]?[-−]1|matrix|=[-−\d\s.,()]*,[-−\d\s.,()]*$"
)
_VAGUE_MISTAKES = (None, "arithmetic_slip", "decimal_point", "dropped_term", "one_digit")
FORMULA_POINTS = ((1, 2, 3, 5), (3, -1, 2, -2), (-2, 5, -3, 7))  # values of the coefficients; each row is cycled


def to_diagnostic(link: Link) -> Diagnostic:
    """Return the verdict on a relation that holds."""
    return COMPUTED if link.error_line is None else build_follows(link.error_line)


class DataChecker:
    """Checks the chains of one sheet in order. Without `is_explained`, wrong lines get no message, which is quicker."""

    def __init__(
        self, problem: Problem, lines: Sequence[SourceLine], is_explained: bool, confirmed_lines: Collection[int]
    ) -> None:
        self.problem, self.quantities, self.lines, self.is_explained = problem, problem.quantities, lines, is_explained
        self.chains = ChainChecker(problem)
        self.wrong_formulas: dict[Term, tuple[Term, int]] = {}  # for the loss and its derivatives
        self.shape_errors: dict[Term, int] = {}
        self.doubted_lines: set[int] = set()  # undecided, but their values are carried forward as wrong ones are
        # Doubted lines whose value a firm claim carries forward, which shows that the name has its usual meaning.
        self.confirmed_lines = set(confirmed_lines)
        self.has_own_error = False  # a wrong product such as v·v, which no formula of the fit mentions
        self.verified_heads: set[Term] = set()
        self.results: dict[tuple[float, ...], tuple[Term, LineStatus]] = {}  # the last value written, by fingerprint

    def check(self, resolved: ResolvedChain) -> Iterator[Finding]:
        """Yield a finding for each relation of the chain."""
        sides = resolved.sides
        diagnostics = dict.fromkeys(range(1, len(sides)), GIVEN)
        if resolved.role is not Role.GIVEN:
            diagnostics = self._check_sides(resolved)
        for index, (before, side) in enumerate(pairwise(sides), 1):
            row = (
                before.written
                and side.written
                and Row(
                    format_written(before.written) if index == 1 else None,
                    side.source.sign,
                    format_written(side.written),
                )
            )
            yield Finding(side.source.line_index, diagnostics[index], row if isinstance(row, Row) else None)

    def _check_sides(self, resolved: ResolvedChain) -> dict[int, Diagnostic]:
        sides = resolved.sides
        diagnostics = {
            index or 1: self._explain_error(side) for index, side in reversed(list(enumerate(sides))) if side.error
        }
        indices = [index for index, side in enumerate(sides) if side.term and index not in resolved.components]
        if resolved.role is Role.DEFINITION:
            diagnostics.setdefault(1, GIVEN)
            indices = [index for index in indices if index]
        try:
            for index, components in resolved.components.items():
                diagnostics[index] = self._check_components(components, sides[index])
            operands = [self._build_operand(sides[index]) for index in indices]
            checked = self._check_operands(resolved, operands) if operands[1:] else []
        except Undefined:
            checked = [build_undecided("undefined")] * len(indices[1:])
        for (previous, index), diagnostic in zip(pairwise(indices), checked):
            skipped = [diagnostics[k] for k in range(previous + 1, index) if k not in resolved.components]
            is_unfounded = diagnostic.status is LineStatus.WRONG and any(
                d.status is LineStatus.UNDECIDED for d in skipped
            )
            diagnostics[index] = find_most_severe(
                [*skipped[:1]] if is_unfounded else [diagnostic, diagnostics.get(index, GIVEN)]
            )
        return {
            index: diagnostics.get(index) or diagnostics.get(1) or build_undecided("nothing-above")
            for index in range(1, len(sides))
        }

    def _build_operand(self, side: ResolvedSide) -> Operand:
        assert side.term and side.written
        return Operand(
            side.term, format_written(side.written), side.source.sign or "=", self.lines[side.source.line_index].number
        )

    def _explain_error(self, side: ResolvedSide) -> Diagnostic:
        """An ill-shaped side is wrong. The same ill-shaped term again is that mistake carried forward."""
        assert side.error
        if not isinstance(side.error, ShapeError):
            return build_undecided(side.error)
        line = self.lines[side.source.line_index]
        if not _MATRIX_NOTATION.search(line.text):  # then a name has been taken for something that it is not
            return build_undecided("misfit")
        line_number = line.number
        self.chains.has_error = True
        first = self.shape_errors.setdefault(side.error.term, line_number)
        return build_wrong(side.error.detail) if first == line_number else build_follows(first, "rests")

    def _check_operands(self, resolved: ResolvedChain, operands: list[Operand]) -> list[Diagnostic]:
        if resolved.role is Role.FORMULA:
            count = 1 + next(
                (k for k, operand in enumerate(operands[1:]) if not self._is_formula(operands[0], operand)),
                len(operands) - 1,
            )
            diagnostics = [self._check_formula(operands[0], *pair) for pair in pairwise(operands[:count])]
            self._record_stationary_point(operands[0].term)
            return diagnostics + self._check_at_fit(resolved, operands[0], operands[count - 1 :])
        if self._is_observation(operands):
            return [GIVEN]
        return self._check_numbers(resolved, operands)

    def _check_numbers(self, resolved: ResolvedChain, operands: list[Operand]) -> list[Diagnostic]:
        links, diagnostics = self.chains.check_chain(operands), []
        head = operands[0]
        is_weak = resolved.role is Role.WEAK_CLAIM and head.term not in self.verified_heads
        is_weak &= operands[1].line_number not in self.confirmed_lines
        if resolved.role is Role.CLAIM and depends_on(head.term, self.quantities.coefficients) and links[0].holds:
            self.confirmed_lines |= self.doubted_lines & {links[0].error_line}
        for index, link in enumerate(links):
            if link.holds:
                is_unnamed = (
                    resolved.role is Role.DEFINITION and not get_free_symbols(head.term) and link.error_line is None
                )
                diagnostics.append(ARITHMETIC_ONLY if is_unnamed else self._accept_link(link))
            elif is_weak and not index and not self._has_known_mistake(operands[:2]):
                rest = self._check_numbers(replace(resolved, role=Role.CLAIM), operands[1:]) if operands[2:] else []
                if all(diagnostic.status is not LineStatus.WRONG for diagnostic in rest):
                    self.chains.record_chain(operands, links)
                    self.doubted_lines.add(operands[1].line_number)
                return [build_undecided("doubtful", name=head.written), *rest]
            elif self.is_explained:
                diagnostic = explain_link(self.chains, operands[: index + 2], links[:index], None)
                diagnostics.append(diagnostic if index else self._doubt_after_error(head, diagnostic))
            else:
                diagnostics.append(Diagnostic(LineStatus.WRONG))
        self.chains.record_chain(operands, links)
        self.verified_heads.add(head.term)
        self.has_own_error |= not links[0].holds and isinstance(head.written, Mul) and not isinstance(head.term, Sum)
        for operand in operands[:-1] if operands[-1].sign in "=≈" and not get_free_symbols(operands[-1].term) else ():
            self._record_result(operand.term, operands[-1].term, find_most_severe(diagnostics).status)
        return diagnostics

    def _doubt_after_error(self, head: Operand, diagnostic: Diagnostic) -> Diagnostic:
        """A result that depends on the fit may have been reached from a wrong line by a route that is not traced."""
        error_line = find_first_error(candidate for _, candidate in self.chains.history.departures)
        is_derived = depends_on(head.term, self.quantities.coefficients)
        is_doubtful = error_line and is_derived and (self.has_own_error or not diagnostic.mistake)
        is_doubtful = is_doubtful and not find_first_error(self.chains.list_candidates(head.term, True))
        return build_undecided("after-wrong", line=error_line) if is_doubtful else diagnostic

    def _accept_link(self, link: Link) -> Diagnostic:
        is_doubted = link.error_line in self.doubted_lines
        return build_undecided("rests-on", line=link.error_line) if is_doubted else to_diagnostic(link)

    def _has_known_mistake(self, operands: list[Operand]) -> bool:
        """A doubtful name is wrong only if its working reproduces a known mistake in the usual quantity."""
        is_specific = not (literals := operands[1].literals) or sum(x.digit_count for x in literals) > 2
        return is_specific and explain_link(self.chains, operands, [], None).mistake not in _VAGUE_MISTAKES

    def _check_components(self, components: Sequence[Component], side: ResolvedSide) -> Diagnostic:
        """A fitted equation is right if each of its coefficients is."""
        diagnostics, outcomes = [], []
        for name, quantity, value in components:
            operands = [Operand(quantity, quantity), replace(self._build_operand(side), term=value, written=value)]
            [link] = self.chains.check_chain(operands)
            is_explained = self.is_explained and not link.holds
            diagnostics.append(
                self._accept_link(link)
                if link.holds
                else explain_link(self.chains, operands, [], name)
                if is_explained
                else Diagnostic(LineStatus.WRONG)
            )
            outcomes.append((operands, link))
            self.confirmed_lines |= self.doubted_lines & {link.error_line}
        for (operands, link), diagnostic in zip(outcomes, diagnostics):
            self.chains.record_chain(operands, [link])
            self._record_result(operands[0].term, operands[1].term, diagnostic.status)
        return replace(find_most_severe(diagnostics), suggestion=None)

    def _is_observation(self, operands: list[Operand]) -> bool:
        """`C + 2D = 3`, or `Ax = b`, says what an exact fit would satisfy."""
        q, equations = self.quantities, self.chains.equations
        if (
            operands[2:]
            or not equations
            or q.n == q.p
            or operands[0].term in q.coefficients
            or operands[1].term == q.fitted
        ):
            return False
        rows = equations.extract_rows(operands[0].term - operands[1].term)
        observations = set(equations.extract_rows(q.fitted - q.y)) if rows else set()
        return bool(rows) and all(row in observations or tuple(-x for x in row) in observations for row in rows)

    # The loss and its derivatives, which are functions of the coefficients

    def _is_formula(self, head: Operand, operand: Operand) -> bool:
        is_derivative = any(isinstance(part, Derivative) for part in head.term.walk())
        has_derivative = any(isinstance(part, Derivative) for part in operand.term.walk())
        return operand.sign == "=" and (
            has_derivative or compute_degree(operand.term, self.quantities.coefficients) >= (1 if is_derivative else 2)
        )

    def _find_difference(
        self, left: Term, right: Term, numbers: frozenset[Term]
    ) -> tuple[dict[str, Value], Value, Value] | None:
        """Return coefficients at which two formulas differ by more than rounding, and both values there."""
        history = ValueHistory(self.problem)
        rounded = {
            number: history.list_readings(number, numbers)[0].value for number in numbers if getattr(number, "text", "")
        }
        placeholders: dict[Term, Term] = {number: Symbol(f"#{k}") for k, number in enumerate(rounded)}
        intervals = {f"#{k}": value for k, value in enumerate(rounded.values())}
        for row in FORMULA_POINTS:
            point = {
                c.name: fmpq(row[k % len(row)] + k // len(row)) for k, c in enumerate(self.quantities.coefficients)
            }
            expected = self.problem.evaluate(left, point)
            if not are_equal(expected, self.problem.evaluate(substitute(right, placeholders), point | intervals)):
                return point, expected, self.problem.evaluate(right, point)
        return None

    def _carry_wrong_formulas(self, term: Term) -> tuple[Term, int | None]:
        for quantity, (formula, line_number) in reversed(self.wrong_formulas.items()):
            if (carried := substitute(term, {quantity: formula})) != term:
                return carried, line_number
        return term, None

    def _check_formula(self, head: Operand, before: Operand, operand: Operand) -> Diagnostic:
        if not self._find_difference(head.term, operand.term, operand.numbers):
            return replace(COMPUTED, evidence=Evidence.TESTED)
        carried, error_line = self._carry_wrong_formulas(head.term)
        restored = {
            n: c
            for n in operand.numbers
            for c in self.chains.history.list_readings(n, [n])[1:]
            if c.error_line is not None
        }
        corrected = substitute(operand.term, {n: make_number(to_fraction(c.value)) for n, c in restored.items()})
        if restored and not self._find_difference(head.term, corrected, operand.numbers):
            error_line = min(c.error_line or 0 for c in restored.values())
        elif error_line is None or self._find_difference(carried, operand.term, operand.numbers):
            self.wrong_formulas.pop(head.term, None)
            self.wrong_formulas[head.term] = operand.term, operand.line_number
            self.chains.has_error = True
            return self._explain_formula(head if before is head or error_line is None else before, operand)
        self.wrong_formulas[head.term] = operand.term, error_line
        return build_follows(error_line)

    def _explain_formula(self, before: Operand, operand: Operand) -> Diagnostic:
        difference = self._find_difference(before.term, operand.term, operand.numbers)
        if not (self.is_explained and difference):
            return Diagnostic(LineStatus.WRONG)
        point, expected, actual = difference
        assignments = [
            Message(
                "marking.wrong.coefficient", name=describe_coefficient(self.quantities, k), value=format_exactly(value)
            )
            for k, value in enumerate(point.values())
        ]
        mistake = None
        for name, corrected in list_corrections(operand.term, ROW_COUNT):
            with suppress(Undefined, ShapeError):
                if get_shape(corrected) == get_shape(before.term) and not self._find_difference(
                    before.term, corrected, frozenset()
                ):
                    mistake = name
                    break
        return build_wrong(
            Message(
                "marking.wrong.formula", point=assignments, left=format_exactly(expected), right=format_exactly(actual)
            ),
            mistake,
        )

    def _record_stationary_point(self, head: Term) -> None:
        """Later lines may solve the equation in which a wrong derivative is zero, whether or not it is written."""
        carried, error_line = self._carry_wrong_formulas(head)
        if error_line is not None and isinstance(head, Derivative) and self.chains.equations:
            self.chains.equations.record(carried, error_line)

    def _check_at_fit(self, resolved: ResolvedChain, head: Operand, operands: list[Operand]) -> list[Diagnostic]:
        """The rest of a chain of formulas gives their value at the fit, as the `= 0` after a derivative does."""
        if not operands[1:]:
            return []
        _, error_line = self._carry_wrong_formulas(head.term)
        is_stationary = (
            operands[1].term == ZERO
            and isinstance(head.term, Derivative)
            and not depends_on(operands[1].term, self.quantities.coefficients)
        )
        if error_line is not None and is_stationary:
            return [GIVEN] * len(operands[1:])
        return self._check_numbers(
            resolved, operands if error_line is None else [replace(operands[0], term=head.term), *operands[1:]]
        )

    # Answers

    def _record_result(self, term: Term, written: Term, status: LineStatus) -> None:
        with suppress(Undefined):
            values, fingerprint = list_entries(self.problem.evaluate(written)), self.problem.get_fingerprint(term)
            for key, value in zip(fingerprint, values) if len(values) == len(fingerprint) else ():
                self.results[key,] = (written if len(values) == 1 else format_number(value, 6), status)

    def list_requested_answers(self, requested: Mapping[str, str]) -> Iterator[Answer]:
        """Yield an answer for each name and key of `requested`. A vector is stated if each of its entries is."""
        for name, key in requested.items():
            term = build_requested_term(self.quantities, key)
            expected = format_number(self.problem.evaluate(term), 6)
            results = [self.results.get((entry,)) for entry in self.problem.get_fingerprint(term)]
            if not all(results):
                yield Answer(name, expected, None)
                continue
            values, statuses = zip(*filter(None, results))
            written = Matrix(values) if values[1:] else values[0]
            yield Answer(name, expected, written, max(statuses, key=list(LineStatus).index))

    def list_answers(self, letters: dict[str, Term]) -> Iterator[Answer]:
        """Yield the coefficients, and the statistics that the sheet states."""
        q, names = self.quantities, {term: Symbol(name) for name, term in letters.items()}

        def build_answer(name: Message, term: Term) -> Answer:
            written, status = self.results.get(self.problem.get_fingerprint(term), (None, None))
            return Answer(name, format_number(self.problem.evaluate(term), 6), written, status)

        for index, coefficient in enumerate(q.coefficients):
            name = describe_coefficient(q, index)
            yield build_answer(
                Message("marking.answer.lettered", name=name, letter=names[coefficient])
                if coefficient in names
                else name,
                coefficient,
            )
        statistics = {
            "correlation": q.build_correlation(q.columns[-1], q.y, q.w),
            "rss": q.rss,
            "r_squared": q.build_summary("determination"),
        }
        for key, term in statistics.items():
            with suppress(Undefined):
                if self.problem.get_fingerprint(term) in self.results:
                    yield build_answer(Message(f"quantities.{key}"), term)
