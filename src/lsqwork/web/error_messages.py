"""Errors as the page shows them: beside the field that they concern, and without command-line flags."""

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

from lsqwork import report
from lsqwork.errors import EXCERPT_LENGTH, LsqworkError, Span
from lsqwork.i18n import Message, has_wording
from lsqwork.options import Options
from lsqwork.web.form import PENALTIES

_FIELD_BY_OPTION = {"sheet": "worksheet", **dict.fromkeys(PENALTIES, "strength")}
_FLAG = re.compile(r"(?<![\w“「-])--([a-z][a-z-]+)")  # not inside quotation marks, which enclose the user's text


def serialize_error(error: LsqworkError, fields: Mapping[str, str], options: Options) -> dict[str, Any]:
    """Return the message, the name of the field that it concerns (or None), and the text around any caret."""
    result: dict[str, Any] = {"message": _format_message(error, options), "field": _find_field(error, fields)}
    return result | {"excerpt": _split_excerpt(error.span)} if error.span else result


def _format_message(error: LsqworkError, options: Options) -> str:
    """Use the page's own wording if there is one. In any other message, field labels replace the flags."""

    def format_label(flag: re.Match[str]) -> str:
        keys = (f"web.field.{flag[1].replace('-', '_')}", f"web.choice.{flag[1]}")
        label = next((Message(key) for key in keys if has_wording(key)), flag[1])
        return report.format_plain_text(Message("web.label", label=label), options)

    unlocated_error = copy(error)
    unlocated_error.file = unlocated_error.line = unlocated_error.span = None
    if has_wording(key := f"web.error.{error.detail.key}"):
        unlocated_error.detail = Message(key, **error.detail.values)
    message = _FLAG.sub(format_label, unlocated_error.message(options.lang, options.templates))
    if error.line:
        return report.format_plain_text(Message("web.on-line", line=error.line, message=message), options)
    return message


def _find_field(error: LsqworkError, fields: Mapping[str, str]) -> str | None:
    if error.option:
        return _FIELD_BY_OPTION.get(error.option, error.option)
    if error.span:
        text = error.span.text.strip()
        matches = [name for name, value in fields.items() if text in value and name not in ("sheet", "data")]
        return min(matches, key=lambda name: len(fields[name]), default=None)
    return "data" if error.file or error.line else None


def _split_excerpt(span: Span) -> tuple[str, str, str]:
    """Return the text before, in and after `span`."""
    before, highlighted, after = span.text[: span.start], span.text[span.start : span.end], span.text[span.end :]
    return (
        before[-EXCERPT_LENGTH:],
        highlighted[:EXCERPT_LENGTH],
        after[:EXCERPT_LENGTH] if len(highlighted) <= EXCERPT_LENGTH else "…",
    )
