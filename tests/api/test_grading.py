import csv
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import lsqwork
from lsqwork import limits
from lsqwork.api.process_pool import ProcessPool
from lsqwork.cli import main
from lsqwork.grading.submissions import extract_variant, find_sheets
from support.tiers import sample_cases

EXERCISE_SET = Path(__file__).parents[1] / "exercises/format-1"
RIDGE, GRADIENT = ((EXERCISE_SET / f"solutions/{id}.txt").read_text() for id in ("01", "02"))
CALCULATION = RIDGE.partition("\n")[2]
GRADIENT_LINE = "grad_x f = 2 A^T A x - 2 A^T b - 8 (B + B^T) x + 6 c\n"
SHEETS = {
    "山田.txt": ("＃　ｖａｒｉａｎｔ　０１\n# 正規方程式を解いて、係数を求める。\n" + CALCULATION)
    .replace("\n", "\r\n")
    .encode("cp932"),
    "=1+1.sheet": RIDGE.encode("utf-8-sig"),
    "group/notepad": RIDGE.encode("utf-16"),
    "n" * 250: RIDGE.encode(),
    "slip.txt": b"# variant 1\n# <script>alert(1)</script>\nX^T X = [[4, 8], [8, 31]]\n",
    "short.txt": b"# variant 1\nn = 4\n",
    "bare.txt": f"# variant 2\nLine 5 is wrong.\n{GRADIENT_LINE}".encode(),
    "行.txt": f"# variant 2\n５行目が誤り。\n{GRADIENT_LINE}".encode(),
    "blames.txt": f"# variant 2\nLine 6 does not follow from line 5.\n{GRADIENT_LINE}".encode(),
    "no-rss.txt": b"# variant 1\n# y_hat = w_0 + w_1 x\nw_0 = 2, w_1 = 3\n",
    "symmetric.txt": b"# variant 2\ngrad_x (x^T B x) = 2 B x\n",
    "copied.txt": b"# variant 2\nf = ||A x - b||^2 - 7 x^T B x + 6 c^T x\n",
    "halfway.txt": "\n".join(GRADIENT.split("\n")[:5]).encode(),
    "nameless.txt": CALCULATION.encode(),
    "other.txt": b"# variant 9\nn = 4\n",
    "photo.txt": bytes(range(256)),
    "scan.pdf": b"%PDF-1.4",
    "huge.txt": b"1" * (limits.SHEET_BYTES + 1),
    "empty.txt": b"",
    ".DS_Store": b"\0",
}


