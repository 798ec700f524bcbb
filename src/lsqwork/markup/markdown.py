"""Reads the structure of a Markdown document. markdown-it parses its blocks."""

import re
from copy import replace
from itertools import accumulate

from markdown_it.token import Token
from msgspec import Struct

from lsqwork.markup.checked_marks import parse_marks
from lsqwork.markup.collector import ItemCollector, format_inline_formula, join_words
from lsqwork.markup.environments import parse_div_attributes
from lsqwork.markup.items import ItemKind
from lsqwork.markup.markdown_math import (
    BOX_MARKER,
    DISPLAY,
    FORMULA,
    FRONT_MATTER,
    INCLUDE,
    find_body_group,
    find_child_path,
    is_inline,
    is_kramdown,
    remove_escapes,
)
from lsqwork.markup.markdown_plugins import get_markdown_parser
from lsqwork.markup.source_map import MappedText
lazy from lsqwork.markup.latex import read_latex

_CODE_OR_COMMENT = re.compile(
    r"\$`[^`]+`\$|(?P<code>``[^\n]{1,500}?``|`[^`\n]+`|<(?P<tag>script|style|pre|code)\b.*?(?:</(?P=tag)>|\Z))"
    r"|<!--+(?P<comment>.*?)(?:-{2,9}>|\Z)",
    re.DOTALL,
)
_SPAN = re.compile(
    rf"(?P<display>{DISPLAY})|(?P<formula>{FORMULA})|{BOX_MARKER}|{INCLUDE}|(?m:^)[ \t]*%+(?P<comment>[^\n]*)|\\.",
    re.DOTALL,
)
_DECORATION = (
    r"\[(?P<body>[^][]*)\]\([^()\s]*(?:\([^()\s]*\)[^()\s]*)?\)|\\(?:textbf|textit|emph)\{(?P<argument>[^{}]*)\}"
    r"|\*{2,3}|\b__|__\b|(?<![\w*])[*_](?=\w)|(?<=[\w.:])[*_](?![\w*])|</?[a-z][^<>]*>|\{[#.:-][^{}]*\}|\{%[^{}]*%\}"
    r"|\\label\{[^{}]*\}|\\(?=[^\w\s$])"
)


def read_markdown(source: MappedText, collector: ItemCollector) -> None:
    """Append the items of `source` to `collector`."""
    text = source.text
    front_matter = FRONT_MATTER.match(text)
    if len(collector.sources.files) == 1:
        collector.define_header_macros(source[: front_matter.end() if front_matter else 0])
    if front_matter:
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    line_starts = list(accumulate((len(line) + 1 for line in source.text.split("\n")), initial=0))
    reader = _MarkdownReader(collector, is_kramdown(text))
    tokens = get_markdown_parser(parses_inline=False).parse(text)
    for previous, token in zip([None, *tokens], tokens):
        if token.map:
            reader.read_block(token, previous, source[line_starts[token.map[0]] : line_starts[token.map[1]] - 1])


