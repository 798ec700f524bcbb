import pytest

from lsqwork import report
from lsqwork.api.checks import build_problem
from lsqwork.checker import check_sheet
from lsqwork.errors import InputError
from lsqwork.exercises.manifest import Entry
from lsqwork.exercises.roster import Student
from lsqwork.grading.answers import find_copied_variant, grade_answers
from lsqwork.grading.documents import build_feedback, build_summary
from lsqwork.grading.grade import Grade
from lsqwork.grading.gradebook import Gradebook
from lsqwork.grading.rubric import Rubric
from lsqwork.options import Options

PROBLEM = build_problem(b"x,y\n5,20\n6,23\n7,17\n8,17\n9,13\n", "y ~ x", {})[0]
LINE = Entry(id="01", kind="line", data="01.csv", answers={"a": 32, "b": -2, "RSS": 16})
STATISTICS = {"SE(a)": 5.2154, "SE(b)": 0.7303, "lower": -4.3241, "upper": 0.3241, "ESS": 40, "F": 7.5}
INFERENCE = Entry(id="01", kind="inference", data="01.csv", answers=LINE.answers | STATISTICS)
SYMBOLIC = {"id": "01", "let": "B: matrix n x n; x, c: vector n"}
GRADIENT = Entry(**SYMBOLIC, given="f = 3 x^T B x + 2 c^T x\nk_1 = 3\nk_2 = 2", answers={"k_1": 3, "k_2": 2})
MISTAKE = Entry(**SYMBOLIC, given="f = 3 x^T B x + 2 c^T x", answers={"line": 5}, line=5)
MODEL = "# y_hat = a + b x\n"
ANSWERS = f"{MODEL}b = -2\na = 32\nRSS = 16\n"
SLIP = f"{MODEL}Sxx = 10\nSxy = -30\nb = Sxy/Sxx = -3\na = 18 + 3*7 = 39\n"
GRADIENT_LINE = "grad_x f = 3 (B + B^T) x + 2 c\n"


def grade_text(text, entry=LINE, **fields):
    problem = PROBLEM if entry.data else None
    sheet = check_sheet(text, problem, entry.let or "", given=entry.given or "", requested=entry.requested)
    return Grade("sheet.txt", entry, sheet, answers=grade_answers(sheet, entry), **fields)


@pytest.mark.parametrize(
    ("entry", "text", "verdict", "statuses", "points"),
    [
        (LINE, ANSWERS, "right", "right right right", 3),
        (LINE, "y = 32 - 2x\nsum(e_i^2) = 16", "right", "right right right", 3),
        (LINE, "xbar = 7\nybar = 18\nran out of time", "incomplete", "missing missing missing", 0),
        (LINE, "# no time", "incomplete", "missing missing missing", 0),
        (LINE, f"{MODEL}b = -2\na = 32", "incomplete", "right right missing", 2),
        (LINE, f"{MODEL}b = -2\na = 32\n4 + 9 + 1 + 1 + 1 = 16", "undecided", "right right undecided", 2),
        (LINE, f"{MODEL}b = -2\na = 32\nRSS = (16", "undecided", "right right undecided", 2),
        (LINE, f"{MODEL}b = -2\na = 32\ntotal = 4 + 9 + 1 + 1 + 1 = 16", "undecided", "right right undecided", 2),
        (LINE, f"{MODEL}b = -2\na = 32\nRSS =", "incomplete", "right right missing", 2),
        (LINE, f"{MODEL}b = -2\na = ?\nRSS = ...", "incomplete", "missing right missing", 1),
        (LINE, "Syy = 56\nSxx = 4 + 1 + 1 + 4 = 10\nybar - 2 = 16", "incomplete", "missing missing missing", 0),
        (LINE, SLIP, "wrong", "follows follows missing", 1),
        (LINE, f"{MODEL}b = -2\na = 31\nRSS = 16", "wrong", "wrong right right", 2),
        (LINE, f"{ANSWERS}Syy = 57", "wrong", "right right right", 2.7),
        (GRADIENT, GRADIENT_LINE, "right", "right right right", 3),
        (GRADIENT, "grad_x (3 x^T B x + 2 c^T x) = 3 B x + 3 B^T x + 2 c", "right", "right right right", 3),
        (GRADIENT, "grad_x (x^T B x) = (B + B^T) x", "incomplete", "missing missing missing", 0),
        (GRADIENT, "grad_x f = 3 (B + B^T x + 2 c", "undecided", "undecided undecided undecided", 0),
        (GRADIENT, "grad_x f =", "incomplete", "missing missing missing", 0),
        (GRADIENT, "k_1 = 3\nk_2 = 2", "incomplete", "right right missing", 2),
        (GRADIENT, f"{GRADIENT_LINE}k_2 = -2", "wrong", "right wrong right", 2),
        (GRADIENT, "grad_x f = 6 B x + 2 c", "wrong", "wrong wrong wrong", 0),
        (MISTAKE, f"Line 5 is wrong.\n{GRADIENT_LINE}", "right", "right right", 2),
        (MISTAKE, f"Line 4 is wrong.\n{GRADIENT_LINE}", "wrong", "wrong right", 1),
        (MISTAKE, "# line 5\nf = 3 x^T B x - 2 c^T x\ngrad_x f = 3 (B + B^T) x - 2 c", "wrong", "right wrong", 1),
    ],
)
def test_verdict_answers_and_points(entry, text, verdict, statuses, points):
    grade = grade_text(text, entry)
    assert (grade.verdict, [a.status for a in grade.answers], grade.points) == (verdict, statuses.split(), points)
    page = report.render_document(build_feedback(grade, Options()), "text", Options()).content.decode()
    assert ("Every line is right" in page) == (verdict == "right")
    assert grade.is_final == (verdict != "undecided")


