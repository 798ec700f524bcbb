"""Encodes figures and users' images in a file type that the output format supports."""

import pickle
from contextvars import ContextVar
from io import BytesIO
from typing import NamedTuple

lazy from PIL.Image import open as open_image

from lsqwork.document import Figure, Image
from lsqwork.options import Options
from lsqwork.report.formats import Format
lazy from lsqwork.report.pdf import compile_typst
lazy from lsqwork.report.plots import draw_figure

TEXT_WIDTH_INCHES = 6.3


class EncodedImage(NamedTuple):
    content: bytes
    suffix: str
    width_fraction: float  # of the text width


# If set, the figures that earlier builds drew, by their pickled arguments.
FIGURE_CACHE: ContextVar[dict[bytes, EncodedImage] | None] = ContextVar("FIGURE_CACHE", default=None)


def encode_image(figure: Figure | Image, format: Format, options: Options) -> EncodedImage:
    """Draw a figure, or convert an image if `format` does not support its file type."""
    if (cache := FIGURE_CACHE.get()) is None or isinstance(figure, Image):
        return _encode_uncached(figure, format, options)
    if (key := pickle.dumps((figure, format.figure_suffix, options))) not in cache:
        cache[key] = _encode_uncached(figure, format, options)
    return cache[key]


def _encode_uncached(figure: Figure | Image, format: Format, options: Options) -> EncodedImage:
    suffix = format.figure_suffix
    if isinstance(figure, Figure):
        content, width_inches = draw_figure(figure, suffix, options)
        return EncodedImage(content, suffix, min(1, width_inches / TEXT_WIDTH_INCHES))
    if figure.suffix != "svg":
        width_fraction = figure.width_fraction or min(1, open_image(BytesIO(figure.content)).width / 900)
        return EncodedImage(figure.content, figure.suffix, width_fraction)
    width_fraction = figure.width_fraction or 0.7
    if format.name not in ("latex", "docx"):
        return EncodedImage(figure.content, "svg", width_fraction)
    source = '#set page(width: auto, height: auto, margin: 0pt)\n#image("picture.svg", width: 12cm)'
    return EncodedImage(compile_typst(source, {"picture.svg": figure.content}, suffix), suffix, width_fraction)
