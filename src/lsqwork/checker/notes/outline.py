"""Divides lecture notes into passages, and orders the statements of each so that definitions precede their use.

Everything here goes by form and by cue words, never by whether a claim is true.
"""

import re
from collections.abc import Iterator, Sequence
from copy import replace

from msgspec import Struct

from lsqwork.checker.notes.rows import (
    ARGUMENTS,
    DISTRIBUTED_AS,
    index_prediction,
    is_pointwise_model,
    name_objective,
    parse_head,
    replace_side_words,
    set_keyword,
    simplify_row,
    split_chain,
)
from lsqwork.checker.notes.sentences import Sentence, extract_memberships, list_base_names, read_sentences
from lsqwork.checker.notes.spelling import detect_spelling, has_two_fonts
from lsqwork.checker.parser import Chain, ParsedSheet, Statement, Unparsed, parse_sheet, split_sides
from lsqwork.checker.segmenter import Keyword, Segment, segment_line
from lsqwork.checker.source import SourceLine
from lsqwork.markup import ItemKind

MAX_PASSAGE_STATEMENTS = 120  # a longer passage ends at its next paragraph, so that the time grows linearly
_WHERE = re.compile(r"\b(?:where|with)\b|ただし|ここで")
_CONDITIONAL_ROW = re.compile(r"\b(?:if|when|under|otherwise)\b|とき|場合|ならば")
_RESPONSE = re.compile(r"([yYt])\}?(?:_\{?[ikn]|\^\{\(i| ?- ?X)")
# d, δ and Δ may be operators, which the parser reads as factors.
_VARIATION = r"(?:\\[dD]elta|(?<![A-Za-z\\_^{])d) ?"
_DERIVATIVE_OR_TEXT = re.compile(r"\\[cdt]?frac ?\{ ?d[^=]*?\} ?\{ ?d|\\text\{[^{}]*\}|d[^=/]*/ ?d")
_NUMBERED_BLANK = re.compile(r"[^=&\s]\s*\\f?box(?:ed)?\{\s*\w\s*\}")  # of an exercise
_LOCAL_ENVIRONMENTS = ("example", "exercise", "solution")


class Passage(Struct, eq=False):
    """The statements under one heading, or of one example or special case.

    An example or special case has a `parent`, of whose statements the first `parent_count` precede it.
    No claim on the `qualified_lines` is wrong, since the words around it may change its meaning.
    """

    start_index: int
    parent: Passage | None = None
    parent_count: int = 0
    statements: list[Statement] = []
    sentences: list[tuple[int, Sentence]] = []  # with the index of its line
    qualified_lines: set[int] = set()


def build_outline(lines: Sequence[SourceLine], names: set[str]) -> tuple[ParsedSheet, list[Passage]]:
    """Return the parsed displays of `lines`, and the passages that contain them and the inline equations."""
    document = "\n".join(line.item.text for line in lines if line.item)
    spelling = detect_spelling(document)
    sentences = {
        index: read_sentences(spelling.normalize_prose(line.item.text))
        for index, line in enumerate(lines)
        if line.item and line.item.kind in (ItemKind.PROSE, ItemKind.HEADING)
    }
    lines = list(replace_side_words(lines, sentences))
    builder = OutlineBuilder(sentences, set(_RESPONSE.findall(document)))
    for index, line in enumerate(lines):
        if line.texts and line.item and line.item.kind is ItemKind.DISPLAY_ROW:
            builder.memberships[index] = sentence = Sentence("")
            text = simplify_row(spelling.normalize_formula(line.text))
            is_objective = index - 1 in sentences and sentences[index - 1][-1].has_cue("minimise")
            text = name_objective(text) if is_objective else text
            lines[index] = replace(line, texts=(extract_memberships(text, sentence.shapes),))
    sheet = parse_sheet(lines, names, has_data=False)
    statements: list[list[Statement]] = [[] for _ in lines]
    for statement in sheet.statements:
        if not (isinstance(statement, Unparsed) and statement.reason == "no-relation"):  # it claims nothing
            statements[statement.line_index].append(statement)
    for index, line in enumerate(lines):
        builder.add_line(index, line, statements[index])
    builder.finish_theorem()
    return sheet, builder.passages