@pytest.mark.parametrize(
    "text",
    [
        "SE(a) = 5.215\nSE(b) = 0.730\nCI = [-4.324, 0.324]\nSSR = 40\nF = 7.5",
        "s_a = 5.215\ns_b = 0.7303\n95% CI: -2 ± 3.182 * 0.7303 = (-4.324, 0.324)\nESS = 40\nF = 40/5.333 = 7.5",
        "SE(a) = 5.215\nSE(b) = 0.730\nCI = -2 ± 2.324\nSSR = 40\nF = 7.5",
        "SE(a) = 5.215\nSE(b) = 0.730\nCI = [-4.324, 0.324]\n回帰平方和 = 40\nF = 7.5",
        "SE(a) = 5.215\nSE(b) = 0.730\n95%信頼区間は [-4.324, 0.324]\nS_R = 40\nF = 7.5",
    ],
)
def test_inference_answers_are_found(text):
    grade = grade_text(ANSWERS + text, INFERENCE)
    assert (grade.verdict, grade.points) == ("right", 9), [(a.name, a.status) for a in grade.answers]


@pytest.mark.parametrize("name", ["WRSS", "WSSE", "RSS_w", "SSE_w"])
def test_the_weighted_rss_is_found_under_its_usual_names(name):
    problem = build_problem(b"x,w,y\n1,2,23\n2,1,25\n4,1,17\n6,4,14\n", "y ~ x", {"weights": "w"})[0]
    for value, expected in ((12, "right"), (11, "wrong")):
        sheet = check_sheet(f"{name} = {value}", problem, requested=LINE.requested)
        assert grade_answers(sheet, LINE)[-1].status == expected


def test_an_answer_in_a_form_that_is_not_recognised_needs_review():
    grade = grade_text(f"{ANSWERS}-4.324 < b < 0.324", INFERENCE)
    assert (grade.list_answers("undecided"), grade.is_final) == (["lower", "upper"], False)


def test_an_incomplete_sheet_with_an_unreadable_attempt_needs_review():
    grade = grade_text(f"{MODEL}b = -2\na = (18 + 14")
    assert (grade.verdict, grade.is_final) == ("incomplete", False)
    note = report.format_plain_text(grade.review_reason, Options())
    assert "no value was found for: a, RSS" in note and "Line 3" in note


@pytest.mark.parametrize("rest", ["", "ESS = 90\nF = 13.8"])
def test_an_unfinished_or_inexact_copy_of_another_variant_is_recognised(rest):
    other = Entry(id="02", data="02.csv", answers=STATISTICS | {"a": 39, "b": -3, "RSS": 26, "ESS": 90, "F": 10.38})
    copy = grade_text(f"{SLIP}RSS = 26\n{rest}", INFERENCE)
    assert find_copied_variant(copy.sheet, INFERENCE, [INFERENCE, other]) == "02"


def test_a_slip_that_shares_a_few_answers_with_another_variant_is_no_copy():
    other = Entry(id="02", data="02.csv", answers={"a": 39, "b": -3, "ESS": 90})
    slip = grade_text(f"{SLIP}RSS = 30\nSE(b) = 1\nESS = 90\nF = 9", INFERENCE)
    assert find_copied_variant(slip.sheet, INFERENCE, [INFERENCE, other]) is None


def test_the_answers_of_another_variant_are_recognised_and_earn_nothing():
    other = Entry(id="02", data="02.csv", answers={"a": 39, "b": -3, "RSS": 26})
    copy = grade_text(f"{SLIP}RSS = 26", other_variant="02")
    assert find_copied_variant(copy.sheet, LINE, [LINE, other]) == "02"
    assert (copy.points, copy.is_final) == (0, False)
    assert build_feedback(copy, Options()).blocks[0].parts[0].values == {"other": "02", "own": "01"}
    assert find_copied_variant(grade_text(SLIP).sheet, LINE, [LINE, other]) is None


def test_the_summary_names_identified_students_and_counts_no_mistakes_of_copies():
    grades = (grade_text(ANSWERS, student=Student("s1", "Ann Lee")), grade_text(SLIP, other_variant="02"))
    sections = {section.id: section.blocks[0] for section in build_summary(Gradebook(grades)).blocks[1:]}
    assert [row[0] for row in sections["sheets"].rows] == ["Ann Lee", "sheet.txt"]
    assert "mistakes" not in sections


def test_a_rubric_sets_the_points(tmp_path):
    (path := tmp_path / "rubric.toml").write_text("follows = 0.75\n[weights]\nb = 4\nRSS = 0.5\n", "utf-8-sig")
    grade = grade_text(SLIP, rubric=Rubric.read(path, ["a", "b", "RSS"]))
    assert (grade.points, grade.max_points) == (3.75, 5.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("follows = 2", "follows"),
        ("b = 2", "unknown field"),
        ("[weights", "not a valid rubric"),
        ("weights.b = nan", "not a valid rubric"),
        ("weights.slope = 2", "no answer “slope”"),
        ("weights.b = 0", "above 0"),
    ],
)
def test_an_invalid_rubric_is_rejected(tmp_path, text, message):
    (path := tmp_path / "rubric.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Rubric.read(path, ["b"])
