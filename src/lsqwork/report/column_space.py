"""Draws the projection of b onto the column space, with the right angle at p."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lsqwork.document import ColumnSpace, Inline
from lsqwork.i18n import Message
from lsqwork.report.plot_labels import LabelFormatter

type Vectors = NDArray[np.float64]

BLACK, BLUE, ORANGE = "#222222", "#1558a8", "#c8501e"
TOLERANCE = 1e-9
MAX_LENGTH = 1.8  # of a drawn column, relative to b
# Each view projects the coordinates (along p, across p, along e) to 2D.
VIEWS = {
    "report.from-above": np.array([[1.0, -0.4, 0], [0, -0.6, 0.9]]),
    "report.edge-on": np.array([[1.0, 0, 0], [0, 0, 1]]),
}


def draw_column_space(views: Sequence[Any], space: ColumnSpace, format_label: LabelFormatter) -> None:
    exact = rotate_to_plane(np.array([*space.columns, space.b], dtype=float))
    displayed = _exaggerate_small_parts(exact)
    *columns, b = displayed
    p = b * [1, 1, 0]
    low, high = np.minimum(displayed.min(0), 0) - 0.22, np.maximum(displayed.max(0), 0) + 0.22
    if not displayed[:, 1].any():  # the column space is a line
        low[1] = high[1] = 0
    plane = np.array([[low[0], low[1], 0], [high[0], low[1], 0], [high[0], high[1], 0], [low[0], high[1], 0]])
    *column_names, b_name, p_name, e_name = space.names

    is_line = len(columns) == 1  # then everything lies in one plane, and the edge-on view shows it all
    for axes, (title, view) in zip(views, list(VIEWS.items())[is_line:]):
        from_above = view[1, 1] != 0
        axes.fill(*view @ plane.T, facecolor="#dfeaf6", edgecolor="#8fb0d6", linewidth=0.7 if from_above else 4)
        arrows = [(0 * b, a, name, "#555555", 1.0) for a, name in zip(columns, column_names) if from_above]
        if is_line:  # the tip of a is on the line, so its label goes above
            arrows = [(0 * b, columns[0], column_names[0], "#555555", 0.99)]
        arrows += [(0 * b, b, b_name, BLACK, 0.6), (0 * b, p, p_name, BLUE, 0.85), (p, b, e_name, ORANGE, 0.5)]
        for start, end, name, colour, label_position in arrows:
            _draw_arrow(
                axes,
                view @ start,
                view @ end,
                format_label(name),
                colour,
                label_position,
                is_label_below=colour in (BLUE, ORANGE),
            )
        if b[2]:
            side = min(0.11, b[2] / 2.5)
            corner = p + side * np.array([[-1, 0, 0], [-1, 0, 1], [0, 0, 1]])
            axes.plot(*view @ corner.T, color=BLACK, linewidth=0.7)
        lowest = min((view @ corner for corner in plane), key=lambda point: (round(point[1], 6), -point[0]))
        offset = {"xytext": (0, -20 + 15 * from_above), "textcoords": "offset points", "va": "top"}
        axes.annotate("", lowest, ha="right", color=BLUE, **offset).set(**format_label(Message("report.column-space")))
        is_to_scale = np.allclose(displayed, exact)
        heading: Inline = Message(title) if is_to_scale else Message("report.not-to-scale", view=Message(title))
        if is_line:
            heading = "" if is_to_scale else Message("worked.figure.not-to-scale")
        axes.set_title("").set(**format_label(heading))
        axes.update_datalim([view @ b + [0, 0.15], lowest - [0, 0.2]])
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()


def rotate_to_plane(vectors: Vectors) -> Vectors:
    """Rotate and scale the columns and b, so that the column space is z = 0, p is along x, e is along z and ‖b‖ = 1."""
    vectors = vectors / (np.abs(vectors).max() or 1)
    columns, b = vectors[:-1], vectors[-1]
    directions = columns / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    p = directions.T @ np.linalg.lstsq(directions.T, b, rcond=TOLERANCE)[0]
    size = float(np.linalg.norm(b)) or 1.0
    basis: list[Vectors] = []
    for vector in (p / size, *directions):
        remainder = vector - sum((vector @ unit) * unit for unit in basis)
        if np.linalg.norm(remainder) > TOLERANCE and len(basis) < 2:
            basis.append(remainder / np.linalg.norm(remainder))
    rotated = np.zeros((len(vectors), 3))
    for index, unit in enumerate(basis):
        rotated[:, index] = vectors @ unit / size
    rotated[-1, 1:] = 0, np.linalg.norm(b - p) / size
    return np.where(np.abs(rotated) > TOLERANCE * np.linalg.norm(rotated, axis=1, keepdims=True), rotated, 0)


def _exaggerate_small_parts(vectors: Vectors) -> Vectors:
    """Enlarge angles and lengths that are too small to see, keeping e perpendicular to the plane."""
    displayed = vectors.copy()
    columns, b = displayed[:-1], displayed[-1]
    # Clipping keeps each column longer or shorter than p, as it really is.
    lengths = np.linalg.norm(columns, axis=1, keepdims=True).clip(min(0.3, 0.6 * abs(b[0])) or 0.3, MAX_LENGTH)
    angles = np.abs(np.arctan2(columns[:, 1], np.abs(columns[:, 0])))
    if 0 < angles.max() < 0.3:
        columns[:, 1] *= 1.6 / np.tan(angles.max())
    columns *= lengths / np.maximum(np.linalg.norm(columns, axis=1, keepdims=True), 1e-300)
    if 0 < b[2] < 0.25:
        b[2] = 0.45
    return displayed


def _draw_arrow(
    axes: Any,
    start: Vectors,
    end: Vectors,
    label: dict[str, Any],
    colour: str,
    label_position: float,
    is_label_below: bool,
) -> None:
    """Draw an arrow, labelled beyond its tip if `label_position` is 1, else at that fraction of its length."""
    length = np.linalg.norm(end - start)
    if length < TOLERANCE:
        return
    head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.3}
    axes.annotate("", end, start, arrowprops=head)
    x, y = (end - start) / length
    direction = (x, y) if label_position == 1 else (y, -x) if is_label_below else (-y, x)
    placement = {
        "xytext": (10 * direction[0], 10 * direction[1]),
        "textcoords": "offset points",
        "ha": "center",
        "va": "center",
    }
    axes.annotate("", start + label_position * (end - start), color=colour, fontsize=12, **placement).set(**label)
