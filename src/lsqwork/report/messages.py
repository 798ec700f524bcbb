"""Translates messages, and flattens inline content to text, terms and references."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from string import Formatter

from lsqwork.document import Inline, InlineSequence, Ref, Tex
from lsqwork.errors import InputError
from lsqwork.i18n import Message, get_wording
from lsqwork.notation import Scope, parse
from lsqwork.notation.dialects import DIALECTS
from lsqwork.options import Options
from lsqwork.report.escapes import JAPANESE, replace_unprintable
from lsqwork.report.term_printer import ReportPrinter
from lsqwork.terms import Symbol, Term, make_number
lazy from lsqwork.markup.displays import BLANK

type Atom = str | Term | Ref | InlineSequence | Tex  # a Run here has a style

_FORMULA = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$", re.DOTALL)


def flatten_inline(value: object, options: Options) -> list[Atom]:
    """Translate and flatten `value`, merging adjacent strings."""
    atoms: list[Atom] = []
    for atom in _generate_atoms(value, options):
        if atom == "":
            continue
        if isinstance(atom, str) and atoms and isinstance(atoms[-1], str):
            atoms[-1] = _join_text(atoms[-1], atom)
        else:
            atoms.append(atom)
    return atoms


def unwrap_japanese_label(atom: Atom) -> Atom:
    """Return a Japanese column name as text, which has no spaces around it in a Japanese sentence."""
    return atom.name[1:-1] if isinstance(atom, Symbol) and re.fullmatch(f"`[{JAPANESE}]+`", atom.name) else atom


def _join_text(left: str, right: str) -> str:
    """Drop the space that Japanese wording has around a placeholder, if the value is Japanese too."""
    boundary = f"{left[-2:]}\0{right[:2]}"
    if boundary.isascii() or not re.search(f"[{JAPANESE}](?: \0|\0 )[{JAPANESE}]", boundary):
        return left + right
    return left.removesuffix(" ") + right.removeprefix(" ")


def join_sentences(parts: Iterable[Inline], options: Options) -> InlineSequence:
    space = get_wording("report.between-sentences", options.lang, options.templates)
    return InlineSequence(tuple(segment for part in parts for segment in (space, part))[1:])


def format_plain_text(inline: Inline, options: Options, dialect: str = "unicode") -> str:
    """Return `inline` as plain text, with terms in `dialect`: for JSON, a window title or a spreadsheet cell."""

    def format_atom(atom: Atom) -> str:
        match atom:
            case Term():
                return ReportPrinter(DIALECTS[dialect], options.notation == "school").format_term(atom)
            case InlineSequence(style="blank") if options.blanks:
                return "________"
            case InlineSequence(parts):
                return format_plain_text(InlineSequence(parts), options, dialect)
            case Ref(id):
                return f"({id})"
            case Tex(source):
                return BLANK.sub("________" if options.blanks else r"\1", source) if r"\blank" in source else source
        return atom

    return "".join(map(format_atom, flatten_inline(inline, options)))


def _generate_atoms(value: object, options: Options) -> Iterator[Atom]:
    match value:
        case Message():
            yield from _translate_message(value, options)
        case InlineSequence(parts, ""):
            for part in parts:
                yield from _generate_atoms(part, options)
        case Term() | Ref() | InlineSequence() | Tex():
            yield value
        case list() | tuple() if type(value) in (list, tuple):
            comma = get_wording("report.between-items", options.lang, options.templates)
            for index, item in enumerate(value):
                yield comma if index else ""
                yield from _generate_atoms(item, options)
        case Fraction():
            yield make_number(value)
        case _:
            yield replace_unprintable(f"{value:g}" if isinstance(value, float) else str(value))


def _translate_message(message: Message, options: Options) -> Iterator[Atom]:
    wording = get_wording(message.key, options.lang, options.templates)
    numbers = {name: make_number(value) for name, value in message.values.items() if isinstance(value, int | Fraction)}
    scope = Scope(numbers | {name: value for name, value in message.values.items() if isinstance(value, Term)})
    for index, segment in enumerate(_FORMULA.split(wording)):
        if index % 2:
            try:
                yield parse(segment, scope)
            except InputError as error:
                raise error.with_location(file=message.key) from None
            continue
        try:
            for text, placeholder, spec, _ in Formatter().parse(segment.replace("\\$", "$")):
                yield replace_unprintable(text)
                if placeholder is not None:
                    yield from _generate_atoms(
                        format(message.values[placeholder], spec) if spec else message.values[placeholder], options
                    )
        except InputError:
            raise
        except (KeyError, ValueError) as error:
            if options.templates is None:
                raise
            raise InputError("report.error.hole", name=message.key, known=list(message.values)) from error
