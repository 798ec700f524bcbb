from io import BytesIO

import pytest
from pypdf import PdfReader

from lsqwork import report
from lsqwork.document import Chain, Document, InlineSequence, Paragraph, Row, Section, Sheet, SheetLine, Table
from lsqwork.errors import InputError, Span
from lsqwork.i18n import Message
from lsqwork.notation import parse
from lsqwork.options import Options

CHAIN = Chain((Row(parse("a"), "=", parse("b^2"), "why"),))
SHEET = Sheet((SheetLine(7, "b = 3", "wrong", parse("b = 3"), "The slope is 2."),))


def write_template(directory, name, text):
    (directory / name).parent.mkdir(parents=True)
    (directory / name).write_text(text, "utf-8")
    return directory


def test_template_overrides_only_its_own_macros(render_blocks, tmp_path):
    directory = write_template(
        tmp_path, "layout/text.txt", "<% macro paragraph(text, width, leads_in) %>** << text >> **<% endmacro %>"
    )
    text = render_blocks(Paragraph(("Words.",)), CHAIN, templates=directory)
    assert text.startswith("** Words. **\n\n  a = b²")


def test_wording_is_overridden_with_its_formulas(render_blocks, tmp_path):
    directory = write_template(tmp_path, "wording/en/report.toml", r"figure = 'Plate {number}: $A^T A$ for \$5'")
    phrase = Message("report.figure", number=2, A=parse("X"))
    assert render_blocks(Paragraph((phrase,)), templates=directory) == "Plate 2: Xᵀ X for $5\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("layout/text.txt", "\n<% macro paragraph( %>", r"text\.txt:2: This template"),
        ("layout/text.txt", "<% macro paragraph(t, w, l) %><< t.__class__.__mro__ >><% endmacro %>", "unsafe"),
        ("wording/en/report.toml", "figure = ", r"report\.toml: This template"),
        ("wording/en/report.toml", "figure = '{nombre}'", "Its placeholders are: number"),
    ],
)
def test_faulty_template_raises_input_error(render_blocks, tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        render_blocks(Paragraph((Message("report.figure", number=2),)), templates=write_template(tmp_path, name, text))


def test_each_section_starts_a_slide():
    document = Document("Title", tuple(Section(name, name, (CHAIN,)) for name in ("One", "Two")))
    pages = PdfReader(BytesIO(report.render_document(document, "pdf", Options(slides=True)).content)).pages
    assert [page.extract_text().split()[0] for page in pages] == ["Title", "One", "Two"]
    assert pages[0].mediabox.width / pages[0].mediabox.height == pytest.approx(16 / 9, rel=0.01)


def test_long_chain_spans_pages():
    rows = tuple(Row(None, "=", parse(f"x + {k}"), f"step{k}") for k in range(90))
    pages = PdfReader(BytesIO(report.render_document(Document("", (Chain(rows),)), "pdf", Options()).content)).pages
    assert "step0" in pages[0].extract_text()
    assert "step89" in pages[-1].extract_text()
    assert len(pages) > 1


def test_missing_glyph_is_an_error(render_blocks):
    with pytest.raises(InputError, match="No font"):
        render_blocks(Paragraph(("\U00013000\U0003134a",)), format="pdf")


def test_markdown_and_github_math_delimiters(render_blocks):
    blocks = Paragraph((InlineSequence(("傾き", parse("b"), "は")),)), CHAIN
    assert render_blocks(*blocks, format="markdown").startswith("傾き $b$ は\n\n$$\n\\begin{aligned}\na &= b^{2}")
    assert render_blocks(*blocks, format="github").startswith("傾き $`b`$ は\n\n```math\n")


def test_no_spaces_around_japanese_placeholder_value(render_blocks):
    lines = [Paragraph((InlineSequence(("列 ", name, " の平均")),)) for name in ("身 長", "height")]
    assert render_blocks(*lines) == "列身 長の平均\n\n列 height の平均\n"


def test_japanese_content_selects_lualatex(render_blocks):
    assert "pdflatex" in render_blocks(Paragraph(("Σxᵢ² ≥ 0",)), format="latex")
    assert "luatexja" in render_blocks(Paragraph(("身長",)), format="latex")


@pytest.mark.slow
def test_fragment_compiles_inside_another_document(render_blocks, compile_tex, tmp_path):
    fragment = render_blocks(CHAIN, SHEET, Table(("x",), (("1",),)), format="latex", fragment=True)
    (tmp_path / "part.tex").write_text(fragment, "utf-8")
    packages = fragment.partition("\n")[0].removeprefix("% Needs ").rstrip(".")
    body = r"\begin{document}Mine.\input{part}\input{part}\end{document}"
    (tmp_path / "main.tex").write_text(r"\documentclass{article}" + packages + body)
    assert compile_tex(tmp_path / "main.tex").count("why") == 2


@pytest.mark.slow
def test_long_table_repeats_its_header_in_latex(render_blocks, compile_tex, tmp_path):
    table = Table(("Heading", "y"), tuple((f"row{k}", parse(str(k**3))) for k in range(60)), caption="Cubes")
    (tmp_path / "a.tex").write_text(render_blocks(table, format="latex"), "utf-8")
    printed = compile_tex(tmp_path / "a.tex")
    assert (printed.count("Heading"), printed.count("Cubes"), printed.count("row59")) == (2, 1, 1)


def test_decimal_points_are_aligned(render_blocks):
    table = Table(("e",), tuple((parse(text),) for text in ("8.5", "-14.25", "3")))
    assert render_blocks(table).splitlines()[2:] == ["    8.5", "  −14.25", "    3"]


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_caret_stays_aligned_in_a_cropped_line(render_blocks, format):
    source = "a + " * 30 + "? + b"
    line = SheetLine(1, source, "undecided", caret=Span(source, 120, 121).format_caret())
    *_, text, carets = render_blocks(Sheet((line,)), format=format, fragment=True).partition("^")[0].splitlines()
    assert text.rpartition("<code>")[2].index("?") == len(carets) < 60


def test_sheet_has_colour_only_on_a_terminal(render_blocks):
    assert render_blocks(SHEET).split() == ["7", "wrong", "b", "=", "3", "The", "slope", "is", "2."]
    assert "\x1b[31mwrong\x1b[0m" in render_blocks(SHEET, format="terminal")
