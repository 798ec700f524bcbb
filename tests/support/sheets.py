"""The corpus of sheets in tests/checker/sheets."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from lsqwork.api.checks import build_problem

SHEET_DIRECTORY = Path(__file__).parents[1] / "checker" / "sheets"


@cache
def load_problem(rows, model, options=""):
    settings = dict(option.split("=") for option in options.split())
    return build_problem(rows.replace(";", "\n").encode(), model, settings)[0]


class Sheet(NamedTuple):
    text: str
    name: str
    first_wrong_line: int | None
    rows: str = ""
    model: str = ""
    options: str = ""

    @property
    def kind(self):
        return self.name.partition(".")[2] or "sheet"

    @property
    def problem(self):
        return load_problem(self.rows, self.model, self.options) if self.rows else None


def read_sheets(file_name):
    for block in (SHEET_DIRECTORY / file_name).read_text("utf-8").split("\n== ")[1:]:
        header, text = block.split("\n", 1)
        name, wrong_line, *data = header.split(" | ")
        yield Sheet(text, name, None if wrong_line == "-" else int(wrong_line), *data)


SHEETS = [*read_sheets("numeric.txt"), *read_sheets("symbolic.txt")]
