"""The passes of the checker, in order, and the assembly of their findings into lines."""

import os
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from functools import partial
from math import inf

from msgspec import Struct
from msgspec.structs import asdict

from lsqwork import limits
from lsqwork.budget import limit_budget
from lsqwork.checker.conventions import Conventions, Rival, Trial, select_conventions
from lsqwork.checker.numeric.expressions import UnknownNameError
from lsqwork.checker.numeric.resolver import ResolvedChain, SheetResolver
from lsqwork.checker.numeric.settings import SheetFacts, collect_facts
from lsqwork.checker.numeric.values import Problem
from lsqwork.checker.numeric.verdicts import DataChecker
from lsqwork.checker.parser import Chain, Declaration, ParsedSheet, Statement, Unparsed, parse_sheet
from lsqwork.checker.propagation import soften_verdicts
from lsqwork.checker.prose_numbers import check_prose_numbers
from lsqwork.checker.results import (
    Answer,
    CheckedLine,
    CheckedSheet,
    Diagnostic,
    Finding,
    LineStatus,
    build_undecided,
    find_most_severe,
)
from lsqwork.checker.source import SourceKind, SourceLine, read_sheet, read_source
from lsqwork.checker.source.tables import expand_tables
from lsqwork.checker.stated_context import add_stated_context
from lsqwork.checker.symbolic.shape_inference import ProseContext, Section, split_sections
from lsqwork.checker.symbolic.verdicts import DerivationChecker
from lsqwork.errors import LimitError
from lsqwork.i18n import Message
from lsqwork.markup import ItemKind
from lsqwork.notation import Scope
from lsqwork.numeric.conversions import with_working_precision
from lsqwork.terms import ShapeError, get_free_symbols
lazy from lsqwork.checker.notes.outline import build_outline
lazy from lsqwork.checker.notes.sections import build_sections

RELATION_PENALTY = 0.01  # of two readings in which a line is wrong, prefer the one in which less of it is
_MIXED_CONVENTIONS = {"divisor": "mixed_divisors", "means": "mixed_means", "columns": "mixed_column_order"}


class Outcome(Struct, frozen=True):
    findings: list[Finding]
    data_checker: DataChecker | None
    resolved_chains: dict[Chain, ResolvedChain]


class SheetRun(Struct, frozen=True):
    """Everything about one sheet that no convention changes."""

    sheet: ParsedSheet
    sections: list[Section]
    problem: Problem | None
    facts: SheetFacts | None
    prove: bool
    requested: Mapping[str, str] = frozendict()

    def run(self, conventions: Conventions, rival: Rival | None = None, draft: Outcome | None = None) -> Trial[Outcome]:
        """Check the sheet under one assignment of conventions, and stop once that has failed to improve on `rival`.

        With `draft`, the outcome of an earlier run under the same conventions, the findings are explained.
        """
        confirmed = draft.data_checker.confirmed_lines if draft and draft.data_checker else ()
        data_checker = DataChecker(self.problem, self.sheet.lines, bool(draft), confirmed) if self.problem else None
        outcome = Outcome([], data_checker, draft.resolved_chains if draft else {})
        questioned: dict[int, float] = {}
        for line_index, own in self._check_statements(conventions, outcome, is_explained=bool(draft)):
            if rival and rival.is_unbeaten(questioned, line_index):
                questioned[line_index] = inf
                break
            for finding in own:
                outcome.findings.append(finding)
                is_carried = getattr(finding.diagnostic.message, "key", "") == "marking.undecided.rests-on"
                if finding.diagnostic.status in (LineStatus.WRONG, LineStatus.UNDECIDED) and not (
                    is_carried and data_checker
                ):
                    questioned[finding.line_index] = questioned.get(finding.line_index, 1.0) + RELATION_PENALTY
        _spread_conventions(conventions, self.sheet.statements)
        return Trial(outcome, conventions, questioned)

    def _check_statements(
        self, conventions: Conventions, outcome: Outcome, is_explained: bool
    ) -> Iterator[tuple[int, Iterator[Finding]]]:
        """Yield the index of each statement's line, with its findings, which are computed as they are consumed."""
        lines, prove = self.sheet.lines, self.prove and is_explained
        resolver = self.problem and self.facts and SheetResolver(self.problem.quantities, self.facts, conventions)
        checkers: dict[Section, DerivationChecker] = {}  # created on first use, as a sheet on data seldom needs one

        def check_statement(statement: Statement, section: Section) -> Iterator[Finding]:
            index = statement.line_index
            try:
                if isinstance(statement, Unparsed):
                    yield Finding(index, build_undecided(statement.reason, limit=limits.STATEMENT_LENGTH))
                if resolver and outcome.data_checker and isinstance(statement, Chain):
                    if not is_explained:
                        outcome.resolved_chains[statement] = resolver.resolve(statement, lines[index].source)
                    if not (resolved := outcome.resolved_chains.get(statement)):  # the earlier run raised an error
                        yield Finding(index, build_undecided("misfit"))
                        return
                    if not _is_about_declared_names(resolved, section.declared):
                        yield from outcome.data_checker.check(resolved)
                        return
                if section not in checkers:
                    checkers[section] = DerivationChecker(
                        section, lines, conventions, prove=prove, is_explained=is_explained
                    )
                yield from checkers[section].check_statement(statement)
            except LimitError:
                yield Finding(index, build_undecided("too-much-work"))
            except ShapeError:
                yield Finding(index, build_undecided("misfit"))

        for section in self.sections:
            for statement in section.statements:
                yield statement.line_index, check_statement(statement, section)
            for name, index in checkers[section].unused_values.items() if section in checkers else ():
                yield index, iter([Finding(index, build_undecided("bare", name=name))])

    def list_answers(self, data_checker: DataChecker | None) -> tuple[Answer, ...]:
        if not (data_checker and self.facts):
            return ()
        if self.requested:
            return tuple(data_checker.list_requested_answers(self.requested))
        return tuple(data_checker.list_answers(self.facts.letters))


