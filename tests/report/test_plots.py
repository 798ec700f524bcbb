import numpy as np
import pytest

from lsqwork import report
from lsqwork.document import ColumnSpace, Document, Figure, Paragraph, Plot, PlotSeries, Ref
from lsqwork.notation import parse
from lsqwork.options import Options
from lsqwork.report.column_space import _exaggerate_small_parts, rotate_to_plane

NAMES = tuple(map(parse, ["a_1", "a_2", "b", "p", "e"]))
GRID = [(x, y, x * x + y * y) for x in range(-3, 4) for y in range(-3, 4)]
LINE = [(1, 2), (2, 3)]
SERIES = (
    *(PlotSeries(kind, LINE, kind) for kind in ("points", "line", "segments", "guide", "spot", "circles", "trace")),
)
SMALL_FIGURE = Figure("A line.", (Plot("身長", parse("y"), SERIES[:2]),), id="line", sampled_row_counts=(2, 9000))


def test_rotation_preserves_lengths_and_angles():
    vectors = np.array([[1.0, 1, 1], [0, 1, 2], [6, 0, 0]])
    rotated = rotate_to_plane(vectors) * 6
    assert rotated @ rotated.T == pytest.approx(vectors @ vectors.T)
    assert rotated[:, 2] == pytest.approx([0, 0, 6**0.5])  # only b leaves the plane, by the length of e
    assert rotated[2, :2] == pytest.approx([30**0.5, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "panels",
    [
        (Plot("x", "y", (*SERIES, PlotSeries("band", [(1, 1, 3), (2, 2, 4)])), log_x=True, y_range=(0, 5)),),
        (Plot("x", "y", (PlotSeries("surface", GRID),)), Plot("x", "y", (PlotSeries("surface", GRID),), z="z")),
        (ColumnSpace(((1, 0, 0), (2, 0, 0)), (0, 0, 0), NAMES), ColumnSpace(((1, 1, 0),), (0, 0, 1), NAMES[1:])),
    ],
)
def test_every_series_kind_and_degenerate_figure_is_drawn(panels):
    output = report.render_document(Document("", (Figure("Caption.", panels),)), "typst", Options(), "my 100% week")
    assert output.figure_files["my-100--week-figure-1.svg"].count(b"<path") > 5
    assert b'"my-100--week-figure-1.svg"' in output.content


def test_caption_is_numbered_and_reports_sampling(render_blocks):
    text = " ".join(render_blocks(Paragraph((Ref("line"),)), SMALL_FIGURE).split())
    assert text.startswith("Figure 1 ")
    assert text.endswith("Figure 1. A line. 2 of the 9000 rows are drawn.")


@pytest.mark.parametrize("format", ["pdf", "html", "latex", "markdown", "docx"])
def test_output_is_reproducible(format):
    first, second = (report.render_document(Document("図", (SMALL_FIGURE,)), format, Options(), "a") for _ in range(2))
    assert first == second
    assert bool(first.figure_files) == (format in ("latex", "markdown"))


@pytest.mark.parametrize("length", [0.01, 0.5, 1.7, 100])
def test_a_column_is_drawn_longer_than_p_exactly_if_it_is(length):
    a, b = _exaggerate_small_parts(np.array([[length, 0, 0], [0.96, 0, 0.28]]))
    assert (a[0] > b[0]) == (length > 0.96)
