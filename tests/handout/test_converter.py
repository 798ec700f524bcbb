import random

import pytest
from msgspec.structs import replace
from PIL import Image as PillowImage

from lsqwork import report
from lsqwork.document import Code, Group, Image, Paragraph, Tex, walk_document
from lsqwork.errors import InputError, LimitError, LsqworkError
from lsqwork.handout import Converter
from lsqwork.handout.front_matter import parse_source
from lsqwork.options import Options


class EchoRunner:
    """A command runner whose report is the list of its arguments."""

    def run_report(self, arguments):
        return Group((Paragraph(("|".join(arguments),)),))

    def check_lines(self, arguments, lines):
        return []


def convert_text(text, name="week3.md"):
    return Converter(parse_source(text, str(name)), EchoRunner()).convert_document()


def render_text(text, format="text"):
    source = parse_source(text, "week3.md")
    return report.render_document(convert_text(text), format, replace(source.options, templates=None)).content.decode()


def find_formulas(text):
    return [" ".join(part.source.split()) for part in walk_document(convert_text(text)) if isinstance(part, Tex)]


def test_front_matter_values_remain_strings():
    text = "---\ntitle: 'Week 3: lines'\nauthor: [A, B]\ndate: 2027-04-01\n"
    text += "lang: ja-JP\nblanks: yes\nformat:\n  html: default\n---\n"
    source = parse_source(text, "a.md")
    assert (source.title, source.byline) == ("Week 3: lines", ("A, B", "2027-04-01"))
    assert (source.options.lang, source.options.blanks) == ("ja", True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("これを**「残差」**という。", "これを<strong>「残差」</strong>という。"),
        (
            "**注意。**次に**和**「と」**積**を求める。",
            "<strong>注意。</strong>次に<strong>和</strong>「と」<strong>積</strong>",
        ),
        ("傾き**$b$**は", "</strong>は"),
        ("縦 * 横 * 高さ", "縦 * 横 * 高さ"),
    ],
)
def test_japanese_emphasis_needs_no_spaces(text, expected):
    assert expected in render_text(text, "light-html")


def test_single_top_heading_is_the_title_and_others_nest():
    document = convert_text("# Title\n\n## One {#first}\n\n### Inner\n\ntext\n\n## Two words\n")
    assert [section.id for section in document.blocks] == ["first", "two-words"]
    assert document.blocks[0].blocks[0].id == "inner"
    assert report.format_plain_text(document.title, parse_source("", "").options) == "Title"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$a_1 * b_2 * c$, $ d $, \(e\) and $`f`$", ["a_1 * b_2 * c", "d", "e", "f"]),
        (r"From $5 to $10, or \$a\$, or `$b$`", []),
        ("Then\n$$\na\n=\nb\n+ c\n- d\n$$\nholds", ["a = b + c - d"]),
        ("So $$a$$ holds.\n\n\\[ b \\]\n\n```math\nc\n```", ["a", "b", "c"]),
        ("- item\n  $$\n  a\n  $$", ["a"]),
        ("\\begin{align*}\na &= b \\\\\n &= c\n\\end{align*}", [r"\begin{aligned} a &= b \\ &= c \end{aligned}"]),
        (r"$$a \\ b$$", [r"\begin{gathered} a \\ b \end{gathered}"]),
        (r"$$\newcommand{\n}[1]{\|#1\|} \def\T{\top}$$" "\n\n" r"$\n{A^{\T}} \nabla$", [r"\|A^{\top}\| \nabla"]),
    ],
)
def test_math_delimiters(text, expected):
    assert find_formulas(text) == expected


def test_macro_expands_as_one_script():
    assert render_text(r"$$\newcommand{\T}{\mathsf{T}}$$" "\n\n" r"$A^\T x$", "html").count("<msup>") == 1


def test_labels_number_displays():
    text = render_text("By \\eqref{one} and @eq-two:\n\n$$a \\label{one}$$\n\n$$b$$\n\n$$c$$ {#eq-two}\n")
    assert text.split() == ["By", "(1)", "and", "(2):", "a", "(1)", "b", "c", "(2)"]


def test_comments_are_dropped_and_other_html_is_text():
    text = render_text("<!-- the answer is 4 -->\n\nA <!-- or 5 --> <script>b</script>", "html")
    assert "answer" not in text
    assert "or 5" not in text
    assert "<script>" not in text


def test_japanese_lines_join_without_a_space():
    assert render_text("最小二乗法は\n便利である。\n\nOne\ntwo") == "最小二乗法は便利である。\n\nOne two\n"


@pytest.mark.parametrize(
    "block",
    [
        '```{lsqwork}\nfit a.csv "y ~ x"\n```',
        "```lsqwork\nlsqwork fit a.csv \\\n  'y ~ x'\n```",
        "~~~ {lsqwork}\nfit\u3000a.csv “y ~ x”\n~~~",
    ],
)
def test_command_is_split_like_a_shell(block):
    assert render_text(block) == "fit|a.csv|y ~ x\n"


def test_link_without_target_is_plain_text():
    assert render_text("[words]()", "typst").endswith("\nwords\n")


def test_other_code_is_shown_and_not_run():
    assert convert_text("```python\nprint(1)\n```").blocks == (Code("print(1)\n", "python"),)


