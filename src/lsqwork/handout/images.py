"""Converts the images that a handout names."""

import re
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode as Node
lazy from PIL import Image as PillowImage

from lsqwork import limits
from lsqwork.document import Block, Image, InlineSequence, Paragraph
from lsqwork.errors import InputError, LimitError
from lsqwork.handout.inlines import InlineConverter, is_remote
from lsqwork.i18n import Message
from lsqwork.markup.paths import PathResolver

_SUFFIXES = {"PNG": "png", "JPEG": "jpg", "MPO": "jpg"}


def convert_image(inlines: InlineConverter, paths: PathResolver, node: Node, attributes: str) -> Block:
    """Return the figure for an image and its `{#label width=50%}`. A remote image is a link."""
    parts = inlines.convert_spans(node.children)
    caption = InlineSequence(tuple(parts)) if parts else ""
    label = match[1] if (match := re.search(r"#([\w.:-]+)", attributes)) else ""
    if is_remote(node):
        text = Message("handout.image-link", caption=caption, link=inlines.convert_image_link(node))
        return Image(b"", "", text, label) if caption or label else Paragraph((text,))
    spelling = unquote(str(node.attrs["src"]))
    percentage = re.search(r'width="?([1-9][0-9]?|100)%', attributes)
    content, suffix = read_image(paths.resolve_file(spelling).absolute, spelling)
    return Image(content, suffix, caption, label, int(percentage[1]) / 100 if percentage else None)


def read_image(path: Path, name: str) -> tuple[bytes, str]:
    """Return the content of an image and the suffix for its type. Types that LaTeX lacks are converted to PNG."""
    try:
        if not path.is_file():
            raise InputError("handout.no-image", path=name)
        if path.stat().st_size > limits.IMAGE_BYTES:
            raise LimitError("handout.large-image", path=name, limit=limits.IMAGE_BYTES)
        content = path.read_bytes()
        if path.suffix.lower() == ".svg" and re.search(rb"<svg\b", content):
            return content, "svg"
        image = PillowImage.open(BytesIO(content), formats=["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"])
        image.load()
    except (OSError, SyntaxError, PillowImage.DecompressionBombError) as error:
        raise InputError("handout.bad-image", path=name) from error
    if image.format in _SUFFIXES:
        return content, _SUFFIXES[image.format]
    image.convert("RGBA").save(file := BytesIO(), "PNG")
    return file.getvalue(), "png"
