import pytest

import lsqwork
from lsqwork.grading.course_sites import convert_html_to_sheet
from lsqwork.grading.submissions import find_sheets, read_sheet


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<p dir="ltr">a = 1</p><p><b>b</b>&nbsp;= 2<br>c &lt; 3<br/>d = 4</p>', "a = 1\nb = 2\nc < 3\nd = 4"),
        ("<head><title>x = 1</title><style>p {}</style></head><pre>a = 1\nb = 2</pre>", "a = 1\nb = 2"),
        ("<table><tr><td>1</td><td>2</td></tr><tr><td>3</td><td>4</td></tr></table>", "1 2\n3 4"),
    ],
)
def test_html_is_converted_to_lines(html, expected):
    assert convert_html_to_sheet(html) == expected


def test_online_text_is_checked_with_its_subscripts_and_superscripts(tmp_path):
    html = "<p>S<sub>xx</sub> = 1<sup>2</sup> + (-1)<sup>1+1</sup> = 2</p><p>Σx<sub>i</sub><sup>2</sup> = 15</p>"
    (path := tmp_path / "onlinetext.html").write_text(f"<!DOCTYPE html><html><body>{html}</body></html>", "utf-8")
    result = lsqwork.check(read_sheet(path, tmp_path), {"x": [1, 2, 3], "y": [2, 3, 7]}, "y ~ x")
    assert [line.status for line in result.lines] == ["right", "wrong"]


def test_a_blackboard_receipt_is_skipped_unless_it_is_the_only_file_of_its_attempt(tmp_path):
    attempt = "attempt_2027-01-05-10-11-12"
    receipt, sheet, typed = f"HW_ann_{attempt}.txt", f"HW_ann_{attempt}_work.txt", f"HW_bob_{attempt}.txt"
    for name in (receipt, sheet, typed):
        (tmp_path / name).touch()
    assert [path.name for path in find_sheets(tmp_path, [])] == [sheet, typed]
