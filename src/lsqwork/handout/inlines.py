"""Converts the inline elements and formulas of a handout."""

import re
import string
from collections.abc import Sequence
from typing import Literal
from urllib.parse import unquote

from markdown_it.tree import SyntaxTreeNode as Node
from msgspec import Struct, field

from lsqwork import limits
from lsqwork.document import Inline, InlineSequence, Tex
from lsqwork.errors import InputError, LimitError
from lsqwork.handout.references import Citation, References
from lsqwork.markup.displays import REFERENCE
from lsqwork.markup.macros import MacroExpander
from lsqwork.markup.markdown_math import remove_escapes
from lsqwork.markup.markdown_plugins import get_markdown_parser
from lsqwork.markup.source_map import MappedText

HTML_COMMENT = re.compile(r"<!--.*?(?:-->|$)", re.DOTALL)
_STYLES: dict[str, Literal["blank", "strong", "emphasis"]] = {
    "blank": "blank",
    "textbf": "strong",
    "emph": "emphasis",
    "textit": "emphasis",
}
_INLINE_CODE = re.compile(r"`(?:r|\{\w+\}) ([^`]*)`")  # which is shown, not run
_FIRST_CJK_CHARACTER = "\u2e80"  # a soft line break next to such a character produces no space
_CJK_PUNCTUATION = frozenset("、。，．")  # which includes its trailing space


def is_remote(image: Node) -> bool:
    return re.match(r"\w\w+:|//", str(image.attrs["src"])) is not None


class InlineConverter(Struct):
    """`file` and `line` locate the block that is being converted."""

    macros: MacroExpander
    has_inline_code: bool  # as in R Markdown, where $`r x`$ is not GitHub's spelling of $r x$
    file: str | None = None
    line: int = 1
    references: References = field(default_factory=References)
    footnotes: dict[str, int] = {}  # the number of each footnote

    def expand_formula(self, source: str) -> str:
        """Return `source` without Markdown escapes and user macros. Raises LimitError if it is then too long."""
        source = _INLINE_CODE.sub(lambda code: rf"\texttt{{{re.sub(r'[^A-Za-z0-9(),.+*/ -]', ' ', code[1])}}}", source)
        source = self.macros.expand_formula(remove_escapes(MappedText(source, range(len(source)))).text)
        if len(source) > limits.EXPRESSION_LENGTH:
            raise LimitError("handout.long-formula", limit=limits.EXPRESSION_LENGTH)
        return source

    def create_formula(self, source: str, line: int, label: str = "") -> Tex:
        references = tuple(
            self.references.add_citation(match[1], Citation(match[0], self.file, line))
            for match in REFERENCE.finditer(source)
        )
        return Tex(source, self.file, line, label, references)

    def parse_text(self, text: str) -> Inline:
        return self.convert_inline(Node(get_markdown_parser().parseInline(text)).children[0]) if text else ""

    def convert_inline(self, node: Node) -> Inline:
        parts = self.convert_spans(node.children)
        return parts[0] if len(parts) == 1 else InlineSequence(tuple(parts))

    def convert_spans(self, nodes: Sequence[Node]) -> list[Inline]:
        parts = [self.convert_span(node) for node in nodes]
        for index, node in enumerate(nodes):
            before, after = (
                "".join(n.content for n in nodes[j : j + 1] if n.type == "text") for j in (index - 1, index + 1)
            )
            if node.type == "code_inline" and before.endswith("{eq}"):  # MyST's reference
                parts[index - 1] = str(parts[index - 1]).removesuffix("{eq}")
                citation = Citation(f"({node.content})", self.file, self.line)
                parts[index] = self.references.add_citation(node.content, citation)
            elif node.markup.startswith("@eq-") and before.endswith("(") and after.startswith(")"):
                parts[index - 1], parts[index + 1] = (
                    str(parts[index - 1])[:-1],
                    after[1:],
                )  # the number has its own parentheses
            elif node.type == "softbreak" and 0 < index < len(nodes) - 1:
                neighbours = [nodes[index - 1].content[-1:], nodes[index + 1].content[:1]]
                is_japanese = max(neighbours) >= _FIRST_CJK_CHARACTER and min(neighbours) not in string.ascii_letters
                parts[index] = "" if is_japanese or neighbours[0] in _CJK_PUNCTUATION else " "
        return [part for part in parts if part != ""]

    def convert_span(self, node: Node) -> Inline:
        line = self.line + node.meta.get("line_offset", 0)
        match node.type:
            case "formula" | "display":
                is_code = self.has_inline_code and node.markup.startswith("$`")
                source = self.expand_formula(node.markup.strip("$") if is_code else node.content)
                return source and self.create_formula(source, line)
            case "reference":
                return self.references.add_citation(node.content, Citation(node.markup, self.file, line))
            case "note":  # the parenthesis distinguishes it from an exponent
                return Tex("{}^{" + str(self.footnotes.setdefault(node.content, len(self.footnotes) + 1)) + ")}")
            case "strong" | "em":
                parts = tuple(self.convert_spans(node.children))
                return InlineSequence(parts, "strong" if node.type == "strong" else "emphasis")
            case "styled":
                return InlineSequence((self.parse_text(node.content),), _STYLES[node.info])
            case "link":
                target = str(node.attrs["href"])
                return InlineSequence(tuple(self.convert_spans(node.children)), "link" if target else "", target)
            case "code_inline":
                return InlineSequence((node.content,), "code")
            case "hardbreak" | "html_inline" if re.fullmatch(r"|<br ?/?>", node.content):
                return InlineSequence((), "break")
            case "html_inline":
                return HTML_COMMENT.sub("", node.content)
            case "unclosed":
                closer = node.content.replace("[", "]").replace("begin", "end")
                raise InputError("handout.unclosed", opener=node.content, closer=closer).with_location(line=line)
            case "image":
                return self.convert_image_link(node)
        return node.content

    def convert_image_link(self, image: Node) -> Inline:
        """Return a link to a remote image, which is never fetched. Raises InputError for any other."""
        url = str(image.attrs["src"])
        if not is_remote(image):
            raise InputError("handout.placed-image")
        if url.startswith(("data:", "attachment:")):
            raise InputError("handout.remote-image", path=unquote(url)[:80])
        if image.parent and image.parent.type == "link":
            return image.content or url
        return InlineSequence((url,), "link", url)
