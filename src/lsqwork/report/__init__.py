"""Renders a Document as text, Markdown, LaTeX, Typst, HTML, PDF or Word, using the layouts in `templates/`."""

from lsqwork.report.atomic_write import write_files
from lsqwork.report.formats import BINARY_FORMATS, infer_format, select_text_format
from lsqwork.report.messages import format_plain_text
from lsqwork.report.output import Output
from lsqwork.report.pipeline import render_document, render_json

__all__ = [
    "BINARY_FORMATS",
    "Output",
    "format_plain_text",
    "infer_format",
    "render_document",
    "render_json",
    "select_text_format",
    "write_files",
]
