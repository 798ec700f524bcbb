"""What the sentences of lecture notes state: shapes, properties, equations, and cues about the displays around them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache

from msgspec import Struct

from lsqwork.checker.parser import parse_name
from lsqwork.checker.patterns import RELATION, expand_fragments, find_outermost, get_pattern, load_data
from lsqwork.errors import InputError
from lsqwork.notation.lexer import tokenize
from lsqwork.notation.namespace import parse_dimension
from lsqwork.terms import Shape, split_name

MAX_SENTENCE_LENGTH = 1_000  # characters; a longer sentence is not matched against the patterns
MAX_CONNECTIVE_BYTES = 18  # "It follows that", 「したがって」


class Sentence(Struct):
    """One sentence. `unread_names` are the base names in formulas that no pattern accounts for."""

    text: str
    shapes: dict[str, Shape] = {}
    properties: dict[str, set[str]] = {}
    equations: list[str] = []
    assumptions: list[str] = []
    unread_names: set[str] = set()
    has_unread_restriction: bool = False

    @property
    def dropped_factor(self) -> str | None:
        """The formula in "we leave out the factor $1/2$"."""
        match = self.has_cue("rescale") and _get_pattern("sentences", "factor").search(self.text)
        return match[1] if match else None

    @property
    def is_understood(self) -> bool:
        """Whether the sentence is a declaration, sets derivatives to zero, or is too short to state a condition."""
        is_recognised = self.shapes or self.properties or get_pattern("words", "stationary").search(self.text)
        is_connective = len(self.text.encode()) <= MAX_CONNECTIVE_BYTES
        return bool(is_recognised or is_connective) and not (self.unread_names or self.has_unread_restriction)

    def has_cue(self, key: str) -> bool:
        """Return whether the pattern `cues.KEY` of sentences.toml occurs in the sentence."""
        return bool(_get_pattern("cues", key).search(self.text))


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(expand_fragments(pattern, "sentences"))


def _get_pattern(table: str, key: str) -> re.Pattern[str]:
    return _compile_pattern(load_data("sentences")[table][key])


@lru_cache(4096)
def list_base_names(formula: str) -> frozenset[str]:
    """Return the names in `formula` without accents or subscripts: β̂₁ gives `beta`."""
    words = re.findall(r"\\(?:mathrm|text|operatorname)\{([A-Za-z]{2,})\}|(?<![\\A-Za-z])([A-Z]{3})\b", formula)
    names = {"".join(groups) for groups in words}
    with suppress(InputError):
        return frozenset(names | {split_name(t.text)[0] for t in tokenize(formula, names) if t.kind == "word"})
    return frozenset(names | set(re.findall(r"(?<=\\)[A-Za-z]+|[^\W\d_]", formula)))


def read_sentences(prose: str) -> list[Sentence]:
    """Return the sentences of `prose`, in which each formula is between dollar signs."""
    texts = (text.strip() for text in _get_pattern("sentences", "boundary").split(prose))
    return [_read_sentence(text[-MAX_SENTENCE_LENGTH:]) for text in texts if text] or [Sentence("")]


def extract_memberships(formula: str, shapes: dict[str, Shape]) -> str:
    """Add each `X ∈ ℝ^{n×p}` of `formula` to `shapes`, and return the formula without them."""
    parts, position = [], 0
    for match in _get_pattern("sentences", "membership").finditer(formula):
        *earlier, subject = re.split(r"(\\quad|\\text\{[^{}]*\})", formula[position : match.start()])
        shape = _parse_shape(match["rows"] or match["length"], match["columns"] or "1")
        if shape and not ("=" in subject and all(isinstance(size, int) for size in shape)):  # not of an example
            shapes |= dict.fromkeys(_parse_names(subject.partition("=")[0]), shape)
        parts += [*earlier, subject if "=" in subject else ""]
        position = match.end()
    return "".join([*parts, formula[position:]])


def _parse_shape(rows: str, columns: str) -> Shape | None:
    with suppress(InputError):
        return Shape(*(parse_dimension(re.sub(r"[{}()]", "", size)) for size in (rows, columns)))
    return None


def _parse_names(text: str) -> Iterator[str]:
    """Yield the names in a list. An indexed name such as xᵢ is an element, and I is reserved."""
    for formula in _get_pattern("sentences", "formula").findall(text) or [text]:
        for part in filter(str.strip, formula.split(",")):
            name = parse_name(part.strip())
            if name and not re.fullmatch("[ijknt]+", split_name(name)[2]) and split_name(name)[0] != "I":
                yield name


def _read_sentence(text: str) -> Sentence:
    sentence = Sentence(text)
    for pattern, replacement in load_data("sentences")["rewrites"]["shapes"]:
        text = _compile_pattern(pattern).sub(replacement, text)
    unread = list(text)
    for match in _get_pattern("sentences", "orthogonal_pair").finditer(text):
        sentence.assumptions.append(f"{{{match['first'][1:-1]}}}^T {match['second'][1:-1]} = 0")
        unread[match.start() : match.end()] = " " * len(match[0])
    for pattern in load_data("sentences")["sentences"]["descriptions"] if "$" in text else ():
        for match in _compile_pattern(pattern).finditer(text):
            if _add_description(sentence, list(_parse_names(match["names"])), match["description"]):
                start = match.start("names") if "=" not in match[0] else match.start("description")
                start = min(start, match.start("description"))
                unread[start : match.end()] = " " * (match.end() - start)
    remainder = "".join(unread)
    for formula in _get_pattern("sentences", "formula").findall(remainder):
        formula = extract_memberships(formula, sentence.shapes)
        if find_outermost(RELATION, formula):
            sentence.equations.append(formula)
        sentence.unread_names |= list_base_names(formula)
    sentence.has_unread_restriction = bool(_get_pattern("sentences", "restriction").search(remainder))
    return sentence


def _add_description(sentence: Sentence, names: list[str], description: str) -> bool:
    """Record the shape and properties in `description` for `names`, and return whether nothing in it is unread."""
    if _get_pattern("sentences", "negation").search(re.sub("non-?singular", "", description)):
        return False
    sizes = _get_pattern("sentences", "shape").search(description)
    shape = sizes and _parse_shape(*sizes.groups())
    properties = {
        key for key in load_data("sentences")["properties"] if _get_pattern("properties", key).search(description)
    }
    for name in names:
        sentence.shapes |= {name: shape} if shape else {}
        if properties:
            sentence.properties.setdefault(name, set()).update(properties)
    for key in properties:
        description = _get_pattern("properties", key).sub("", description)
    return bool(names and (shape or properties)) and not _get_pattern("sentences", "restriction").search(description)
