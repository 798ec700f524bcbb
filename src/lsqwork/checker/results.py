"""What checking finds: for one relation, for one line, and for a whole sheet."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from msgspec import Struct

from lsqwork.document import Inline, InlineSequence, Row
from lsqwork.errors import InputError, Span
from lsqwork.i18n import Message
from lsqwork.terms import Relation, Symbol, Term
lazy from lsqwork.verification import Context


class LineStatus(StrEnum):
    """In order of severity. A line has the most severe status of its statements."""

    PROSE = ""
    GIVEN = "given"
    RIGHT = "right"
    FOLLOWS = "follows"
    UNDECIDED = "undecided"
    WRONG = "wrong"


class Evidence(StrEnum):
    PROVED = "proved"  # by a symbolic proof, or by exact arithmetic
    TESTED = "tested"  # on exact samples


type VerifiedClaim = tuple[Relation, Context]  # a relation, and the premises under which it holds


class Diagnostic(Struct, frozen=True):
    """The verdict on one relation. `span` marks text that could not be read; `suggestion` is the corrected relation."""

    status: LineStatus
    message: Inline | None = None
    mistake: str | None = None
    span: Span | None = None
    evidence: Evidence | None = None
    suggestion: str | None = None
    claim: VerifiedClaim | None = None

    @property
    def source_line(self) -> int | None:
        """The number of the wrong line that a `follows` verdict carries forward."""
        line = self.message.values.get("line") if isinstance(self.message, Message) else None
        return line if self.status is LineStatus.FOLLOWS and isinstance(line, int) else None

    def with_mistake(self, mistake: str) -> Diagnostic:
        """Return this `wrong` verdict with another mistake and its advice."""
        assert isinstance(self.message, InlineSequence)
        return build_wrong(self.message.parts[0], mistake, self.suggestion)


GIVEN = Diagnostic(LineStatus.GIVEN)
COMPUTED = Diagnostic(LineStatus.RIGHT, evidence=Evidence.PROVED)
ARITHMETIC_ONLY = Diagnostic(LineStatus.RIGHT, Message("marking.arithmetic-only"), evidence=Evidence.PROVED)


def build_follows(error_line: int, key: str = "follows") -> Diagnostic:
    """Return the verdict on work that carries the wrong line numbered `error_line` forward."""
    return Diagnostic(LineStatus.FOLLOWS, Message(f"marking.{key}", line=error_line))


def build_wrong(message: Inline, mistake: str | None = None, suggestion: str | None = None) -> Diagnostic:
    """Return a `wrong` verdict, whose message ends with the advice for `mistake`."""
    advice = (Message("marking.gap"), Message(f"mistakes.{mistake}.advice")) if mistake else ()
    return Diagnostic(LineStatus.WRONG, InlineSequence((message, *advice)), mistake, suggestion=suggestion)


def build_undecided(reason: str | InputError, **values: object) -> Diagnostic:
    """Return an `undecided` verdict, for a key of `marking.undecided` or for the error of the parser."""
    if isinstance(reason, InputError):
        return Diagnostic(LineStatus.UNDECIDED, reason.detail, span=reason.span)
    return Diagnostic(LineStatus.UNDECIDED, Message(f"marking.undecided.{reason}", **values))


def find_most_severe(diagnostics: Iterable[Diagnostic]) -> Diagnostic:
    """Return the first of the most severe diagnostics; among right ones, the one with the weakest evidence."""
    order = list(LineStatus)
    return max(
        diagnostics,
        key=lambda diagnostic: (order.index(diagnostic.status), diagnostic.evidence is Evidence.TESTED),
        default=Diagnostic(LineStatus.PROSE),
    )


class Finding(Struct, frozen=True):
    """A diagnostic with the index of its `SourceLine`, and the relation as it was read."""

    line_index: int
    diagnostic: Diagnostic
    row: Row | None = None


class CheckedLine(Struct, frozen=True):
    """One line with its verdict: the fields of `Diagnostic`, its `rows` as read, and the words around them."""

    number: int
    source: str
    status: LineStatus
    message: Inline | None = None
    mistake: str | None = None
    span: Span | None = None
    evidence: Evidence | None = None
    suggestion: str | None = None
    rows: tuple[Row, ...] = ()
    claims: tuple[VerifiedClaim | None, ...] = ()  # one for each row
    lead: str = ""
    remark: str = ""
    file: str | None = None  # in notes, the file that has the line, which may be an included one
    column: int = 1
    cell: int | None = None  # of a notebook

    @property
    def reading(self) -> Inline | None:
        """The line as it was read."""
        parts: list[Inline] = []
        for row in self.rows:
            if row.left is not None:
                parts += [",  " * bool(parts), row.left]
            parts += [f"{' ' * bool(parts)}{row.sign} " * bool(row.sign), row.right]
        return InlineSequence(tuple(part for part in parts if part != "")) if parts else None


class Answer(Struct, frozen=True):
    """One result of the fit: its `right` value, the last value `written` on the sheet, and the verdict on that."""

    name: Inline
    right: Term
    written: Term | None
    status: LineStatus | None = None


class CheckedSheet(Struct, frozen=True):
    """The verdicts on a sheet, with the shapes (`assumed`) and `conventions` that the sheet did not state."""

    lines: tuple[CheckedLine, ...]
    answers: tuple[Answer, ...] = ()
    assumed: tuple[Symbol, ...] = ()
    conventions: tuple[Message, ...] = ()
    file: str | None = None
    is_notes: bool = False

    @property
    def first_wrong_line(self) -> int | None:
        return next((line.number for line in self.lines if line.status is LineStatus.WRONG), None)

    @property
    def verdict(self) -> LineStatus:
        """`right` needs a verified claim, and no wrong or undecided line."""
        statuses = {line.status for line in self.lines}
        candidates = (LineStatus.WRONG, LineStatus.UNDECIDED, LineStatus.RIGHT)
        return next((status for status in candidates if status in statuses), LineStatus.UNDECIDED)

    def json(self) -> dict[str, Any]:
        fields: tuple[str, ...] = ("status", "message", "mistake", "source", "reading", "evidence", "suggestion")
        fields += ("file", "column", "cell") * self.is_notes
        return {
            "file": self.file,
            "verdict": self.verdict,
            "first_wrong_line": self.first_wrong_line,
            "lines": [{"line": x.number} | {key: getattr(x, key) for key in fields} for x in self.lines if x.status],
            "answers": [{"name": a.name, "right": a.right, "written": a.written} for a in self.answers],
            "conventions": list(self.conventions),
        }
