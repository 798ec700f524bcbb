"""Converts the Markdown syntax tree of a handout to document blocks."""

import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Protocol

from markdown_it.tree import SyntaxTreeNode as Node

from lsqwork import limits
from lsqwork.document import (
    Block,
    Code,
    Document,
    Group,
    Image,
    Inline,
    InlineSequence,
    ItemList,
    Paragraph,
    RawLatex,
    Section,
    Space,
    Table,
)
from lsqwork.errors import InputError, LimitError, LsqworkError
from lsqwork.handout.boxes import BoxCounter, BoxStart, build_box, is_hidden
from lsqwork.handout.checked_blocks import CheckedLine, build_chains, raise_unless_right
from lsqwork.handout.chunks import parse_chunk
from lsqwork.handout.displays import convert_display
from lsqwork.handout.front_matter import HandoutSource
from lsqwork.handout.images import convert_image
from lsqwork.handout.inlines import HTML_COMMENT, InlineConverter
from lsqwork.handout.references import Target
from lsqwork.i18n import Message
from lsqwork.markup.checked_marks import parse_marks
from lsqwork.markup.environments import parse_div_attributes
from lsqwork.markup.includes import IncludeLoader
from lsqwork.markup.markdown_math import FRONT_MATTER, INCLUDE, find_child_path, is_kramdown
from lsqwork.markup.markdown_plugins import get_markdown_parser
from lsqwork.markup.source_map import MappedText

COMMANDS = ("derive", "minimize", "grad", "prove", "fit", "solve", "check", "lessons")
_NEXT_COMMAND = re.compile(rf"(?<!\\)\n(?=(?:lsqwork|{'|'.join(COMMANDS)})(?:\s|$))")
_TAG = re.compile(r"\{\s*\.?(lsqwork|checked)\s*\}(.*)|(lsqwork|checked)(\s.*|$)")
_HEADING_ATTRIBUTES = re.compile(r"\s*\{(?:#([\w.:-]+)|[.-])[^{}]*\}")
_ATTRIBUTES = re.compile(r"\{[^{}]*\}")
_MYST_OPTION = re.compile(r"(?m)^:([\w-]+):[ \t]*(\S*)")
_DEFINITION = r"(?:re|provide)?(?:new)?(?:command|environment)|newtheorem|[ge]?def|let|Declare\w+|NewDocumentCommand"
_PREAMBLE_LINE = re.compile(rf"(?m)^\\(?:{_DEFINITION}|usepackage|input|include)\b")
_ENVIRONMENT = re.compile(
    r"\\begin\{(?P<name>\w+)(?P<star>\*?)\}[ \t]*(?:\[(?P<title>(?:[^]${}\n]|\$[^$]*\$|\{[^{}]*\})*)\])?"
    r"(?:\s*\\label\{(?P<label>[^{}]*)\})?(?P<body>.*)\\end\{(?P=name)\*?\}",
    re.DOTALL,
)


class CommandRunner(Protocol):
    """Runs the commands in a handout's blocks."""

    def run_report(self, arguments: Sequence[str]) -> Group:
        """Return the report of a command line."""

    def check_lines(self, arguments: Sequence[str], lines: Sequence[str]) -> Sequence[CheckedLine]:
        """Return the results of `check` on `lines`, with the options in `arguments`."""

    def format_message(self, message: Inline) -> str:
        """Return a message as plain text."""


