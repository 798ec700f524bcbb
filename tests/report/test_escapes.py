"""Titles and column names that contain markup remain literal text in every format."""

import html
import json
import re
import subprocess
from html.parser import HTMLParser

import pypandoc
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lsqwork import report
from lsqwork.document import Chain, Code, Document, Figure, ItemList, Paragraph, Plot, PlotSeries, Row, Section, Table
from lsqwork.options import Options
from lsqwork.terms import ONE, make_label

FRAGMENTS = [
    *'\\{}$&#%_^~[]()<>*`|@"=+-/:;.!,1a 身長',
    *(r"\input{x}", r"\end{document}", "#panic()", "<script>", "</math>", "&amp;", "$$", "//", "/*", "--", "1. "),
    *("![a](b)", "<<x>>", "<% if %>", "@ab@", "^^5c", "```", "cost_%&tax", "#1", "www.a.b"),
]
markup_texts = (
    st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=5).map("".join).filter(lambda t: t == t.strip())
)
seeded_settings = settings(derandomize=True, deadline=None, database=None, max_examples=25)
TEXT_OCCURRENCES, MATH_OCCURRENCES = 7, 2  # in the blocks of `build_blocks`


def build_blocks(text):
    name = make_label(text)
    return (
        Paragraph((text,)),
        Section("", text, (ItemList((text,)), Table((text, name), ((text, ONE),), caption=text))),
        Chain((Row(name, "=", ONE),)),
    )


def remove_whitespace(text):
    return re.sub(r"\s", "", text).replace("“", '"').replace("”", '"')


class ParsedPage(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.replace("\xa0", " "))


@seeded_settings
@given(markup_texts)
def test_text_and_json(render_blocks, text):
    assert (
        remove_whitespace(render_blocks(*build_blocks(text), title=text)).count(remove_whitespace(text))
        >= TEXT_OCCURRENCES + MATH_OCCURRENCES
    )
    assert json.loads(report.render_json({"name": text}, Options()).content) == {"name": text}


@seeded_settings
@given(markup_texts)
def test_html(render_blocks, text):
    page, reference_page = (
        ParsedPage(render_blocks(*build_blocks(t), title=t, format="html", fragment=True)) for t in (text, "x")
    )
    assert page.tags - {"wbr"} <= reference_page.tags
    assert page.texts.count(text) == TEXT_OCCURRENCES + MATH_OCCURRENCES


@seeded_settings
@given(markup_texts)
@example("1. a")
@example("$")
def test_markdown(render_blocks, text):
    def parse_page(text):
        source = render_blocks(*build_blocks(text), title=text, format="github")
        return ParsedPage(MarkdownIt().enable("table").render(source))

    assert parse_page(text).tags == parse_page("x").tags
    assert parse_page(text).texts.count(text) == TEXT_OCCURRENCES + parse_page("x").texts.count(text)


@settings(seeded_settings, max_examples=15)
@given(markup_texts)
def test_pdf(render_blocks, text):
    printed = render_blocks(*build_blocks(text), title=text, format="pdf")
    assert remove_whitespace(printed).count(remove_whitespace(text)) >= TEXT_OCCURRENCES + MATH_OCCURRENCES


@pytest.mark.slow
def test_word(tmp_path):
    texts = [f"A{fragment}Z" for fragment in FRAGMENTS] + [f"{fragment}Z" for fragment in FRAGMENTS]
    blocks = [block for text in texts for block in build_blocks(text)]
    (tmp_path / "a.docx").write_bytes(report.render_document(Document("", tuple(blocks)), "docx", Options()).content)
    command = [pypandoc.get_pandoc_path(), tmp_path / "a.docx", "--to=html", "--mathml", "--wrap=none"]
    page = ParsedPage(subprocess.check_output(command, encoding="utf-8"))
    assert [text for text in texts if page.texts.count(text.strip()) < TEXT_OCCURRENCES - 1] == []


@pytest.mark.slow
@pytest.mark.parametrize("japanese", [False, True])
def test_latex(render_blocks, compile_tex, tmp_path, japanese):
    texts = [
        f"{fragment}Z{fragment}" for fragment in FRAGMENTS if fragment.strip() and (japanese or fragment.isascii())
    ]
    blocks = [block for text in texts for block in (*build_blocks(text), Code(text))]
    (tmp_path / "a.tex").write_text(render_blocks(*blocks, title=r"\bye{%", format="latex"), "utf-8")
    printed = remove_whitespace(compile_tex(tmp_path / "a.tex"))
    assert [
        text for text in texts if printed.count(remove_whitespace(text)) < TEXT_OCCURRENCES + MATH_OCCURRENCES
    ] == []


def test_figure_labels_are_literal_text():
    text = r"$\bad{$ 身長 <b>"
    plot = Plot(text, make_label(text), (PlotSeries("points", [(0, 1), (1, 2)], "_" + text),))
    svg = report.render_document(Document("", (Figure(text, (plot,)),)), "typst", Options(), "a").figure_files[
        "a-figure-1.svg"
    ]
    assert html.unescape(svg.decode()).count(text) == 3  # matplotlib notes each label in a comment


def test_control_characters_are_removed(render_blocks):
    text = render_blocks(*build_blocks("a\x1b[2J\x07\ue001b"), Code("\x1b[2J"))
    assert not {"\x1b", "\x07", "\ue001"} & set(text)