def _is_about_declared_names(resolved: ResolvedChain, declared: Scope) -> bool:
    """Whether the names that the data leaves unknown are all declared, which makes the chain a derivation."""
    errors = (side.error for side in resolved.sides if isinstance(side.error, UnknownNameError))
    names = {symbol.name for error in errors for symbol in get_free_symbols(error.name)}
    return bool(names) and names <= declared.names.keys()


def _spread_conventions(conventions: Conventions, statements: Sequence[Statement]) -> None:
    """Every line of a chain depends on the conventions that the chain consulted."""
    for chain in (statement for statement in statements if isinstance(statement, Chain)):
        for side in chain.sides[1:]:
            conventions.keys_by_line.setdefault(side.line_index, set()).update(
                conventions.keys_by_line.get(chain.line_index, ())
            )


@with_working_precision
def check_sheet(
    text: str,
    problem: Problem | None = None,
    let: str = "",
    kind: str = SourceKind.SHEET,
    path: str | os.PathLike[str] | None = None,
    given: str = "",
    prove: bool = False,
    requested: Mapping[str, str] = frozendict(),
    root: str | os.PathLike[str] | None = None,
) -> CheckedSheet:
    """Return a verdict on each line of `text`. A line that cannot be read is `undecided`.

    Args:
        problem: The fit that the sheet is about, if it has data.
        let: Declarations that hold for the whole sheet.
        path: The file to name in reports. Notes include other files relative to it.
        given: Statements that stand before the sheet, such as an exercise's definitions.
        prove: Whether to prove the claims that exact samples confirm, which loads SymPy.
        requested: The answers to list in place of the usual ones: a name, and a key of `build_requested_term`.
        root: The directory to which the files that notes include are confined.

    Raises:
        LimitError: The sheet has too many lines or statements.
        InputError: `let` cannot be read.
    """
    file = str(path) if path else None
    is_too_long = text.count("\n") > limits.SHEET_LINES or len(text) > limits.SHEET_LINES * 100
    if is_too_long and kind != SourceKind.NOTEBOOK:  # whose outputs are not read
        raise LimitError("marking.error.lines", limit=limits.SHEET_LINES).with_location(file=file)
    declared = Scope().declare(let)
    lines = read_source(text, SourceKind(kind), _get_openable_path(path) if path else None, root)
    lines = expand_tables(lines, problem.quantities.n) if problem else lines
    lines[:0] = [replace(line, number=0) for line in read_sheet(given)]
    if kind != SourceKind.SHEET and not problem:
        return _check_notes(lines, declared, file, prove)
    columns, response = (problem.quantities.data, problem.quantities.response_name) if problem else ({}, "")
    sheet = parse_sheet(lines, {*declared.names, *columns}, bool(problem), response)
    _limit_statements(sheet, limits.STATEMENTS, file)
    sheet = sheet if problem else add_stated_context(sheet)
    is_symbolic = not problem or declared.names or any(isinstance(s, Declaration) for s in sheet.statements)
    sections = (
        split_sections(sheet.statements, declared) if is_symbolic else [Section(declared, declared, sheet.statements)]
    )
    facts = collect_facts(problem.quantities, sheet) if problem else None
    for section in sections if kind != SourceKind.SHEET else ():
        section.prose = ProseContext()
    final, findings, answers = _run_passes(SheetRun(sheet, sections, problem, facts, prove, requested))
    findings = soften_verdicts(sheet, findings, facts) + list(check_prose_numbers(sheet, problem))
    return CheckedSheet(
        tuple(line for line in _assemble_lines(sheet, findings) if line.number),
        answers,
        () if problem else tuple(dict.fromkeys(symbol for section in sections for symbol in section.inferred_symbols)),
        tuple(option.description for option in final.conventions.options if option.description),
        file,
    )


