"""The files that course sites generate in a download of submissions."""

import re
from collections.abc import Collection
from html.parser import HTMLParser
from pathlib import Path

BLACKBOARD_ATTEMPT = r"_attempt_\d{4}(?:-\d\d){5}"
HTML_SUFFIXES = (".html", ".htm")
_BLOCK_TAGS = {"p", "div", "pre", "li", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}
_HIDDEN_TAGS = {"title", "style", "script"}
_TAG_DELIMITERS = {"sup": ("^(", ")"), "sub": ("_{", "}"), "td": ("", " "), "th": ("", " "), "br": ("\n", "")}


def is_receipt(path: Path, siblings: Collection[Path]) -> bool:
    """Whether `path` is Blackboard's record of an attempt whose files are among `siblings`."""
    return bool(re.search(rf"{BLACKBOARD_ATTEMPT}\.txt$", path.name)) and any(
        sibling.name.startswith(f"{path.stem}_") for sibling in siblings
    )


def convert_html_to_sheet(html: str) -> str:
    """Return the lines that a student typed into a course site's rich-text editor."""
    parser = _SheetParser()
    parser.feed(html)
    parser.close()
    lines = "".join(parser.fragments).replace("\N{NO-BREAK SPACE}", " ").split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


class _SheetParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_hidden = tag in _HIDDEN_TAGS
        self.fragments.append(_get_delimiters(tag)[0])

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self.fragments.append(_get_delimiters(tag)[1])

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.fragments.append(data)


def _get_delimiters(tag: str) -> tuple[str, str]:
    """Return the sheet syntax for the start and end of an element."""
    return ("\n", "\n") if tag in _BLOCK_TAGS else _TAG_DELIMITERS.get(tag, ("", ""))
