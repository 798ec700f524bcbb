"""Passages to sections: each gets the declarations and definitions that it inherits, and its shapes are inferred."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from itertools import islice, starmap

from msgspec import Struct

from lsqwork.checker.notes.outline import Passage
from lsqwork.checker.notes.rows import ARGUMENTS, list_names, parse_head
from lsqwork.checker.notes.sentences import list_base_names
from lsqwork.checker.parser import Chain, Declaration, Statement, parse_name
from lsqwork.checker.segmenter import Keyword
from lsqwork.checker.source import SourceLine
from lsqwork.checker.symbolic.diagnosis import MAX_ATTEMPTS, list_edits
from lsqwork.checker.symbolic.objective import is_loss_name
from lsqwork.checker.symbolic.shape_inference import (
    ProseContext,
    Section,
    add_statement,
    is_well_shaped,
    list_relation_texts,
    prepare_scope,
    transposes_scalar,
)
from lsqwork.errors import InputError
from lsqwork.notation import Scope, parse
from lsqwork.notation.namespace import parse_dimension
from lsqwork.notation.scope import PROPERTY_TRAITS
from lsqwork.terms import Relation, Shape, Symbol, Term, Trait, split_name

MAX_INHERITED = 12  # the latest statements that a passage inherits
_SHAPE_MISTAKES = ("missing_transpose", "gram_order", "commuted_product", "missing_identity")
_SUM_OF_SIZES = re.compile(r"([kmnp]) = ([kmnp]_\d ?\+ ?[kmnp]_\d)")  # of the blocks of a partitioned matrix
_LOSS_CALL = re.compile(r"(?<![A-Za-z\\])(\\hat\{[JL]\}|[JLR])\((?:w|\\beta|\\theta)\)")
_DESIGN_NAMES = frozenset({"X", "Phi"})
_COVARIANCE = re.compile(r"[~∼].*, ?(?:\\sigma\^\{?2\}? ?)?\\?(V|Sigma|Omega) ?(?:\\right)?\)$")
_NUMERIC_VALUE = re.compile(
    r"(?:[-+\d\s.,&/(){}\[\]]|\\(?:\\|times|cdot|frac|left|right|(?:begin|end)\{\w+\}))+|.*\d\.\d.*"
)


class Inheritance(Struct):
    """What earlier passages have stated. `premises` are definitions by name, and assumptions by text."""

    shapes: dict[str, Shape] = {}
    properties: dict[str, set[str]] = {}
    premises: dict[str, Chain] = {}
    declarations: list[Declaration] = []
    restricted_names: set[str] = set()
    is_understood: bool = True

    def add_passage(self, passage: Passage, count: int | None = None) -> Inheritance:
        """Return this with the sentences of `passage` and its first `count` statements added."""
        shapes: dict[str, Shape] = {}
        properties: dict[str, set[str]] = {}
        restricted_names = set(self.restricted_names)
        for _, sentence in passage.sentences:
            shapes = sentence.shapes | shapes
            for name, adjectives in sentence.properties.items():
                properties[name] = properties.get(name, set()) | adjectives
            restricted_names |= sentence.unread_names if sentence.has_unread_restriction else set()
        statements = passage.statements[:count]
        for match in filter(None, (_COVARIANCE.search(statement.text) for statement in statements)):
            properties[match[1]] = {*properties.get(match[1], ()), "positive-definite"}
        return Inheritance(
            self.shapes | shapes,
            {name: old for name, old in self.properties.items() if name not in shapes} | properties,
            _add_premises(self.premises, statements),
            [*self.declarations, *(s for s in statements if isinstance(s, Declaration))],
            restricted_names,
            self.is_understood and all(sentence.is_understood for _, sentence in passage.sentences),
        )


def _add_premises(inherited: dict[str, Chain], statements: Sequence[Statement]) -> dict[str, Chain]:
    """Return `inherited` with the definitions and assumptions of `statements` last.

    Of two equations for one name, the second is a definition only if it has new names.
    """
    premises: dict[str, Chain] = {}
    for chain in (statement for statement in statements if isinstance(statement, Chain)):
        head = parse_head(chain) or ("`objective`" if chain.text.startswith("∇") else "")
        names = list_base_names(chain.text)
        is_new = head and (head not in premises or not names <= list_base_names(premises[head].text))
        is_layout = "matrix" in chain.sides[1].text and "dots" in chain.sides[1].text  # y = [y₁ … yₙ]
        is_stated = chain.segment.keyword in (Keyword.ASSUME, Keyword.DEFINE)
        is_stated &= chain.sides[1].sign not in "<≤>≥"  # a constraint belongs to its own problem
        is_update = "nabla" in chain.sides[1].text and "nabla" not in chain.sides[0].text  # θ := θ − α∇J
        if not is_update and (is_stated or (is_new and not is_layout and split_name(head)[1] != "bar")):
            premises.pop(head, None)
            premises[head or chain.text] = _truncate_chain(chain)
    return {key: chain for key, chain in inherited.items() if key not in premises} | premises


def _truncate_chain(chain: Chain) -> Chain:
    """Return `chain` up to the last side that has a new name. The later ones cannot change what it defines."""
    names, count = set[str](), 2
    for position, side in enumerate(chain.sides, 1):
        count = count if list_base_names(side.text) <= names else max(count, position)
        names |= list_base_names(side.text)
    return replace(chain, sides=chain.sides[:count])


def build_sections(passages: Sequence[Passage], lines: Sequence[SourceLine], declared: Scope) -> Iterator[Section]:
    """Yield the sections of the passages that have a display. `declared` holds throughout."""
    latest, inherited_by_passage = Inheritance(), dict[Passage, Inheritance]()
    for passage in passages:
        parent = passage.parent
        inheritance = inherited_by_passage[parent].add_passage(parent, passage.parent_count) if parent else latest
        inherited_by_passage[passage], own = inheritance, inheritance.add_passage(passage)
        latest = latest if parent else own
        if all(lines[statement.line_index].is_prose for statement in passage.statements):
            continue
        is_case = passage.parent and passage.sentences and passage.sentences[0][1].has_cue("condition")
        premises = _select_premises(passage.statements, inheritance.premises, is_case=bool(is_case))
        context = ProseContext(
            passage.start_index,
            {name: lines[index].number for index, s in reversed(passage.sentences) for name in s.unread_names},
            frozenset(own.restricted_names),
            frozenset(passage.qualified_lines),
            is_open=any(sentence.has_unread_restriction for _, sentence in passage.sentences),
            is_understood=own.is_understood,
        )
        statements = [*premises, *passage.statements]
        shapes: tuple[dict[str, Shape], ...] = (own.shapes, Inheritance().add_passage(passage).shapes, {})
        scopes = [_build_scope(each, inheritance.declarations, statements, declared) for each in shapes]
        for section, repeated in _infer_sections(premises, passage.statements, scopes):
            inherited_lines = frozenset(side.line_index for chain in repeated for side in chain.sides)
            section.prose = replace(context, inherited_lines=inherited_lines, is_open=context.is_open or bool(repeated))
            section.scope = _add_properties(section.scope, own.properties)
            yield section


def _build_scope(
    shapes: dict[str, Shape], declarations: list[Declaration], statements: list[Statement], declared: Scope
) -> Scope:
    """Return `declared` with the `declarations`, and with the `shapes` of the names that `statements` use."""
    names = {*list_base_names(statement.text) for statement in statements}
    sums = (_SUM_OF_SIZES.fullmatch(statement.text) for statement in statements)
    totals = {parse_dimension(match[1]): parse_dimension(match[2]) for match in sums if match}
    scope = Scope().with_symbols(
        *(
            Symbol(name, Shape(*(totals.get(size, size) for size in shape)))
            for name, shape in shapes.items()
            if split_name(name)[0] in names
        )
    )
    functions = {parse_name(name) for statement in statements for name in _LOSS_CALL.findall(statement.text)}
    scope = scope.with_symbols(
        *(Symbol(name, traits=frozenset({Trait.FUNCTION})) for name in sorted(filter(None, functions)))
    )
    for declaration in declarations:
        with suppress(InputError):
            scope = scope.declare(declaration.text)
    distributions = (*declared.distributions, *scope.distributions)
    scope = replace(
        declared,
        names={**scope.names, **declared.names},
        distributions=distributions,
        design_names=_DESIGN_NAMES,
        vector_names=frozenset(("Y", "Y_hat") if names & {"beta", "theta"} else ()),
    )
    return prepare_scope(statements, scope)


def _infer_sections(
    premises: list[Chain], statements: list[Statement], scopes: Sequence[Scope]
) -> Iterator[tuple[Section, list[Chain]]]:
    """Yield each section with the statements that it repeats. A letter that is reused in another shape starts one.

    `scopes` have the shapes that all sentences state, those of this passage alone, and none.
    """
    section, repeated = _repeat_premises(Section(scopes[0], scopes[0]), premises)
    sections = [section]
    for position, statement in enumerate(statements):
        add_statement(sections, statement)
        if isinstance(statement, Chain) and (restarted := _restart_section(statement, sections[-1], scopes)):
            sections[-1].statements.pop()
            yield from ((section, repeated) for section in sections if section.statements != repeated)
            earlier = [s for s in statements[:position] if s.line_index != statement.line_index]
            candidates = _add_premises({parse_head(chain) or chain.text: chain for chain in premises}, earlier)
            section, repeated = _repeat_premises(restarted, _select_premises(statements[position:], candidates))
            section.statements.append(statement)
            sections = [section]
    yield from ((section, repeated) for section in sections)


def _repeat_premises(section: Section, premises: Sequence[Chain]) -> tuple[Section, list[Chain]]:
    """Return `section` with those of `premises` that fit it as its statements, and those."""
    repeated: list[Chain] = []
    for premise in premises:
        trial = replace(section, statements=[])
        add_statement([trial], premise)
        if not _list_misfits(premise, trial.scope) and _is_readable(replace(premise, sides=premise.sides[:2]), trial):
            section, repeated = trial, [*repeated, premise]
    return replace(section, statements=[*repeated]), repeated


def _is_readable(chain: Chain, section: Section) -> bool:
    with suppress(InputError):
        return all(parse(text, section.scope) for text in list_relation_texts(chain))
    return False


def _list_misfits(chain: Chain, scope: Scope) -> list[Term]:
    """Return the relations of `chain` that can be parsed, but are ill-shaped in `scope`."""
    terms = []
    for text in list_relation_texts(chain):
        with suppress(InputError):
            terms.append(parse(text, scope))
    return [term for term in terms if not is_well_shaped(term) or transposes_scalar(term)]


def _restart_section(chain: Chain, section: Section, scopes: Sequence[Scope]) -> Section | None:
    """Return a new section that `chain` fits, if it reuses a letter of `section` in another shape."""
    misfits = _list_misfits(chain, section.scope)
    if all(not transposes_scalar(term) and _has_shape_correction(term) for term in misfits):
        return None
    names = {name: symbol for name, symbol in scopes[0].names.items() if name != parse_head(chain)}
    others = scopes[1:2] if "matrix" in chain.text else scopes[1:]  # blocks need their stated sizes
    for scope in dict.fromkeys([replace(scopes[0], names=names), *others]):
        add_statement([restarted := Section(scope, scope)], chain)
        loses_shape = any(
            _loses_shape(symbol, section.scope.names.get(symbol.name), is_stated=symbol.name in scopes[1].names)
            for symbol in restarted.inferred_symbols
            if symbol.name != parse_head(chain)
        )
        if not (loses_shape or _list_misfits(chain, restarted.scope)):
            return restarted
    return None


def _loses_shape(new: Symbol, old: Term | None, is_stated: bool) -> bool:
    """Whether a matrix becomes a scalar, or a stated rectangular one square. Then a false line could verify."""
    if not isinstance(old, Symbol) or 1 in old.shape:
        return False
    is_rectangular = is_stated and old.shape.rows != old.shape.columns
    return new.shape.rows == new.shape.columns and (is_rectangular or new.shape.rows == 1)


def _has_shape_correction(term: Term) -> bool:
    """Whether an edit such as adding a transpose makes `term` well-shaped."""
    edits = islice(list_edits(term, None), MAX_ATTEMPTS) if isinstance(term, Relation) else ()
    return any(mistake in _SHAPE_MISTAKES and is_well_shaped(edited) for mistake, edited in edits)


def _select_premises(statements: Sequence[Statement], premises: dict[str, Chain], is_case: bool = False) -> list[Chain]:
    """Return the latest loss and the `premises` that the names of `statements` reach, but no name defined anew.

    A special case defines nothing anew: its equations are claims about the general definitions. The values of a
    worked example apply only where there are more numbers.
    """
    names = {*_list_chain_names(statement) for statement in statements if isinstance(statement, Chain)}
    redefined = set() if is_case else set(map(parse_head, statements))
    has_numbers = any(map(_has_numeric_value, statements))
    candidates = {
        key: chain
        for key, chain in premises.items()
        if key not in redefined and (has_numbers or not _has_numeric_value(chain))
    }
    own = _add_premises({}, statements)
    losses = (
        ()
        if any(starmap(_is_loss, own.items()))
        else (key for key in reversed(candidates) if _is_loss(key, candidates[key]))
    )
    loss_name = next(iter(losses), None)
    selected: set[str] = set()
    for key, chain in [*reversed(candidates.items())] * 2:  # a definition may use a later one
        subjects = {key, *_list_head_names(chain)} if parse_head(chain) else _list_chain_names(chain)
        is_reached = key != "`objective`" and not names.isdisjoint(subjects)
        is_reached |= key == loss_name and len(_list_bases(names) & _list_bases(_list_chain_names(chain))) > 1
        if is_reached and len(selected) < MAX_INHERITED:
            selected.add(key)
            names |= _list_chain_names(chain)
    return [chain for key, chain in candidates.items() if key in selected]


def _list_chain_names(chain: Chain) -> set[str]:
    return {*list_names(side.text) for side in chain.sides}


def _list_bases(names: set[str]) -> set[str]:
    """S_xy counts as x and y."""
    return {*(name[2:] if re.fullmatch("[Ss]_[xy]+", name) else [split_name(name)[0]]) for name in names} - {"i", "n"}


def _list_head_names(definition: Chain) -> frozenset[str]:
    return list_names(ARGUMENTS.sub("", definition.sides[0].text)) - {"i", "j", "k"}


def _is_loss(name: str, definition: Chain) -> bool:
    return is_loss_name(name) and bool(re.search(r"\^\{?2|²|\^T|'", definition.text))


def _has_numeric_value(statement: Statement) -> bool:
    """Whether `statement` gives a name a value in numbers other than 0 and 1."""
    sides = statement.sides[1:] if isinstance(statement, Chain) and parse_head(statement) else ()
    return any(_NUMERIC_VALUE.fullmatch(side.text) and side.text not in ("0", "1") for side in sides)


def _add_properties(scope: Scope, properties: dict[str, set[str]]) -> Scope:
    """Return `scope` with the traits of `properties` on its square matrices."""
    for name, adjectives in properties.items():
        symbol = scope.names.get(name)
        if isinstance(symbol, Symbol) and symbol.shape.rows == symbol.shape.columns != 1:
            traits = {*symbol.traits, *(trait for adjective in adjectives for trait in PROPERTY_TRAITS[adjective])}
            traits |= {Trait.SYMMETRIC} if Trait.DIAGONAL in traits else set()
            scope = scope.with_symbols(symbol.replace(traits=frozenset(traits)))
    return scope
