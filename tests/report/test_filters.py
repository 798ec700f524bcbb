import pytest

from lsqwork.document import Chain, InlineSequence, Paragraph, Ref, Row, Section, Table
from lsqwork.errors import InputError
from lsqwork.notation import parse
from lsqwork.terms import Add, Highlight, Relation, make_number

a, b, c, d, p, q = map(parse, "abcdpq")
CALCULATION = Chain(
    (Row(a, "=", b, id="1"), Row(None, "=", c, id="2"), Row(None, "≥", d, id="3"), Row(None, "=", p, id="4"))
)
EQUATIONS = Chain((Row(a, "=", b, id="5"), Row(c, "=", d, arrow="⇒", id="6"), Row(p, "=", q, arrow="⇔", id="7")))
BLOCKS = (
    Section("one", "One", (Paragraph(("First words.",)), CALCULATION)),
    Section("two", "Two", (EQUATIONS, Paragraph((InlineSequence(("By ", Ref("2"), ".")),)))),
)


def collapse_whitespace(text):
    return " ".join(text.split())


def test_only_keeps_entire_sections(render_blocks):
    text = render_blocks(*BLOCKS, only="one")
    assert "First words." in text
    assert "Two" not in text


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"skip": "1"}, "a = c ≥ d = p"),
        ({"skip": "2"}, "a = b ≥ d = p"),
        ({"skip": "3"}, "a = b = c d = p"),  # and not the false c = p
        ({"skip": "1,2,3"}, "d = p"),
        ({"only": "2"}, "b = c"),
        ({"only": ["1", "4"]}, "a = b d = p"),
    ],
)
def test_chain_remains_true_without_dropped_rows(render_blocks, selection, expected):
    assert collapse_whitespace(render_blocks(CALCULATION, **selection)) == expected


def test_chain_remains_true_after_a_skipped_section(render_blocks):
    first, *middle, last = CALCULATION.rows
    blocks = Chain((first,)), Section("middle", "Middle", (Chain(tuple(middle)),)), Chain((last,))
    assert collapse_whitespace(render_blocks(*blocks, skip="middle")) == "a = b d = p"


def test_arrow_is_removed_after_a_dropped_row(render_blocks):
    assert collapse_whitespace(render_blocks(EQUATIONS, skip="6")) == "a = b p = q"


def test_unknown_id_error_lists_valid_ids(render_blocks):
    with pytest.raises(InputError, match=r"“three”.*one, 1, 2, 3, 4, two"):
        render_blocks(*BLOCKS, only="three")


def test_referenced_row_is_numbered(render_blocks):
    assert "= c (1) ≥ d" in collapse_whitespace(render_blocks(*BLOCKS))
    assert "By (1)." in render_blocks(*BLOCKS)
    assert "(1)" not in render_blocks(BLOCKS[0])


def test_reference_to_a_dropped_row_shows_the_equation(render_blocks):
    assert "By a = c." in render_blocks(*BLOCKS, only="two")


def test_the_equations_of_a_system_share_a_number(render_blocks):
    system = Chain((Row(a, "=", b, id="s"), Row(c, "=", d, id="s")))
    assert collapse_whitespace(render_blocks(system, Paragraph((Ref("s"),)))) == "⎧ a = b (1) ⎩ c = d (1)"


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "typst", "html", "pdf"])
def test_fill_in_copy_contains_no_answer(render_blocks, format):
    given, changed, whole, result, cell = (make_number(n) for n in (71717, 82828, 93939, 64646, 53535))
    blocks = (
        Chain((Row(a, "=", given), Row(None, "=", Add((b, Highlight(changed))), "why"), Row(None, "=", whole))),
        Chain((Row(a, "=", result),), boxed=True),
        Chain((Row(a, "=", Relation(b, "≈", make_number(42424))),)),
        Chain((Row(a, "=", b), Row(c, "=", d, arrow="⇔", id="s"), Row(p, "=", make_number(31313), id="s"))),
        Table(("x", "y"), (("12121", cell),), given_column_count=1),
    )
    key, blank = (render_blocks(*blocks, format=format, blanks=selection) for selection in (False, True))
    for answer in ("82828", "93939", "64646", "53535", "42424", "31313"):
        assert answer in key
        assert answer not in blank
    assert all(kept in blank for kept in ("71717", "12121", "why"))


def test_restated_answer_is_blanked(render_blocks):
    given, slope, solved = parse("71717 a"), parse("82828 a"), parse("93939 b")
    blocks = (
        Chain((Row(c, "=", given), Row(None, "=", slope))),
        Chain((Row(slope, "=", make_number(0), id="1"), Row(a, "=", solved, arrow="⇔", id="2"))),
        Chain((Row(a, "=", solved), Row(None, "=", given))),
        Chain((Row(d, "=", given),)),
    )
    fill_in_copy = render_blocks(*blocks, blanks=True)
    assert "82828" not in fill_in_copy
    assert "93939" not in fill_in_copy
    assert fill_in_copy.count("71717") == 2
