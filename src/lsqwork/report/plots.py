"""Draws figures with matplotlib. Series differ in marker and dashes as well as colour, for greyscale printing."""

import warnings
from functools import cache
from io import BytesIO
from itertools import cycle
from math import isqrt
from threading import Lock
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import ConstrainedLayoutEngine

from lsqwork.document import Figure, Plot, PlotSeries
from lsqwork.options import Options
from lsqwork.report import fonts
from lsqwork.report.column_space import draw_column_space
from lsqwork.report.plot_labels import SERIF, LabelFormatter

BLUE, ORANGE = "#1558a8", "#c8501e"
ELEVATION = 18  # degrees
_COLOURS = [BLUE, ORANGE, "#1d7f4e", "#7a3fa0", "#9a7b00", "#008b99", "#555555"]
_DASHES = ["-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (9, 2))]
_STYLE = {
    "font.family": SERIF,
    "font.size": 10,
    "mathtext.fontset": "cm",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 10.5,
    "legend.edgecolor": "none",
    "legend.fontsize": 9.5,
    "svg.hashsalt": "lsqwork",
}
_REPRODUCIBLE_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
}
_DRAWING_LOCK = Lock()  # matplotlib's settings are global


def draw_figure(figure: Figure, suffix: str, options: Options) -> tuple[bytes, float]:
    """Return the content of the figure as a file of type `suffix`, and its width in inches."""
    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if "backend" not in name}
    with _DRAWING_LOCK, matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():  # type: ignore
        warnings.filterwarnings("ignore", "Glyph")
        _register_japanese_font()
        canvas, format_label = _create_canvas(figure), LabelFormatter(options)
        axes = iter(canvas.axes)
        for panel in figure.panels:
            if isinstance(panel, Plot):
                _draw_plot(next(axes), panel, format_label, is_only_panel=len(canvas.axes) == 1)
            else:
                draw_column_space([next(axes) for _ in panel.columns], panel, format_label)
        canvas.savefig(file := BytesIO(), format=suffix, dpi=160, metadata=_REPRODUCIBLE_METADATA[suffix])
    return file.getvalue(), canvas.get_figwidth()


def _create_canvas(figure: Figure) -> Canvas:
    """Create a grid two axes wide. A column space takes one axes per column, and the first of three spans both rows."""
    projections: list[str | None] = []
    for panel in figure.panels:
        projections += ["3d" if panel.z else None] if isinstance(panel, Plot) else [None] * len(panel.columns)
    column_count, row_count = min(len(projections), 2), (len(projections) + 1) // 2
    size = {1: (5.0, 3.7 if projections[0] else 3.1), 3: (6.3, 3.9)}.get(len(projections), (6.3, 2.8 * row_count))
    if len(projections) == 1 and not isinstance(figure.panels[0], Plot):
        size = (4.4, 2.2)  # the projection onto a line is wide and low
    canvas = Canvas(size, layout=ConstrainedLayoutEngine(wspace=0.18 if "3d" in projections else 0.04))
    positions: Any = [(1, 3), 2, 4] if len(projections) == 3 else range(1, len(projections) + 1)
    for projection, position in zip(projections, positions):
        canvas.add_subplot(row_count, column_count, position, projection=projection)
    return canvas


@cache
def _register_japanese_font() -> None:
    fontManager.addfont(fonts.get_japanese_font_path())


