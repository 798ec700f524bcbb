"""Passes a Document through its layout, and then through Typst or pandoc if the format is binary."""

lazy import json

from lsqwork.document import Document, Inline
from lsqwork.errors import InputError
from lsqwork.options import Options
from lsqwork.report.formats import BINARY_FORMATS, FORMATS, SUFFIXES
from lsqwork.report.messages import format_plain_text
from lsqwork.report.output import Output
from lsqwork.terms import Term
lazy from lsqwork.report import fonts
lazy from lsqwork.report.docx import convert_to_docx
lazy from lsqwork.report.jinja import Layout
lazy from lsqwork.report.pdf import compile_typst
lazy from lsqwork.report.renderer import Renderer


def render_document(document: Document, format: str, options: Options, stem: str | None = None) -> Output:
    """Render `document` in `format`, a key of FORMATS.

    Figures that the format cannot embed become files whose names start with `stem`; without a stem, only their
    captions appear. Raises InputError for an unknown format or id, or a faulty user template.
    """
    if format not in FORMATS:
        raise InputError("report.error.choice", name="format", value=format, known=[*SUFFIXES.values()])
    if format in BINARY_FORMATS:
        options, stem = options.with_changes(fragment=False), "picture"
    renderer = Renderer.for_document(document, FORMATS[format], options, stem)
    source = renderer.render_page()
    if format in BINARY_FORMATS:
        content = compile_typst(source, renderer.figure_files) if format == "pdf" else convert_to_docx(source)
        return Output(content, {}, options.templates)
    return Output(source.encode(), renderer.figure_files, options.templates)


def render_json(value: object, options: Options) -> Output:
    """Render `value` as one line of JSON, or a list as one line per item. Messages and terms become plain text."""

    def encode_inline(part: object) -> str:
        if not isinstance(part, Inline):
            raise TypeError(part)
        return format_plain_text(part, options, "plain" if isinstance(part, Term) else "unicode")

    objects = value if isinstance(value, list) else [value]
    lines = [json.dumps(item, default=encode_inline, ensure_ascii=False, allow_nan=False) + "\n" for item in objects]
    return Output("".join(lines).encode(errors="backslashreplace"), {}, options.templates)


def render_stylesheet(options: Options) -> str:
    """Return the CSS that HTML fragments need, with the entire math font embedded."""
    return Layout(FORMATS["html"], options).style({"Report Math": fonts.encode_math_font()})