def _parse_inline_statements(sentence: Sentence, index: int, is_case: bool) -> Iterator[Statement]:
    """Yield the definitions and assumptions of `sentence`. Any other inline equation only mentions its names."""
    if sentence.has_cue("denial") or sentence.has_cue("goal") or (sentence.has_cue("condition") and not is_case):
        return
    is_assumed = is_case or sentence.has_cue("assume_inline")
    for text in (*sentence.assumptions, *sentence.equations):
        for segment in segment_line(text, frozenset(), has_data=False)[0]:
            chain = Chain(tuple(split_sides(segment.text, index)), segment)
            if not (chain.sides[1:] and all(side.text for side in chain.sides)) or re.search(r"dots|\.\.", text):
                continue
            head, is_formula = parse_head(chain), bool(list_base_names(chain.sides[1].text))
            if (
                head in ("i", "j")
                or chain.sides[1].sign not in ("=", *DISTRIBUTED_AS)
                or (head and not is_formula and not is_case)
            ):
                continue
            if chain.sides[1].sign == "=" and (is_assumed or text in sentence.assumptions):
                yield set_keyword(chain, Keyword.ASSUME)
            elif head or re.match(r"\W*(?:\w+\{)?(?:E|V|Var)\b", chain.text):
                yield chain


def _is_ambiguous(row: str, source: str) -> bool:
    return _has_variation(row, r"[A-Za-z\\]") or bool(_NUMBERED_BLANK.search(source)) or has_two_fonts(row)


def _has_variation(formula: str, operand: str) -> bool:
    """Whether d, δ or Δ precedes the pattern `operand` outside a derivative."""
    plain = re.sub(r"\\(?:mathrm|text|operatorname)\{d\}|\{\\rm d\}", " d ", formula)
    return bool(re.search(_VARIATION + operand, _DERIVATIVE_OR_TEXT.sub(" ", plain)))


def _has_unread_part(chain: Chain, line: SourceLine) -> bool:
    """Whether `chain` has the inline code of R Markdown, or is the condition of its row and so no claim."""
    words = chain.segment.lead + chain.segment.remark.partition(",")[0]
    is_condition = _CONDITIONAL_ROW.search(words) and not line.text.startswith(chain.sides[0].text)
    return bool(is_condition or re.search(r"`\{?r\}? ", line.source))


