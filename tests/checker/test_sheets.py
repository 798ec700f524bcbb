"""Sheets and single lines in many styles, each with the verdict that it must get."""

import pytest

from lsqwork.checker import check_sheet
from support.sheets import SHEET_DIRECTORY, SHEETS, load_problem
from support.tiers import sample_cases

LINES = [row.split(" ", 2) for row in (SHEET_DIRECTORY / "lines.txt").read_text("utf-8").strip().split("\n")[3:]]
DATA = {
    "L": ("x,y;1,3;2,4;4,8;5,9;8,13", "y ~ x"),
    "S": ("t,b;0,6;1,0;2,0", "b ~ t"),
    "W": ("x,y,w;1,2,4;2,3,1;3,7,2;5,8,1", "y ~ x", "weights=w"),
    "P": ("x1,x2,y;1,2,4;2,1,5;3,4,10;4,3,9;5,6,15", "y ~ x1 + x2"),
    "H": ("height,weight;155,48;160,53;165,57;170,64;175,68", "weight ~ height"),
    "J": ("気温,売上;20,31;22,38;25,44;28,55;30,57", "売上 ~ 気温"),
    "O": ("x,y;1,2;2,5;3,5;4,9", "y ~ x - 1"),
    "R": ("x,y;1,2;2,4;3,5;4,9", "y ~ x", "ridge=2"),
    "Q": ("x,y;-2,7;-1,2;0,1;1,3;2,10", "y ~ x + x^2"),
}
SHARD_COUNT = 4
ALLOWED = {"+": "rg.", "f": "fr", "g": "gr", "?": "rgu."}


@pytest.mark.parametrize(
    "sheet", sample_cases(SHEETS, 4), ids=[f"{sheet.name}-{sheet.first_wrong_line}" for sheet in SHEETS]
)
def test_a_sheet_is_read_in_full_and_only_its_mistake_is_wrong(sheet):
    lines = check_sheet(sheet.text, sheet.problem, kind=sheet.kind).lines
    problems = [(line.number, line.status) for line in lines if line.status in ("wrong", "undecided")]
    assert problems == ([(sheet.first_wrong_line, "wrong")] if sheet.first_wrong_line else [])


@pytest.mark.parametrize("data", ["-", *DATA])
@pytest.mark.parametrize("shard", sample_cases(range(SHARD_COUNT), SHARD_COUNT))
def test_lines(data, shard):
    misjudged = {}
    for _, expected, text in [row for row in LINES if row[0] == data][shard::SHARD_COUNT]:
        sheet = check_sheet(text.replace(" // ", "\n"), load_problem(*DATA[data]) if data in DATA else None)
        actual = "".join(line.status[:1] or "." for line in sheet.lines)
        if len(actual) != len(expected) or not all(b in ALLOWED.get(a, a) for a, b in zip(expected, actual)):
            misjudged[text] = actual
    assert not misjudged