@pytest.mark.parametrize("format", ["pdf", "html", "latex", "docx"])
def test_image_paths_are_relative_to_the_source(tmp_path, format):
    PillowImage.new("RGB", (30, 20), "red").save(tmp_path / "私の 図.gif")
    (tmp_path / "b.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    document = convert_text("See @fig-a.\n![Mine](<私の 図.gif>){#fig-a}\n\n![](b.svg)", tmp_path / "a.md")
    assert [(part.suffix, part.id) for part in document.blocks if isinstance(part, Image)] == [
        ("png", "fig-a"),
        ("svg", ""),
    ]
    output = report.render_document(document, format, parse_source("", "").options, "a")
    assert list(output.figure_files) == (["a-figure-1.png", "a-figure-2.pdf"] if format == "latex" else [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\ntitle: a\nlang: fr\n---", "3: “fr” is not a valid value"),
        ("---\ntitle: a: b\n---", "2: The front matter"),
        ("---\ntitle: a\n---\n\nOne\ntwo $\\nosuch$", r"6: This formula cannot.*nosuch"),
        ("text\n\n$$\na", r"3: This “\$\$” has no closing"),
        ("text\n\n![a](missing.png)", "3: There is no image"),
        ("![a](data:image/png;base64,AA)", "1: The image .* is not a file"),
        ("a\nb \\eqref{none}", "2: No equation or figure"),
        ('\n```{lsqwork}\nfit "a\n```', "2: A quotation mark"),
    ],
)
def test_errors_have_the_line_number(text, message):
    with pytest.raises(InputError, match=f"^week3.md:{message}"):
        render_text(text)


@pytest.mark.parametrize(
    "text", [">" * 500 + " a", r"$\def\a{\a\a}\a$", "*a " * 300 + "b" + " a*" * 300, "a" * 2_000_001]
)
def test_limits(text):
    with pytest.raises(LimitError):
        convert_text(text)


FRAGMENTS = [
    *("$", "$$", "\n", "\n\n", " ", "# ", "- ", "> ", "1. ", "|a|b|\n|-|-|\n", "*", "`", "```", "{lsqwork}", "---\n"),
    *("title: ", "digits: ", "![", "[", "](", ")", "{", "}", "\\", r"\frac", r"\def\a", r"\a", r"\label{x}", "^", "_"),
    *(r"\eqref{x}", r"\begin{align}", r"\end{align}", "&", "<!--", "-->", "<b>", "x", "2", "式", "\t", "\0", "%"),
    *(
        "\n::: {#thm-a}\n",
        "\n:::\n",
        "\n\\begin{proof}",
        r"\end{proof}",
        r"\blank{",
        "@thm-a",
        r"\ref{x}",
        r"\\",
        "{r a}",
    ),
]


def test_random_text_converts_or_raises_lsqwork_error():
    rng, success_count = random.Random(9), 0
    for _ in range(400):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 14)))
        try:
            success_count += bool(render_text(text, rng.choice(["text", "latex", "typst", "markdown"])))
        except LsqworkError as error:
            assert str(error).startswith("week3.md"), text
    assert success_count > 200


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        (r"| $|x|$ | $P(A | B)$ |", ["|x|", "P(A | B)"]),
        (r"| $\|x\|^2$ | a \| b |", [r"\|x\|^2", "a | b"]),
        ("| cost ($) | price ($) |", ["cost ($)", "price ($)"]),
    ],
)
def test_table_preserves_bars_in_formulas(row, cells):
    source = f"{row}\n|---|--:|\n{row}\n"
    table, code = convert_text(f"{source}\n```\n{source}```").blocks
    for cells_in_row in (table.header, *table.rows):
        assert [report.format_plain_text(cell, Options()) for cell in cells_in_row] == cells
    assert code.text == source


def test_footnote_is_numbered_and_not_parsed_as_a_link():
    assert render_text("残差[^e]と[^b]\n\n[^e]: 誤差ではない。").split() == [
        "残差",
        "¹⁾",
        "と",
        "²⁾",
        "¹⁾",
        "誤差ではない。",
    ]


def test_image_attributes_and_paths_with_spaces(tmp_path):
    PillowImage.new("RGB", (8, 8)).save(tmp_path / "a shot (2).png")
    source = "![$x$](a shot (2).png){width=40% #fig-a}\n![B](<a shot (2).png>){#fig-b}"
    assert [(image.id, image.width_fraction) for image in convert_text(source, tmp_path / "a.md").blocks] == [
        ("fig-a", 0.4),
        ("fig-b", None),
    ]


def test_block_may_contain_several_commands_and_comments():
    source = "```{lsqwork}\n# first\nderive line\n  --only a\n\nlsqwork fit a.csv\n```"
    assert render_text(source).split() == ["derive|line|--only|a", "fit|a.csv"]


def test_eqnarray_and_multline():
    source = r"\begin{eqnarray*} a &=& b \\ &\le& \mbox{c d} \\ && + 1 \end{eqnarray*}"
    assert find_formulas(source) == [r"\begin{aligned} a &= b \\ &\le \mbox{c d} \\ & + 1 \end{aligned}"]
    assert find_formulas(r"\begin{multline} a \\ + b \end{multline}") == [r"\begin{gathered} a \\ + b \end{gathered}"]
