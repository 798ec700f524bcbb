"""Checking hand calculations and lecture notes, line by line.

text ─source→ lines ─segmenter, parser→ statements ─resolver or classifier→ roles ─verdicts→ findings ─report→ blocks

`numeric` handles work on data and `symbolic` derivations in letters. Their resolver and classifier never see whether
a claim is true: the only choices that a verdict influences are the sheet-wide `conventions`.
"""

lazy from lsqwork.checker.buggy_rules import inject_errors
lazy from lsqwork.checker.driver import check_sheet
lazy from lsqwork.checker.notes.report import build_notes_blocks
lazy from lsqwork.checker.numeric.diagnosis import MISTAKES, list_distinguishable_mistakes
lazy from lsqwork.checker.numeric.values import Problem
lazy from lsqwork.checker.report import annotate_line, build_sheet_blocks
lazy from lsqwork.checker.results import Answer, CheckedLine, CheckedSheet, LineStatus
lazy from lsqwork.checker.source import SourceKind

__all__ = [
    "MISTAKES",
    "Answer",
    "CheckedLine",
    "CheckedSheet",
    "LineStatus",
    "Problem",
    "SourceKind",
    "annotate_line",
    "build_notes_blocks",
    "build_sheet_blocks",
    "check_sheet",
    "inject_errors",
    "list_distinguishable_mistakes",
]
