"""Reads the structure of a LaTeX document. pylatexenc parses it after its macros are expanded."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from pylatexenc import latexwalker
from pylatexenc.macrospec import EnvironmentSpec, LatexContextDb, MacroSpec

from lsqwork import limits
from lsqwork.errors import LimitError
from lsqwork.markup.collector import ItemCollector, format_inline_formula, join_words
from lsqwork.markup.displays import CONTENT, GROUP
from lsqwork.markup.environments import DISPLAY_ENVIRONMENTS
from lsqwork.markup.items import ItemKind
from lsqwork.markup.source_map import MappedText

_HEADING_LEVELS = {"part": 0, "chapter": 0, "section": 1, "subsection": 2, "subsubsection": 3, "paragraph": 4}
_INCLUDES = ("input", "include", "subfile")
_REFERENCES = ("ref", "eqref", "cref", "Cref", "autoref")
# Commands whose arguments are not text, with their signatures
_OMITTED = {
    **dict.fromkeys(
        "label index vspace hspace color textcolor colorbox includegraphics cite citep citet".split(), "*[{"
    ),
    **dict.fromkeys("documentclass bibliography bibliographystyle pagestyle thispagestyle".split(), "[{"),
    **dict.fromkeys("setlength setcounter addtocounter numberwithin".split(), "{{"),
    "\\": "",
}
_ENVIRONMENT_HEAD = re.compile(
    rf"\\begin{GROUP}(?:\s?\[(?P<title>(?:[^]{{}}]|\{{{CONTENT}\}})*+)\])?(?:\{{{CONTENT}\}})*"
)
_ROOT_COMMENT = re.compile(r"(?im)^(?:%\s*!\s*TEX root\s*=\s*|\\documentclass\[(?=.*\{subfiles\}))([\w./-]+\.tex)")
_SYMBOLS = {"%": "%", "&": "&", "_": "_", "#": "#", "$": r"\$", "ldots": "… ", "dots": "… "}


def read_latex(source: MappedText, collector: ItemCollector) -> None:
    """Append the items of `source` to `collector`."""
    if (root := _ROOT_COMMENT.search(source.text)) and (main := collector.load_file(root[1], source.offsets[0])):
        collector.expand_macros(main[: main.text.find(r"\begin{document}")])
    expanded = collector.expand_macros(source)
    signatures = _OMITTED | dict.fromkeys((*_HEADING_LEVELS, *_REFERENCES, *_INCLUDES, "ensuremath"), "*[{")
    context = LatexContextDb()
    context.add_context_category("notes", macros=[MacroSpec(*entry) for entry in signatures.items()])
    context.set_unknown_macro_spec(MacroSpec(""))
    context.set_unknown_environment_spec(EnvironmentSpec(""))
    reader = _LatexReader(expanded, collector)
    try:
        reader.read_nodes(latexwalker.LatexWalker(expanded.text, context).get_latex_nodes()[0])
    except RecursionError:
        raise LimitError("maths.too-deep", limit=limits.NESTING) from None
    reader.end_paragraph()


class _LatexReader(Struct):
    source: MappedText
    collector: ItemCollector
    paragraph: list[MappedText] = []
    comments: list[MappedText] = []  # those in the paragraph
    is_preamble: bool = False
    text_start: int = 0  # text before this index is the title of an environment

    def end_paragraph(self) -> None:
        start = len(self.collector.items)
        if not self.is_preamble:
            self.collector.add_text(ItemKind.PROSE, MappedText.join(self.paragraph))
        for comment in self.comments:
            self.collector.add_text(ItemKind.COMMENT, comment)
        self.collector.sort_items(start)
        self.paragraph, self.comments = [], []

    def get_source(self, node: Any) -> MappedText:
        return self.source[node.pos : node.pos + node.len]

    def read_nodes(self, nodes: Sequence[Any]) -> None:
        for node in nodes:
            if node is None or node.pos + node.len <= self.text_start:
                continue
            match node:
                case latexwalker.LatexCharsNode():
                    self.read_characters(self.source[max(node.pos, self.text_start) : node.pos + node.len])
                case latexwalker.LatexCommentNode():
                    self.read_comment(node)
                case latexwalker.LatexGroupNode():
                    self.read_nodes(node.nodelist)
                case latexwalker.LatexMathNode():
                    self.read_math(node)
                case latexwalker.LatexMacroNode():
                    self.read_command(node)
                case latexwalker.LatexEnvironmentNode():
                    self.read_environment(node)

    def read_characters(self, text: MappedText) -> None:
        start = 0
        for match in re.finditer(r"\n[ \t]*\n", text.text):
            self.paragraph.append(text[start : match.start()].substitute("[~&]", " "))
            self.end_paragraph()
            start = match.end()
        self.paragraph.append(text[start:].substitute("[~&]", " "))

    def read_comment(self, node: Any) -> None:
        self.comments.append(self.get_source(node).substitute(r"\A%+", ""))
        if re.compile(r"[ \t]*\n").match(self.source.text, node.pos + len(node.comment) + 2):
            self.end_paragraph()

    def read_math(self, node: Any) -> None:
        opener, closer = node.delimiters
        source = self.get_source(node)
        formula = source[len(opener) : len(source.text.removesuffix(closer))]
        if node.displaytype == "display":
            self.add_display(formula)
        elif re.search(r"\n[ \t]*\n", formula.text):  # no formula spans paragraphs, so the dollar sign is stray
            self.read_nodes(node.nodelist)
        else:
            self.paragraph.append(format_inline_formula(formula))

    def add_display(self, display: MappedText) -> None:
        self.end_paragraph()
        if not self.is_preamble:
            self.collector.add_display(display)

    def read_command(self, node: Any) -> None:
        name, source = node.macroname, self.get_source(node)
        argument = node.nodeargd.argnlist[-1] if node.nodeargd and node.nodeargd.argnlist else None
        self.is_preamble |= name == "documentclass"
        if name in ("par", "item"):
            self.end_paragraph()
        elif name in _HEADING_LEVELS and argument:
            self.end_paragraph()
            title = self.format_text([argument])
            self.collector.add_item(ItemKind.HEADING, source, title, level=_HEADING_LEVELS[name])
        elif name in _INCLUDES and argument:
            self.end_paragraph()
            self.collector.add_item(ItemKind.UNREAD_INCLUDE, source, argument.latex_verbatim()[1:-1])
        elif name == "ensuremath" and argument:
            self.paragraph.append(format_inline_formula(self.get_source(argument).substitute(r"\A\{|\}\Z", "")))
        elif name in _REFERENCES:
            self.paragraph.append(source)
        else:
            self.paragraph.append(source.insert_at(0, _SYMBOLS.get(name, " ")))

    def format_text(self, nodes: Sequence[Any]) -> str:
        reader = _LatexReader(self.source, self.collector)
        reader.read_nodes(nodes)
        return join_words(MappedText.join(reader.paragraph).text)

    def read_environment(self, node: Any) -> None:
        environment, source = node.environmentname, self.get_source(node)
        if environment.rstrip("*") in DISPLAY_ENVIRONMENTS:
            self.add_display(source)
            return
        if environment == "math":
            self.paragraph.append(format_inline_formula(source.substitute(r"\\(?:begin|end)\{math\}", "")))
            return
        self.end_paragraph()
        self.is_preamble &= environment != "document"
        head = _ENVIRONMENT_HEAD.match(source.text)
        name = self.collector.macros.get_box_name(environment)
        if head and name:
            title = join_words(head["title"] or "")
            self.collector.add_item(ItemKind.ENVIRONMENT_START, source.get_group(head), title, name=name)
        if head and (name or environment not in ("frame", "block", "document")):
            self.text_start = node.pos + head.end()
        self.read_nodes(node.nodelist)
        self.end_paragraph()
        if name:
            self.collector.add_item(
                ItemKind.ENVIRONMENT_END, source[max(0, source.text.rfind(r"\end")) :], "", name=name
            )
        if environment == "document":  # the rest is ignored, unless this is a subfile
            self.is_preamble = self.collector.sources.find_file(source.offsets[0]) is self.collector.sources.files[0]
