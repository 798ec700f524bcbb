"""The documents of one variant: its question sheet, key and model answer."""

from collections.abc import Sequence

from msgspec import Struct

from lsqwork.document import Block, Code, Document, Inline, Paragraph, Section, Space
from lsqwork.exercises.variants import Exercise, create_message
from lsqwork.terms import make_number


class VariantDocuments(Struct, frozen=True):
    exercise: Exercise
    kind: str
    id: str
    student_ids: Sequence[str] = ()

    @property
    def title(self) -> Inline:
        return create_message(f"{self.kind}.title")

    @property
    def heading(self) -> Inline:
        return create_message("heading", title=self.title, id=self.id)

    @property
    def tag(self) -> str:
        """The comment from which `lsqwork mark` reads a sheet's variant."""
        return f"# variant {self.id}"

    def _build_question_blocks(self) -> tuple[Block, ...]:
        exercise = self.exercise
        precision = create_message("inference.precision" if self.kind == "inference" else "whole")
        instructions = [precision] if exercise.data else []
        assignment = Paragraph((create_message("assigned", students=list(self.student_ids)),))
        return (
            *([assignment] if self.student_ids else []),
            Space(1),
            Paragraph((create_message("student"),)),
            Space(1),
            *exercise.question,
            Paragraph((*instructions, create_message("typed"))),
            Code(f"{self.tag}\n{exercise.header_comment}"),
        )

    def build_question(self) -> Document:
        return Document(self.title, self._build_question_blocks(), (create_message("variant", id=self.id),))

    def build_page(self) -> tuple[Block, ...]:
        return (Section(f"variant-{self.id}", self.heading, self._build_question_blocks()),)

    def build_key(self) -> Document:
        exercise = self.exercise
        answers = [
            create_message("answer", name=name, value=make_number(value))
            if isinstance(value, int)
            else create_message("rounded-answer", name=name, value=str(value).replace("-", "−"))
            for name, value in exercise.answers
        ]
        blocks = (
            Section("question", create_message("question"), exercise.question),
            Section("answers", create_message("answers"), (Paragraph((create_message("listed", answers=answers),)),)),
            *exercise.key,
        )
        return Document(create_message("key", title=self.title), blocks, (create_message("variant", id=self.id),))

    def format_solution(self) -> str:
        return f"{self.tag}\n{self.exercise.solution}"

    def format_erroneous_sheet(self) -> str:
        """Return the sheet with the tag appended to line 1, so that its line numbers match those of the question."""
        return (self.exercise.erroneous_sheet or "").replace("\n", f"  {self.tag}\n", 1)


def join_pages(pages: Sequence[tuple[Block, ...]]) -> Document:
    """Return one document for printing, with a page break between variants."""
    return Document("", tuple(*(Space(), *page) for page in pages)[1:])