class Converter:
    """Converts one handout."""

    def __init__(self, source: HandoutSource, runner: CommandRunner) -> None:
        self.source, self.runner = source, runner
        self.includes = IncludeLoader(source.paths)
        self.inlines = InlineConverter(
            self.includes.macros, source.name.lower().endswith((".rmd", ".qmd")), source.name
        )
        self.boxes = BoxCounter(self.inlines.references)
        self.is_kramdown = is_kramdown(source.markdown)
        self.depth = 0  # of divs, environments and included files

    def convert_document(self) -> Document:
        """Return the handout as a Document. Every LsqworkError raised has the file name and line number."""
        source, inlines = self.source, self.inlines
        with self.locate_errors(None):
            path = Path(source.name).expanduser().resolve()
            self.includes.define_header_macros(
                self.includes.sources.add_file(source.front_matter, source.name, (path,))
            )
            nodes = self.parse_markdown(source.markdown, 1)
            title, byline = inlines.parse_text(source.title), tuple(map(inlines.parse_text, source.byline))
            headings = [node for node in nodes if node.tag == "h1"]
            if not source.title and len(headings) == 1 and all(map(_is_preamble, nodes[: nodes.index(headings[0])])):
                nodes.remove(headings[0])
                blocks = self.convert_sections(nodes)
                title = self.convert_heading(headings[0]).title
            else:
                blocks = self.convert_sections(nodes)
            return inlines.references.resolve_all(Document(title, blocks, byline), source.paths)

    @contextmanager
    def locate_errors(self, node: Node | None) -> Iterator[None]:
        """Add the line of `node` to errors. A location in another file becomes part of the message."""
        self.inlines.line = line = node.map[0] + 1 if node and node.map else self.inlines.line
        file = self.inlines.file
        try:
            yield
        except LsqworkError as error:
            if node and error.file not in (None, file):
                location = ":".join(str(part) for part in (error.file, error.line) if part)
                error.detail = Message("handout.within", place=location, message=error.detail)
                error.file = error.line = None
            raise error.with_location(file=file, line=line) from None

    def parse_markdown(self, text: str, first_line: int) -> list[Node]:
        tokens = get_markdown_parser().parse(text, {"is_kramdown": self.is_kramdown, "line_offset": first_line - 1})
        for token in tokens:
            inline_depth = max((child.level for child in token.children or ()), default=0)
            if token.map and token.level + inline_depth > limits.HANDOUT_NESTING:
                raise LimitError("handout.too-deep", limit=limits.HANDOUT_NESTING).with_location(line=token.map[0] + 1)
        return Node(tokens).children

    # Structure

    def convert_sections(self, nodes: Sequence[Node]) -> tuple[Block, ...]:
        if self.depth > limits.HANDOUT_NESTING + 6:  # six levels of headings
            raise LimitError("handout.too-deep", limit=limits.HANDOUT_NESTING)
        self.depth += 1
        blocks: list[Block] = []
        index = 0
        while index < len(nodes):
            node, start, index = nodes[index], index + 1, _find_end(nodes, index)
            with self.locate_errors(node):
                if node.type == "heading":
                    section = self.convert_heading(node)
                    blocks.append(replace(section, blocks=self.convert_sections(nodes[start:index])))
                elif node.type == "div_start":
                    blocks += self.convert_div(node.info, nodes[start:index])
                else:
                    blocks += self.convert_block(node)
        self.depth -= 1
        return tuple(blocks)

    def convert_text(self, text: str, first_line: int) -> tuple[Block, ...]:
        return self.convert_sections(self.parse_markdown(text, first_line))

    def convert_heading(self, node: Node) -> Section:
        text = node.children[0].content
        title, attributes = self.inlines.parse_text(_HEADING_ATTRIBUTES.sub("", text)), _HEADING_ATTRIBUTES.search(text)
        if attributes and attributes[1]:
            if attributes[1].startswith("sec"):  # any other id may also be that of a step in a report
                name = Message("handout.section", title=title)
                self.inlines.references.targets[attributes[1]] = Target(name, name)
            return Section(attributes[1], title, ())
        return Section("-".join(re.findall(r"\w+", text.lower())), title, ())

    def convert_div(self, attributes: str, nodes: Sequence[Node]) -> tuple[Block, ...]:
        """Convert `::: attributes`. `nodes` end with the closing `:::`, if there is one."""
        kind, label, title_text = parse_div_attributes(attributes)
        is_callout = not kind and re.search(r"callout|^message\b", attributes)
        if not kind and not is_callout:
            blocks = self.convert_sections(nodes)  # a hidden div may define macros
            return () if is_hidden(attributes) else blocks
        if sum((node.type == "div_start") - (node.type == "box_end") for node in nodes) >= 0:
            raise InputError("handout.unclosed", opener=f"::: {attributes}", closer=":::")
        title = self.inlines.parse_text(title_text)
        if not title and nodes[0].type == "heading":
            title, nodes = self.convert_heading(nodes[0]).title, nodes[1:]
        if not kind:
            return (
                build_box(BoxStart("remark", title or Message("handout.box.remark")), "", self.convert_sections(nodes)),
            )
        start = self.boxes.start_box(kind, label, is_numbered=".unnumbered" not in attributes)
        return (build_box(start, title, self.convert_sections(nodes), is_blank=".blank" in attributes),)

    def convert_environment(self, source: str) -> tuple[Block, ...]:
        """Convert a LaTeX environment other than a display."""
        macros, line = self.includes.macros, self.inlines.line
        match = _ENVIRONMENT.fullmatch(source)
        assert match
        first_line, _, other_lines = match["body"].partition("\n")
        body = f"{first_line.strip()}\n{textwrap.dedent(other_lines)}"
        body_line = line + source.count("\n", 0, match.start("body"))
        if kind := macros.get_box_name(match["name"]):
            name = self.inlines.parse_text(macros.box_titles.get(match["name"], ""))
            start = self.boxes.start_box(kind, match["label"] or "", not match["star"], name)
            title = self.inlines.parse_text(match["title"] or "")
            if kind == "proof" and title:  # as in amsthm, it replaces the word
                start, title = replace(start, name=title), ""
            return (build_box(start, title, self.convert_text(body, body_line)),)
        if rf"\begin{{{match['name']}}}" in macros.macros:
            return self.convert_expanded(source)
        if match["name"] in ("center", "flushleft", "flushright", "subequations", "document"):
            return self.convert_text(body, body_line)
        if match["name"] in ("itemize", "enumerate"):
            items = re.split(r"\\item\b", body)[1:]
            if not re.search(r"\\begin\{(?:itemize|enumerate)", body):
                groups = tuple(Group(self.convert_text(re.sub(r"(?m)^[ \t]+", "", item), line)) for item in items)
                return (ItemList(groups, 1 if match["name"] == "enumerate" else None),)
        return () if match["name"] == "comment" else (self.create_raw_latex(source, Code(source, "latex")),)

    def expand_text(self, text: str) -> str:
        return self.includes.macros.expand_text(MappedText(text, [0] * len(text)), is_markdown=True).text

    def create_raw_latex(self, source: str, fallback: Code | None = None) -> RawLatex:
        return RawLatex(self.expand_text(source), self.inlines.file, self.inlines.line, fallback)

    def convert_expanded(self, text: str) -> tuple[Block, ...]:
        """Convert text that defines or uses macros outside formulas."""
        expanded = self.expand_text(text)
        if unread := re.search(r"\\(?:input|include)\{([^{}]*)\}", expanded):
            self.source.paths.resolve_file(unread[1])
            raise InputError("handout.no-include", path=unread[1])
        return self.convert_text(re.sub(r"(?m)^[ \t]*%.*|\$\s*\\relax\$", "", expanded), self.inlines.line)

    def convert_include(self, path: str) -> tuple[Block, ...]:
        if path.endswith(".tex"):
            return self.convert_expanded(rf"\input{{{path}}}")
        parent_name = self.inlines.file
        parent = next(file for file in reversed(self.includes.sources.files) if file.name == parent_name)
        if (file := self.includes.load_file(path, parent.line_offsets[0])) is None:
            self.source.paths.resolve_file(path)
            raise InputError("handout.no-include", path=path)
        self.inlines.file = self.includes.sources.files[-1].name
        header = FRONT_MATTER.match(file.text)
        blocks = self.convert_text(
            file.text[header.end() :] if header else file.text, 1 + (header[0].count("\n") if header else 0)
        )
        self.inlines.file = parent_name
        return blocks

    # Blocks

    def convert_block(self, node: Node) -> Iterator[Block]:
        match node.type:
            case "paragraph":
                yield from self.convert_paragraph(node.children[0])
            case "display":
                yield from convert_display(self.inlines, node.content, node.info, self.inlines.line)
            case "environment":
                line = self.inlines.line + node.content.count("\n")
                yield from self.convert_environment(node.content)
                yield from self.convert_text(node.info, line)
            case "fence":
                yield from self.convert_fence(node.info.strip(), node.content)
            case "code_block":
                yield Code(node.content)
            case "bullet_list" | "ordered_list":
                start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
                yield ItemList(tuple(Group(self.convert_sections(item.children)) for item in node.children), start)
            case "blockquote":
                yield Group(self.convert_sections(node.children), quoted=True)
            case "table":
                header, *rows = (self.convert_row(row) for part in node.children for row in part.children)
                yield Table(header, tuple(rows))
            case "html_block" if text := HTML_COMMENT.sub("", node.content).strip():
                yield Paragraph((self.inlines.parse_text(text),))
            case "hr":
                yield Space() if self.source.options.slides else Space(1)

    def convert_fence(self, info: str, content: str) -> Iterator[Block]:
        if tag := _TAG.fullmatch(info):
            if "lsqwork" in tag.groups():
                yield from self.run_reports(f"{tag[2] or tag[4] or ''} {content}")
            else:
                yield from self.convert_checked(tag[2] or tag[4] or "", content)
        elif info in ("math", "{math}"):
            options = dict(_MYST_OPTION.findall(content))
            yield from convert_display(
                self.inlines, _MYST_OPTION.sub("", content), options.get("label", ""), self.inlines.line
            )
        elif info in ("{=latex}", "{=tex}"):
            yield self.create_raw_latex(content)
        elif path := find_child_path(info):
            yield from self.convert_include(path)
        elif not info.startswith(("{=", "{raw}")):
            chunk = parse_chunk(info, content)
            if chunk.code:
                yield Code(chunk.code, chunk.language)
            if chunk.figure_label:
                caption = Message("handout.chunk-figure", caption=self.inlines.parse_text(chunk.figure_caption))
                yield Image(b"", "", caption, chunk.figure_label)

    def convert_row(self, node: Node) -> tuple[Inline, ...]:
        with self.locate_errors(node):
            return tuple(self.inlines.convert_inline(cell.children[0]) for cell in node.children)

    def convert_paragraph(self, node: Node) -> Iterator[Block]:
        commands = (re.findall(r"\\[A-Za-z]+", child.content) for child in node.children if child.type == "text")
        if node.content.strip() in (r"\newpage", r"\clearpage", r"\pagebreak", "{{< pagebreak >}}"):
            yield Space()
        elif re.fullmatch(r"\([\w:-]+\)=", node.content):  # MyST's target of a link
            return
        elif re.fullmatch(rf"(?:{INCLUDE}\s*)+", node.content):
            yield from (*self.convert_include(match["path"]) for match in re.finditer(INCLUDE, node.content))
        elif _PREAMBLE_LINE.search(node.content) or self.includes.macros.macros.keys() & {*names for names in commands}:
            yield from self.convert_expanded(node.content)
        else:
            yield from self.split_paragraph(node.children)

    def split_paragraph(self, nodes: Sequence[Node]) -> Iterator[Block]:
        """Convert a paragraph, with a separate block for each of its images and displays."""
        attributes = {}
        for node, next_node in pairwise(nodes):
            if node.type == "image" and next_node.type == "text" and (match := _ATTRIBUTES.match(next_node.content)):
                assert next_node.token
                attributes[node], next_node.token.content = match[0], next_node.content[match.end() :]
        line = self.inlines.line
        for is_block, group in groupby(nodes, lambda node: node.type in ("image", "display")):
            if not is_block:
                parts = self.inlines.convert_spans(list(group))
                if any(not isinstance(part, str) or part.strip() for part in parts):
                    yield Paragraph((InlineSequence(tuple(parts)),))
                continue
            for node in group:
                if node.type == "image":
                    yield convert_image(self.inlines, self.source.paths, node, attributes.get(node, ""))
                else:
                    yield from convert_display(self.inlines, node.content, node.info, line + node.meta["line_offset"])

    def run_reports(self, text: str) -> Iterator[Group]:
        """Run each command, which extends to the next line that starts one. Lines that start with # are comments."""
        for command in _NEXT_COMMAND.split(re.sub(r"(?m)^[ \t]*#.*", "", text).strip()):
            arguments = _split_arguments(command)
            yield self.runner.run_report(arguments[1:] if arguments[:1] == ["lsqwork"] else arguments)

    def convert_checked(self, options: str, text: str) -> Iterator[Block]:
        if text.strip():
            fence_line = self.inlines.line
            marks = list(parse_marks(text, self.includes.macros))
            lines = self.runner.check_lines(_split_arguments(options), [mark.text for mark in marks])
            raise_unless_right(lines, fence_line, self.runner.format_message)
            yield from build_chains(lines, marks, fence_line, self.inlines.parse_text)


def _find_end(nodes: Sequence[Node], index: int) -> int:
    """Return the index after the section or div that starts at `index`, or after any other node."""
    first, div_depth = nodes[index], 0
    if first.type not in ("heading", "div_start"):
        return index + 1
    for end in range(index + 1, len(nodes)):
        node = nodes[end]
        if first.type == node.type == "heading" and div_depth <= 0 and node.tag <= first.tag:
            return end
        div_depth += (node.type == "div_start") - (node.type == "box_end")
        if first.type == "div_start" and div_depth < 0:
            return end + 1
    return len(nodes)


def _is_preamble(node: Node) -> bool:
    """Return whether `node` includes a file or defines macros."""
    text = node.children[0].content if node.type == "paragraph" else ""
    return bool(re.match(INCLUDE, text) or _PREAMBLE_LINE.match(text))


def _split_arguments(text: str) -> list[str]:
    """Split like a shell, also accepting the quotes and spaces that a word processor or IME inserts."""
    lexer = shlex.shlex(re.sub("[“”＂]", '"', text).replace("\\\n", " "), posix=True)
    lexer.whitespace += "\u3000\xa0"
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        raise InputError("handout.quote") from None
