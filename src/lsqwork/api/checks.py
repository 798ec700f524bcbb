"""`check`, and its result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from lsqwork.api.option_parsing import FitKeywords, ReportKeywords, split_options
from lsqwork.api.result import Result
from lsqwork.checker import (
    CheckedLine,
    CheckedSheet,
    LineStatus,
    Problem,
    SourceKind,
    build_notes_blocks,
    build_sheet_blocks,
    check_sheet,
)
from lsqwork.document import Block, Document, Section
from lsqwork.errors import InputError
from lsqwork.i18n import Message
from lsqwork.markup import KINDS_BY_SUFFIX
from lsqwork.options import Options
lazy from lsqwork import report
lazy from lsqwork.api.proofs import explain_skipped_steps
lazy from lsqwork.fitting import ModelOptions, fit_table
lazy from lsqwork.tables import read_table
lazy from lsqwork.textio import read_text

type Sheet = str | os.PathLike[str]

_CONSOLE_FORMATS = ("text", "terminal", "plain")
_EXIT_STATUS_BY_VERDICT = {LineStatus.RIGHT: 0, LineStatus.UNDECIDED: 3, LineStatus.WRONG: 1}  # by severity


def check(
    text: Sheet | Iterable[Sheet],
    data: Any = None,
    model: str | None = None,
    let: str | Sequence[str] | None = None,
    *,
    kind: str | None = None,
    root: str | os.PathLike[str] | None = None,
    allow_undecided: bool = False,
    **options: Unpack[FitKeywords],
) -> Checked:
    """Check hand calculations line by line, and return the status of each line.

    Args:
        text: The text of a sheet, the `Path` of one or of a directory of notes, or a list of those.
        data: The data that the sheets calculate with, in any form that `fit` accepts.
        model: The formula that the sheets fit to `data`, with `options` such as `ridge=1`.
        let: Declarations, such as `"A: matrix m x n"`.
        kind: `"sheet"`, or `"tex"`, `"md"` or `"ipynb"` for notes. The default depends on the suffix.
        root: The directory to which the files that notes include are confined.
        allow_undecided: Whether `exit_status` is 0 unless a line is wrong.

    Raises:
        InputError: A file, the data, a declaration or an option is invalid.
    """
    if kind not in (None, *SourceKind):
        raise InputError("report.error.choice", name="kind", value=str(kind), known=list(SourceKind))
    problem, report_options = build_problem(data, model, options)
    declarations = join_declarations(let)
    sheets = [*_expand_directory(sheet) for sheet in ([text] if isinstance(text, str | os.PathLike) else text)]
    prove = report_options.get("detail") == "full"
    checked_sheets = [
        check_sheet(sheet, problem, declarations, kind or "sheet", prove=prove)
        if isinstance(sheet, str)
        else check_sheet(
            read_text(sheet), problem, declarations, kind or get_sheet_kind(sheet), sheet, prove=prove, root=root
        )
        for sheet in sheets or [""]
    ]
    files = [s for s in sheets if not isinstance(s, str)] + [data] * isinstance(data, str | os.PathLike)
    files += {line.file for sheet in checked_sheets for line in sheet.lines if line.file}
    inputs = tuple(dict.fromkeys(Path(file).expanduser().resolve() for file in files))
    return Checked(_drop_included_sheets(checked_sheets), inputs, allow_undecided).using(**report_options)


def _expand_directory(sheet: Sheet) -> list[Sheet]:
    """Return the notes under `sheet`, except hidden ones, if it is a directory, and otherwise `sheet` itself."""
    if isinstance(sheet, str) or not (directory := Path(sheet).expanduser()).is_dir():
        return [sheet]
    paths = (path for path in sorted(directory.rglob("*")) if get_sheet_kind(path) != "sheet" and path.is_file())
    visible: list[Sheet] = [p for p in paths if not any(part[0] == "." for part in p.relative_to(directory).parts)]
    if not visible:
        raise InputError("notes.no-files", path=str(sheet))
    return visible


def _drop_included_sheets(sheets: list[CheckedSheet]) -> tuple[CheckedSheet, ...]:
    """Report a file that an earlier or later one includes only there, where it has its macros and context."""
    kept = list(sheets)
    for sheet in sheets:
        files = {line.file for other in kept if other.file != sheet.file for line in other.lines if line.file}
        if sheet.file and Path(sheet.file).resolve() in {Path(file).resolve() for file in files}:
            kept.remove(sheet)
    return tuple(kept)


def join_declarations(let: str | Sequence[str] | None) -> str:
    """Return the `let` argument of `check` as one string."""
    return let if isinstance(let, str) else "; ".join(let or ())


def build_problem(data: Any, model: str | None, options: Mapping[str, Any]) -> tuple[Problem | None, dict[str, Any]]:
    """Return the fit that sheets are checked against (None without `data`), and the report options."""
    if data is None and model is None and options.keys() <= set(Options.__struct_fields__):
        return None, dict(options)
    model_options, read_options, report_options = split_options(options)
    if data is None and (model is not None or model_options != ModelOptions()):
        raise InputError("marking.error.no-data")
    if data is None or isinstance(data, Problem):
        return data, report_options
    return Problem(fit_table(read_table(data, read_options), model, model_options)), report_options


def get_sheet_kind(path: os.PathLike[str]) -> str:
    """Return the `kind` argument of `check` that the suffix of `path` implies."""
    return KINDS_BY_SUFFIX.get(Path(path).suffix.lower(), "sheet")


def _build_blocks(sheet: CheckedSheet, options: Options) -> tuple[Block, ...]:
    return *build_sheet_blocks(sheet, options), *(explain_skipped_steps(sheet) if options.detail == "full" else ())


@dataclass(frozen=True, repr=False, eq=False)
class Checked(Result):
    """The result of `check`. `lines` and `first_wrong_line` are those of the first sheet; `verdict` covers all."""

    sheets: tuple[CheckedSheet, ...]
    inputs: tuple[Path, ...] = ()
    allow_undecided: bool = False

    def __repr__(self) -> str:
        return f"<Checked {self.verdict}, first_wrong_line={self.first_wrong_line}>"

    @property
    def verdict(self) -> LineStatus:
        # Among several files, notes without equations, such as a preamble, decide nothing.
        """The most severe verdict of any sheet: `right`, `undecided` or `wrong`."""
        sheets = [s for s in self.sheets if not s.is_notes or any(line.status for line in s.lines)] or self.sheets
        return max((sheet.verdict for sheet in sheets), key=list(_EXIT_STATUS_BY_VERDICT).index)

    @property
    def first_wrong_line(self) -> int | None:
        return self.sheets[0].first_wrong_line

    @property
    def lines(self) -> tuple[CheckedLine, ...]:
        return self.sheets[0].lines

    @property
    def exit_status(self) -> int:
        is_allowed = self.allow_undecided and self.verdict is LineStatus.UNDECIDED
        return 0 if is_allowed else _EXIT_STATUS_BY_VERDICT[self.verdict]

    def output(self, format: str, stem: str | None = None, **options: Unpack[ReportKeywords]) -> report.Output:
        """Return the bytes of the report. Console formats list only the problems of notes, except at full detail."""
        merged_options = self.options.with_changes(**options)
        if format not in _CONSOLE_FORMATS or merged_options.detail == "full":
            return super().output(format, stem, **options)
        return report.render_document(self.build_document(merged_options, False), format, merged_options, stem)

    def build_document(self, options: Options, lists_steps: bool = True) -> Document:
        if all(sheet.is_notes for sheet in self.sheets):
            file = None if self.sheets[1:] else self.sheets[0].file
            title = Message("notes.title-of", file=file) if file else Message("notes.title")
            proofs = (*explain_skipped_steps(sheet) for sheet in self.sheets if options.detail == "full")
            return Document(title, (*build_notes_blocks(self.sheets, options, lists_steps), *proofs))
        if len(self.sheets) == 1:
            (sheet,) = self.sheets
            title = Message("marking.title-of", file=sheet.file) if sheet.file else Message("marking.title")
            return Document(title, _build_blocks(sheet, options))
        sections: list[Block] = [
            Section(f"sheet-{index}", sheet.file or Message("marking.title"), _build_blocks(sheet, options))
            for index, sheet in enumerate(self.sheets, 1)
        ]
        return Document(Message("marking.title"), tuple(sections))

    def build_json(self, options: Options) -> list[dict[str, Any]]:
        return [sheet.json() for sheet in self.sheets]