class OutlineBuilder:
    """Assigns the lines of notes to passages, in reading order."""

    def __init__(self, sentences: dict[int, list[Sentence]], responses: set[str]) -> None:
        """`responses` are the letters, such as y, that name observed values somewhere in the notes."""
        self.sentences, self.responses = sentences, responses
        self.memberships: dict[int, Sentence] = {}
        self.valued_names: set[str] = set()  # names that were set to a bare number
        self.main = self.passage = Passage(0)
        self.passages = [self.main]
        self.case: Passage | None = None  # the current passage, if a conditional sentence started it
        self.lead = Sentence("")  # the sentence before the current display
        self.display: list[Statement] = []  # the statements since that sentence
        self.insertion_index: int | None = None  # of the definitions after a "where"
        self.theorem_index: int | None = None
        self.theorem: list[Statement] = []  # its statements, once its proof has started

    def add_line(self, index: int, line: SourceLine, statements: list[Statement]) -> None:
        item = line.item
        match item and item.kind:
            case ItemKind.HEADING if item and re.match(r"(?i)\W*(?:proof|証明)", item.text):
                self._start_proof()
            case ItemKind.HEADING:
                self._start_main_passage(index)
                self.passage.sentences += [(index, sentence) for sentence in self.sentences[index]]
            case ItemKind.ENVIRONMENT_START if item:
                self._start_environment(index, item.name)
            case ItemKind.ENVIRONMENT_END if item and item.name in _LOCAL_ENVIRONMENTS:
                self._enter_passage(self.main)
            case ItemKind.PROSE:
                self._add_prose(index)
        if index in self.memberships:
            self.passage.sentences.append((index, self.memberships[index]))
        row = item.text if item and item.kind is ItemKind.DISPLAY_ROW else ""
        if line.is_ignored or _CONDITIONAL_ROW.search(row) or (row and _is_ambiguous(row, line.source)):
            self.passage.qualified_lines.add(index)
        for statement in statements:
            if not isinstance(statement, Chain):
                self._add_display_statement(statement)
            elif _has_variation(statement.sides[0].text, r"(?:\\left)?[(\[]"):  # as a product, d(AB) = dA B holds
                self._add_display_statement(Unparsed(statement.text, "open-context", index))
            elif _has_unread_part(statement, line):
                self._add_display_statement(Unparsed(statement.text, "prose", index))
            else:
                for chain in split_chain(statement):
                    self._add_display_statement(chain)

    def _enter_passage(self, passage: Passage) -> None:
        if passage not in self.passages[-1:] and not (passage.statements or passage is self.main):
            self.passages.append(passage)
        self.passage, self.case, self.lead, self.display, self.insertion_index = passage, None, Sentence(""), [], None

    def _start_main_passage(self, index: int) -> None:
        self.finish_theorem()
        self.main = Passage(index)
        self.passages.append(self.main)
        self._enter_passage(self.main)

    def _start_environment(self, index: int, name: str) -> None:
        if name == "proof":
            self._start_proof()
        elif name == "solution" and self.passages[-1].parent and self.passages[-1].sentences:
            self._enter_passage(self.passages[-1])
        elif name in _LOCAL_ENVIRONMENTS:
            self._enter_passage(Passage(index, self.main, len(self.main.statements)))
        elif name in ("theorem", "lemma", "proposition", "corollary", "claim"):
            self.finish_theorem()
            self._enter_passage(self.main)
            self.theorem_index = len(self.main.statements)

    def _start_proof(self) -> None:
        self._enter_passage(self.main)
        if self.theorem_index is not None and not self.theorem:
            self.theorem = self.main.statements[self.theorem_index :]

    def finish_theorem(self) -> None:
        """Move behind the proof each statement of the theorem that the proof does not take as given."""
        statements, start = self.main.statements, (self.theorem_index or 0) + len(self.theorem)
        proof = [statement for statement in statements[start:] if isinstance(statement, Chain)]
        deferred = [s for s in self.theorem if isinstance(s, Chain) and _is_conclusion(s, proof)]
        self.main.statements = [*(s for s in statements if s not in deferred), *deferred]
        for passage in self.passages if deferred else ():
            if passage.parent is self.main:
                passage.parent_count -= sum(s in deferred for s in statements[: passage.parent_count])
        self.theorem_index, self.theorem = None, []

    def _add_prose(self, index: int) -> None:
        first, *_ = sentences = self.sentences[index]
        self._apply_trailing_cues(first)
        is_where = bool(self.display) and first.has_cue("where_above")
        self.insertion_index = self._find_display_index() if is_where else None
        if self.case and not first.has_cue("continuation") and not is_where:
            self._enter_passage(self.case.parent or self.main)
        if self.passage is self.main and len(self.main.statements) > MAX_PASSAGE_STATEMENTS:
            self._start_main_passage(index)
        for name in ("theorem", "proof", "example"):
            if first.has_cue(name):
                self._start_environment(index, name)
        for position, sentence in enumerate(sentences):
            following = sentences[position + 1 :]
            is_trailing = sentence is first and self.display and first.text[:1].islower()
            is_conditional = sentence.has_cue("condition") and not (is_trailing and first.has_cue("condition_above"))
            is_case = is_conditional and len(following) < 2 and all(s.has_cue("continuation") for s in following)
            statements = list(_parse_inline_statements(sentence, index, is_case))
            if is_case and (statements or sentence.properties):
                parent = self.case.parent if self.case and self.case.parent else self.passage
                self._enter_passage(Passage(index, parent, len(parent.statements)))
                self.case = self.passage
            elif sentence.has_cue("condition"):
                sentence.has_unread_restriction |= bool(sentence.properties)
                sentence.unread_names |= {*sentence.properties}
                sentence.properties = {}
            if position:
                self.insertion_index = None
            self.passage.sentences.append((index, sentence))
            self.passage.qualified_lines.add(index)
            for statement in statements:
                self._insert_statement(statement)
        self.lead, self.display = sentences[-1], []
        if re.search(r"[.。．]$", self.lead.text):
            self.insertion_index = None

    def _find_display_index(self) -> int:
        statements = self.passage.statements
        return next((k for k, statement in enumerate(statements) if statement in self.display), len(statements))

    def _apply_trailing_cues(self, sentence: Sentence) -> None:
        """Apply what `sentence` says about the display before it."""
        for cue, keyword in (("define_above", Keyword.DEFINE), ("assume_above", Keyword.ASSUME)):
            if sentence.has_cue(cue):
                self.passage.statements = [
                    set_keyword(s, keyword) if s in self.display else s for s in self.passage.statements
                ]
        is_same_sentence = sentence.has_cue("continuation") or sentence.text.startswith("の")
        if is_same_sentence and any(map(sentence.has_cue, ("condition_above", "denial", "rescale"))):
            for statement in self.display:
                self._qualify_statement(statement)

    def _qualify_statement(self, statement: Statement) -> None:
        if isinstance(statement, Chain):
            self.passage.qualified_lines.update(side.line_index for side in statement.sides)

    def _add_display_statement(self, statement: Statement) -> None:
        lead, head = self.lead, parse_head(statement)
        if head and isinstance(statement, Chain) and re.fullmatch(r"-?[\d.]+", statement.sides[1].text):
            if head in self.valued_names:  # a second value belongs to another example
                statement = set_keyword(statement, Keyword.DEFINE)
            self.valued_names.add(head)
        if not self.display and lead.has_cue("assume"):
            statement = set_keyword(statement, Keyword.ASSUME)
        elif lead.has_cue("rescale") or (not self.display and lead.has_cue("define")):
            statement = set_keyword(statement, Keyword.DEFINE)
        if head and isinstance(statement, Chain) and lead.dropped_factor and not self.display:
            name, formula, *_ = statement.sides
            sides = (name, replace(formula, text=f"({lead.dropped_factor}) ({formula.text})"))
            self._insert_statement(Chain(sides, Segment("")))
        is_unread_case = lead.has_cue("condition") and not self.case
        if is_unread_case or lead.has_cue("denial") or lead.has_cue("rescale"):
            self._qualify_statement(statement)
        is_where = isinstance(statement, Chain) and _WHERE.search(statement.segment.lead) and head
        if is_where and self.display and self.insertion_index is None and self.display[-1] in self.passage.statements:
            self.passage.statements.insert(self.passage.statements.index(self.display[-1]), statement)
        else:
            self._insert_statement(statement)
        self.display.append(statement)

    def _insert_statement(self, statement: Statement) -> None:
        """Append `statement`, or put a definition after "where" before the display that uses it."""
        if isinstance(statement, Chain) and is_pointwise_model(statement, self.responses):
            lines = {side.line_index for side in statement.sides}
            self.passages.append(Passage(statement.line_index, self.passage, 0, [statement], qualified_lines=lines))
            self.passage.statements += index_prediction(statement)
        elif self.insertion_index is not None and parse_head(statement):
            self.passage.statements.insert(self.insertion_index, statement)
            self.insertion_index += 1
        else:
            self.passage.statements.append(statement)


def _is_conclusion(statement: Chain, proof: Sequence[Chain]) -> bool:
    """Whether `statement` of a theorem is what `proof` derives, as opposed to a model, assumption or definition."""
    if statement.segment.keyword is not Keyword.NONE:
        return False
    if not (head := parse_head(statement)):
        return True
    if statement.sides[1].sign in DISTRIBUTED_AS:
        return any(parse_head(chain) == head and chain.sides[1].sign == "=" for chain in proof)
    spelling = ARGUMENTS.sub("", statement.sides[0].text)
    first_use = next((chain for chain in proof if spelling in chain.text), None)
    is_model = head.partition("_")[0] in ("y", "Y") and "hat" not in head
    return not is_model and bool(first_use) and parse_head(first_use or statement) == head