def read_gradebook(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def graded_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("class") / "答案 1"
    (directory / "group").mkdir(parents=True)
    for name, content in SHEETS.items():
        (directory / name).write_bytes(content)
    (directory / "link.txt").symlink_to(EXERCISE_SET / "solutions/01.txt")
    result = CliRunner().invoke(
        main, ["mark", str(directory), "--exercises", str(EXERCISE_SET), "-o", str(directory / "m.csv")]
    )
    assert result.exit_code == 0, result.output
    return directory


def test_sheets_are_read_as_students_save_them(graded_directory):
    table = read_gradebook(graded_directory / "m.csv")
    for name in ("山田.txt", "'=1+1.sheet", "group/notepad", "n" * 250, "bare.txt", "行.txt"):
        assert (table[name]["verdict"], table[name]["note"]) == ("right", ""), name
    assert len(table) == len(SHEETS)  # with the link, and without the hidden file
    assert (graded_directory / "m.csv").read_bytes().startswith(b"\xef\xbb\xbffile,verdict,first_wrong_line,")


def test_a_wrong_sheet_has_its_line_and_its_mistake(graded_directory):
    table = read_gradebook(graded_directory / "m.csv")
    assert [table[name]["first_wrong_line"] for name in ("slip.txt", "symmetric.txt", "copied.txt")] == list("322")
    assert table["symmetric.txt"]["mistake"] == "assumed_symmetric"


def test_a_sheet_that_needs_review_is_listed_and_affects_only_its_row(graded_directory):
    table, summary = (
        read_gradebook(graded_directory / "m.csv"),
        (graded_directory / "m-summary.html").read_text("utf-8"),
    )
    review_section = summary.partition("Please look")[2].partition("</section>")[0]
    for name in ("nameless.txt", "other.txt", "photo.txt", "scan.pdf", "huge.txt", "empty.txt", "link.txt"):
        assert table[name]["verdict"] == "undecided" and table[name]["note"] and name in review_section
    for name in ("short.txt", "halfway.txt", "no-rss.txt"):
        assert table[name]["verdict"] == "incomplete" and name in review_section
        assert "no value was found" in table[name]["note"]
    assert table["blames.txt"]["verdict"] == "undecided" and "blames.txt" in review_section
    assert "山田" not in review_section and "symmetric" in summary.partition("commonest")[2].partition("</section>")[0]


def test_each_sheet_gets_a_page_in_which_its_text_stays_text(graded_directory):
    assert len([*(graded_directory / "m-feedback").rglob("*.html")]) == len(SHEETS)
    page = (graded_directory / "m-feedback/slip.txt.html").read_text("utf-8")
    assert "alert(1)" in page and "<script>" not in page


def test_the_output_of_an_earlier_run_is_skipped(graded_directory):
    assert len(find_sheets(graded_directory, [])) == len(SHEETS)


def test_a_shared_data_file_and_the_html_fallback_for_pdf_pages(tmp_path):
    (data := tmp_path / "data.csv").write_text("x,y\n1,3\n2,4\n3,9\n4,8\n5,11\n")
    (tmp_path / "a.txt").write_text("b = Sxx/Sxy = 10/20 = 0.5\n# y = a + bx\n")
    (tmp_path / "b.txt").write_text("# y = a + bx \U000e1234\nb = 2\na = 1\n", "utf-8")
    marks = lsqwork.mark_class(tmp_path, data, "y ~ x", pages="pdf", lang="ja")
    assert [(mark.verdict, mark.mistakes) for mark in marks.marks] == [("wrong", ["slope_inverted"]), ("right", [])]
    with pytest.raises(lsqwork.InputError, match="is an input"):
        marks.save(data)
    marks.save(tmp_path / "m.csv")
    assert sorted(os.listdir(tmp_path / "m-feedback")) == ["a.txt.pdf", "b.txt.html"]
    assert "多かった誤り" in marks.render()


@pytest.mark.parametrize(
    "text", ["# variant 07", "#Variant: 7", "＃問題番号 ０７", "x = 1  # my variant no. 7", "% variant 7", "Variant 7"]
)
def test_variant_comments_are_parsed(text):
    number, sheet = extract_variant(f"# invariant 3\n{text}\n")
    assert number == 7 and sheet.count("\n") == 2
    assert sheet.split("\n")[1][0] in "#＃x"


def test_a_sheet_with_two_variant_numbers_is_rejected():
    with pytest.raises(lsqwork.InputError, match="more than one"):
        extract_variant("# variant 1\n# variant 2")


def test_the_constants_of_a_gradient_exercise_are_checked(tmp_path):
    [entry] = lsqwork.make_exercises("gradient", tmp_path, n=1, format="text")
    solution, k = (tmp_path / entry.solution).read_text("utf-8"), entry.answers["k_2"]
    (tmp_path / entry.solution).write_text(f"{solution}k2 = {k}\nk_2 = {-k}\n", "utf-8")
    [mark] = lsqwork.mark_class(tmp_path / "solutions", exercises=tmp_path, pages=None).marks
    assert [line.status for line in mark.sheet.lines if line.status][-2:] == ["right", "wrong"]


@pytest.mark.parametrize(
    ("kind", "lang"),
    sample_cases(
        [
            ("projection", "en"),
            ("inference", "ja"),
            ("weighted", "en"),
            ("find-the-mistake", "en"),
            ("find-the-mistake", "ja"),
        ],
        5,
        unpack=True,
    ),
)
def test_a_model_answer_needs_no_review(tmp_path, kind, lang):
    lsqwork.make_exercises(kind, tmp_path, n=1, format="text", lang=lang)
    [mark] = lsqwork.mark_class(tmp_path / "solutions", exercises=tmp_path, pages=None).marks
    assert (mark.verdict, mark.review_reason, mark.points) == ("right", None, mark.max_points)


def test_saving_never_overwrites_the_manifest(tmp_path):
    shutil.copytree(EXERCISE_SET, exercise_set := tmp_path / "set")
    with pytest.raises(lsqwork.InputError, match="is an input"):
        lsqwork.mark_class(exercise_set / "solutions", exercises=exercise_set, pages=None).save(
            exercise_set / "exercises.json"
        )


def test_a_worker_has_imported_the_checker_before_the_timeout_of_its_first_sheet_starts(tmp_path, monkeypatch):
    loaded, call = set(), ProcessPool.call

    def record_modules(pool, *arguments):
        loaded.update(call(pool, lambda: list(sys.modules)))
        return call(pool, *arguments)

    monkeypatch.setattr(ProcessPool, "call", record_modules)
    (tmp_path / "a.txt").write_text("2 * 3 = 6\n")
    assert lsqwork.mark_class(tmp_path).marks[0].verdict == "right"
    assert {"lsqwork.checker.driver", "lsqwork.report.renderer"} <= loaded