def _draw_plot(axes: Any, plot: Plot, format_label: LabelFormatter, is_only_panel: bool) -> None:
    line_styles = zip(cycle(_COLOURS), cycle(_DASHES))
    all_series = [series for series in plot.series if len(series.points)]
    handles = [
        _draw_series(axes, series, next(line_styles) if series.kind in ("line", "trace") else None, bool(plot.z))
        for series in all_series
    ]
    for name, label in zip("xyz", (plot.x, plot.y, plot.z)):
        if label is not None:
            getattr(axes, f"set_{name}label")("")  # a 3D plot shows the label only after this call
            getattr(axes, f"{name}axis").label.set(**format_label(label))
    if plot.z:
        axes.view_init(ELEVATION, _choose_azimuth(all_series))
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.95)
    if plot.log_x:
        axes.set_xscale("log")
    elif not plot.z and all(
        point[0] % 1 == 0 for s in all_series if s.kind in ("points", "trace") for point in s.points
    ):
        axes.xaxis.get_major_locator().set_params(integer=True)  # degrees and row numbers
    if plot.y_range and plot.y_range[0] < plot.y_range[1]:
        axes.set_ylim(plot.y_range)
    if legend_entries := [
        (handle, format_label(series.label)) for handle, series in zip(handles, all_series) if handle and series.label
    ]:
        outside = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": -(-len(legend_entries) // 12)}
        position = outside if is_only_panel and len(legend_entries) > 3 else {"loc": "upper left" if plot.z else "best"}
        legend = axes.legend([handle for handle, _ in legend_entries], ["?"] * len(legend_entries), **position)
        for text, (_, properties) in zip(legend.get_texts(), legend_entries):
            text.set(**properties)


def _choose_azimuth(all_series: list[PlotSeries]) -> int:
    """Choose an oblique view: edge-on a surface is a line, and face-on it hides the residuals."""
    points = np.vstack([series.points for series in all_series if series.kind == "surface"] or [np.eye(3).tolist()])
    normal = np.linalg.svd((points - points.mean(0)) / (np.ptp(points, axis=0) + 1e-300), full_matrices=False)[2][-1]

    def compute_view_error(azimuth: int) -> float:
        around, up = np.radians([azimuth, ELEVATION])
        return abs(abs(normal @ [np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)]) - 0.45)

    return min((-62, -28, 118, 152), key=compute_view_error)  # these keep the z axis on the right


def _draw_series(axes: Any, series: PlotSeries, line_style: tuple[str, Any] | None, is_3d: bool) -> Any:
    """Draw a series, and return its legend handle."""
    points = np.array(series.points, dtype=float)
    match series.kind:
        case "points":
            size = 4.5 if len(points) <= 60 else 2.5 if len(points) <= 500 else 1.5
            return axes.plot(*points.T, "o", color="#222222", markersize=size, markeredgewidth=0, zorder=3)[0]
        case "line" if line_style:
            return axes.plot(*points.T, color=line_style[0], linestyle=line_style[1], linewidth=1.4)[0]
        case "trace" if line_style:
            return axes.plot(*points.T, "o", color=line_style[0], linestyle=line_style[1], markersize=4.5)[0]
        case "circles":
            size = 4.5 if len(points) <= 60 else 2.5
            return axes.plot(*points.T, "o", color=ORANGE, markersize=size, markerfacecolor="none", zorder=2.5)[0]
        case "bars":
            return axes.errorbar(*points.T, fmt="none", ecolor="#222222", elinewidth=0.8, capsize=2.5, zorder=2.5)
        case "guide":
            return axes.plot(*points.T, color="#888888", linewidth=0.7, zorder=1)[0]
        case "reference":
            return axes.plot(*points.T, color="#b5b5b5", linewidth=3, zorder=1)[0]
        case "spot":
            return axes.plot(*points.T, "D", color=ORANGE, markersize=5.5, zorder=4)[0]
        case "segments":
            separated = np.insert(points, range(2, len(points), 2), np.nan, axis=0)
            return axes.plot(*separated.T, color=ORANGE, linewidth=0.9 if len(points) < 200 else 0.3, zorder=1.5)[0]
        case "band":
            return axes.fill_between(*points.T, color=BLUE, alpha=0.18, linewidth=0)
    grid = points.T.reshape(3, isqrt(len(points)), -1)
    if is_3d:
        axes.plot_surface(*grid, color=BLUE, alpha=0.2, edgecolor=BLUE, linewidth=0.2, shade=False)
    elif (z_range := np.ptp(grid[2])) > 0:  # quadratic levels give evenly spaced contours on a paraboloid
        levels = np.unique(grid[2].min() + z_range * np.linspace(0.06, 0.95, 11) ** 2)
        axes.contour(*grid, levels=levels, colors=BLUE, linewidths=0.7, linestyles="solid")
    return None