def _get_openable_path(path: str | os.PathLike[str]) -> str:
    """A handout spells a path relative to itself, not to the working directory."""
    return str(path) if str(path) == os.fspath(path) else os.path.relpath(path)


def _check_notes(lines: list[SourceLine], declared: Scope, file: str | None, prove: bool) -> CheckedSheet:
    """Check each section of notes by itself, with its own conventions and budget, so that the time grows linearly."""
    sheet, passages = build_outline(lines, set(declared.names))
    _limit_statements(sheet, limits.NOTES_STATEMENTS, file)
    findings = [
        Finding(index, Diagnostic(LineStatus.UNDECIDED, Message("notes.unread-include", path=line.item.text)))
        for index, line in enumerate(lines)
        if line.item and line.item.kind is ItemKind.UNREAD_INCLUDE
    ]
    conventions: list[Message] = []
    for section in build_sections(passages, lines, declared):
        run = SheetRun(replace(sheet, statements=section.statements), [section], None, None, prove)
        with limit_budget(limits.SHEET_WORK):  # most sections have one trial, so each is explained at once
            final, trials = select_conventions(partial(run.run, draft=Outcome([], None, {})))
        own = _name_mixed_conventions(final, trials)
        inherited = section.prose.inherited_lines if section.prose else ()
        findings += [f for f in own if f.line_index not in inherited and not lines[f.line_index].is_prose]
        conventions += [option.description for option in final.conventions.options if option.description]
    findings = [finding for finding in soften_verdicts(sheet, findings) if not lines[finding.line_index].is_ignored]
    checked = tuple(line for line in _assemble_lines(sheet, findings) if line.number)
    return CheckedSheet(checked, (), (), tuple({repr(c): c for c in conventions}.values()), file, is_notes=True)


def _limit_statements(sheet: ParsedSheet, limit: int, file: str | None) -> None:
    if sum(len(s.sides) - 1 if isinstance(s, Chain) else 1 for s in sheet.statements) > limit:
        raise LimitError("marking.error.statements", limit=limit).with_location(file=file)


def _run_passes(run: SheetRun) -> tuple[Trial[Outcome], list[Finding], tuple[Answer, ...]]:
    """Select the conventions, and return the explained trial under them with its findings and answers."""
    with limit_budget(limits.SHEET_WORK):
        final, trials = select_conventions(run.run)
    with limit_budget(limits.SHEET_WORK):
        if final.penalties or run.prove:
            final = run.run(final.conventions, draft=final.result)
        answers = run.list_answers(final.result.data_checker)
    return final, list(_name_mixed_conventions(final, trials)), answers


def _name_mixed_conventions(final: Trial[Outcome], trials: list[Trial[Outcome]]) -> Iterator[Finding]:
    """A wrong line that holds under another divisor, kind of mean or column order mixes two conventions."""
    selected = final.conventions.selected
    for finding in final.result.findings:
        for trial in trials if finding.diagnostic.status is LineStatus.WRONG else ():
            changed = [
                key
                for key in {**selected, **trial.conventions.selected}
                if selected.get(key) != trial.conventions.selected.get(key)
            ]
            if len(changed) == 1 and changed[0] in _MIXED_CONVENTIONS and finding.line_index not in trial.penalties:
                finding = replace(finding, diagnostic=finding.diagnostic.with_mistake(_MIXED_CONVENTIONS[changed[0]]))
                break
        yield finding


def _assemble_lines(sheet: ParsedSheet, findings: list[Finding]) -> Iterator[CheckedLine]:
    by_line: list[list[Finding]] = [[] for _ in sheet.lines]
    for finding in findings:
        by_line[finding.line_index].append(finding)
    for line, segments, own in zip(sheet.lines, sheet.segments, by_line):
        if line.item and not own and (line.is_prose or line.item.kind not in (ItemKind.DISPLAY_ROW, ItemKind.SHEET)):
            continue
        diagnostic = find_most_severe(finding.diagnostic for finding in own)
        words = [segment.remark.replace("`", "").strip(" ,;.、。") for segment in segments[-1:]]
        yield CheckedLine(
            line.number,
            line.source,
            **{name: value for name, value in asdict(diagnostic).items() if name != "claim"},
            rows=tuple(finding.row for finding in own if finding.row),
            claims=tuple(finding.diagnostic.claim for finding in own if finding.row),
            lead=segments[0].lead.replace("`", "").strip() if segments else "",
            remark=" ".join(filter(None, [*words, line.comment])),
            file=line.item.file if line.item else None,
            column=line.item.column if line.item else 1,
            cell=line.item.cell if line.item else None,
        )
