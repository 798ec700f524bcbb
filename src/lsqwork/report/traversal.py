"""Rewrites the terms and text of a document, including those that occur only in the wording of its messages."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from lsqwork.document import Group, Inline, InlineSequence, Paragraph, PlotSeries, Tex
from lsqwork.i18n import Message
from lsqwork.options import Options
from lsqwork.report.messages import flatten_inline
from lsqwork.terms import Term


def map_atoms[T](root: T, function: Callable[[Term | Tex | str], Inline], options: Options) -> T:
    """Translate the messages in `root`, and apply `function` to each term, LaTeX formula and run of sentence text.

    Nested reports are left unchanged, since they have their own options.
    """

    def visit_parts(parts: Any) -> tuple[Inline, ...]:
        return tuple(function(part) if isinstance(part, str) else visit(part) for part in parts)

    def visit(node: Any) -> Any:
        match node:
            case Term() | Tex():
                return function(node)
            case Message():
                return InlineSequence(visit_parts(flatten_inline(node, options)))
            case InlineSequence(style="code") | Group(options=Options()):
                return node
            case InlineSequence(parts) | Paragraph(parts):
                return replace(node, parts=visit_parts(parts))
            case PlotSeries():
                return replace(node, label=visit(node.label))
            case Struct():
                return replace(node, **{name: visit(value) for name, value in asdict(node).items()})
        return type(node)(map(visit, node)) if type(node) in (tuple, list) else node

    return visit(root)


def collect_terms(root: object, options: Options) -> list[Term]:
    """Return the distinct terms that `root` displays, outside its nested reports."""
    terms: dict[Term, Term] = {}
    map_atoms(root, lambda atom: terms.setdefault(atom, atom) if isinstance(atom, Term) else atom, options)
    return list(terms)
