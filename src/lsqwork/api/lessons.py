"""The list of lessons."""

from typing import Any

from lsqwork.api.result import Result
from lsqwork.document import Document, InlineSequence, Table
from lsqwork.i18n import Message
from lsqwork.lessons import LESSONS
from lsqwork.options import Options


class LessonList(Result):
    """The name and title of each built-in lesson."""

    def build_document(self, options: Options) -> Document:
        rows = tuple((InlineSequence((name,), "code"), Message(f"lessons/{name}.title")) for name in LESSONS)
        header = (Message("lessons/list.name"), Message("lessons/list.subject"))
        return Document(Message("lessons/list.title"), (Table(header, rows),))

    def build_json(self, options: Options) -> dict[str, Any]:
        return {"lessons": [{"id": name, "title": Message(f"lessons/{name}.title")} for name in LESSONS]}