class _MarkdownReader(Struct):
    collector: ItemCollector
    is_kramdown: bool
    open_divs: list[str | None] = []  # the name of each, or None if it is not theorem-like

    def read_block(self, token: Token, previous: Token | None, lines: MappedText) -> None:
        first_line = lines.text.partition("\n")[0]
        markers = re.match(r"(?:\s*+(?:>|[-*+](?=\s)|\d+[.)](?=\s)))*", first_line)
        assert markers
        lines = lines[markers.end() if token.level else 0 :]
        lines = (
            lines.substitute(rf"(?<=\n)(?:[ \t]*>){{1,{markers[0].count('>')}}}", "") if ">" in markers[0] else lines
        )
        match token.type:
            case "inline" if previous and previous.type == "heading_open":
                self.read_heading(lines.strip(), int(previous.tag[1]))
            case "inline" if previous and previous.type == "paragraph_open":
                self.read_paragraph(lines)
            case "display" | "html_block" | "tr_open":
                self.read_paragraph(lines)
            case "code_block" if token.content.lstrip().startswith(("$$", r"\begin{", r"\[")):
                self.read_paragraph(lines)  # Jupyter displays it as mathematics
            case "fence":
                self.read_fence(token, lines)
            case "div_start":
                self.open_divs.append(self.start_box(token.info, lines.strip()))
            case "box_end" if token.content:
                self.read_paragraph(lines)
            case "box_end" if self.open_divs and (name := self.open_divs.pop()):
                self.collector.add_item(ItemKind.ENVIRONMENT_END, lines.strip(), "", name=name)

    def start_box(self, attributes: str, source: MappedText) -> str | None:
        name, _, title = parse_div_attributes(attributes)
        if name:
            self.collector.add_item(ItemKind.ENVIRONMENT_START, source, title, name=name)
        return name

    def read_heading(self, source: MappedText, level: int) -> None:
        items, start = self.collector.items, len(self.collector.items)
        self.read_paragraph(source.substitute(r"\A#+|(?<=\s)#+\Z|\n\s*[-=]+\Z", ""))
        title = " ".join(item.text for item in items[start:] if item.kind is ItemKind.PROSE)
        items[start:] = [item for item in items[start:] if item.kind is not ItemKind.PROSE]
        if self.open_divs and items and items[-1].kind is ItemKind.ENVIRONMENT_START and not items[-1].text:
            items[-1] = replace(items[-1], text=title)  # in Quarto, a leading heading is the title of the theorem
        else:
            self.collector.add_item(ItemKind.HEADING, source, title, level=level)
            self.collector.sort_items(start)

    def read_fence(self, token: Token, lines: MappedText) -> None:
        opening_line, info = lines[: len(lines.text.partition("\n")[0])].strip(), token.info.strip()
        body = lines[len(lines.text.partition("\n")[0]) + 1 :].substitute(r"(?:\A|\n)[ \t]*(?:`{3,}|~{3,})[ \t]*\Z", "")
        if child_path := find_child_path(info):
            self.read_include(child_path, opening_line)
        elif not body.text:
            return
        elif tag := re.fullmatch(r"(?:\{\s*\.?checked\s*\}|checked\b)(.*)", info):
            sheet = "\n".join(line.text for line in parse_marks(token.content, self.collector.macros))
            self.collector.add_item(ItemKind.SHEET, body, sheet, options=tag[1].strip())
        elif info in ("math", "{math}"):
            self.collector.add_display(self.collector.expand_macros(body.substitute(r"(?m)^:\w+:.*", "")))
        elif info in ("{=latex}", "{=tex}"):
            read_latex(body, self.collector)
        elif info.startswith("{") and (name := self.start_box(re.sub(r"[,\s].*|\}.*", "", info), opening_line)):
            self.read_paragraph(body)  # a theorem in bookdown or MyST
            self.collector.add_item(ItemKind.ENVIRONMENT_END, lines[-1:], "", name=name)

    def read_include(self, path: str, source: MappedText) -> None:
        if (file := self.collector.load_file(path, source.offsets[0])) is None:
            self.collector.add_item(ItemKind.UNREAD_INCLUDE, source, path)
        else:
            (read_latex if path.endswith(".tex") else read_markdown)(file, self.collector)

    def read_paragraph(self, source: MappedText) -> None:
        collector, start = self.collector, len(self.collector.items)

        def remove_code(match: re.Match[str]) -> str | slice:
            if match["comment"] is not None:
                collector.add_text(ItemKind.COMMENT, source.get_group(match, "comment"))
                return " "
            return "" if match["tag"] else "⟨code⟩" if match["code"] else slice(*match.span())

        text = collector.expand_macros(source.substitute(_CODE_OR_COMMENT, remove_code), is_markdown=True)
        text = text.substitute(r"\$\s*\\relax\$", " ")
        prose: list[MappedText] = []
        position = 0
        for match in _SPAN.finditer(text.text):
            name = match["box"] and collector.macros.get_box_name(match["box"])
            if not (name or match["display"] or match["formula"] or match["path"] or match["comment"] is not None):
                continue
            prose.append(text[position : match.start()])
            position, span = match.end(), text.get_group(match)
            if match["formula"] or (match["display"] and is_inline(match, self.is_kramdown)):
                prose.append(format_inline_formula(remove_escapes(text.get_group(match, find_body_group(match)))))
                continue
            self.add_prose(prose)
            prose = []
            if match["display"]:
                collector.add_display(
                    remove_escapes(text.get_group(match, find_body_group(match))), match["label"] or ""
                )
            elif name:
                kind = ItemKind.ENVIRONMENT_START if match["side"] == "begin" else ItemKind.ENVIRONMENT_END
                collector.add_item(kind, span, join_words(match["title"] or ""), name=name)
            elif match["path"]:
                self.read_include(match["path"], span)
            else:
                collector.add_text(ItemKind.COMMENT, text.get_group(match, "comment"))
        self.add_prose([*prose, text[position:]])
        collector.sort_items(start)

    def add_prose(self, parts: list[MappedText]) -> None:
        """Append one item for `parts`, which alternate between text and formulas."""
        formulas = iter(part.text for part in parts[1::2])
        source = MappedText.join(parts).strip()
        text = "\0".join(part.text.replace("\0", "") for part in parts[::2])
        text = re.sub(_DECORATION, lambda match: match["body"] or match["argument"] or "", text)
        text = re.sub(r"\0|\\?\$", lambda match: next(formulas) if match[0] == "\0" else r"\$", text)
        if text.strip(" \t\n.,。、"):
            self.collector.add_item(ItemKind.PROSE, source, join_words(text))
