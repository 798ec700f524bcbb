"""Typesets every lesson and the example lecture in both languages, with Typst, TeX and a browser."""

from functools import cache
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader

import lsqwork
from lsqwork.lessons import LESSONS

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("lang", ["en", "ja"])]

EXAMPLES = Path(__file__).parents[2] / "examples"
RIGHT_MARGIN = (210 - 25) / 25.4 * 72  # points
derive_lesson = cache(lsqwork.derive)

FIND_OVERFLOWING = """[document.documentElement, ...document.querySelectorAll('p, .chain, .result, .display')]
    .filter(part => part.scrollWidth > part.clientWidth + 1).map(part => part.textContent)"""


@cache
def build_lecture(lang):
    return lsqwork.build_handout(EXAMPLES / f"lecture.{lang}.md")


def assert_within_the_margin(pdf):
    def visit(text, outer, inner, *_):
        assert not text.strip() or inner[4] * outer[0] + outer[4] < RIGHT_MARGIN + 1, text

    for page in PdfReader(BytesIO(pdf)).pages:
        assert page.extract_text(visitor_text=visit).strip()


def assert_opens_offline(browser, path):
    page, requests = browser.new_page(viewport={"width": 1000, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    fonts = page.evaluate("Promise.all([...document.fonts].map(font => font.load().then(() => font.family)))")
    assert len(fonts) == (2 if page.locator("html[lang=ja]").count() else 1)
    assert page.locator("math").count() > 10
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate(FIND_OVERFLOWING) == []
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    page.close()


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_as_pdf(lesson, lang):
    assert_within_the_margin(derive_lesson(lesson).output("pdf", lang=lang).content)


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_in_a_browser(browser, tmp_path, lesson, lang):
    assert_opens_offline(browser, derive_lesson(lesson).save(tmp_path / "a.html", lang=lang))


def test_lessons_in_tex(compile_tex, tmp_path, lang):
    """In one run, since LuaLaTeX takes longer to start than to set a lesson."""
    pages = [derive_lesson(lesson).render("latex", lang=lang).split(r"\begin{document}") for lesson in LESSONS]
    assert len({preamble for preamble, _ in pages}) == 1
    bodies = "".join(body.replace(r"\end{document}", r"\clearpage") for _, body in pages)
    (tmp_path / "all.tex").write_text(rf"{pages[0][0]}\begin{{document}}{bodies}\end{{document}}", "utf-8")
    assert ("正規方程式" if lang == "ja" else "normal equations") in compile_tex(tmp_path / "all.tex")


@pytest.mark.parametrize("name", ["a.pdf", "a.tex", "a.html"])
def test_the_lecture(request, tmp_path, name, lang):
    path = build_lecture(lang).save(tmp_path / name)
    if name == "a.pdf":
        assert_within_the_margin(path.read_bytes())
    elif name == "a.tex":
        assert ("リッジ" if lang == "ja" else "Ridge") in request.getfixturevalue("compile_tex")(path)
    else:
        assert_opens_offline(request.getfixturevalue("browser"), path)


@pytest.mark.parametrize("options", [{"slides": True}, {"detail": "full"}])
def test_a_tall_matrix_stays_on_its_page_in_tex(compile_tex, tmp_path, options, lang):
    rows = range(12 if "slides" in options else 60)
    solved = lsqwork.solve([[1, k] for k in rows], [k * k % 7 for k in rows])
    assert compile_tex(solved.save(tmp_path / "a.tex", **options, lang=lang))
