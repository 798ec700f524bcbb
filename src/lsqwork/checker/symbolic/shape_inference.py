"""The scopes of a derivation: the shapes of its names, as declared or as its lines together suggest."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from itertools import pairwise

from msgspec import Struct

from lsqwork.checker.parser import Chain, Declaration, Statement, parse_name, split_sides
from lsqwork.errors import InputError
from lsqwork.notation import Scope, infer_scope, parse
from lsqwork.notation.parser.names import index_sequences
from lsqwork.notation.shape_inference import find_undeclared_symbols, is_linear_algebra, resolve_identity_sizes
from lsqwork.notation.token_tables import FUNCTIONS, GREEK, KEYWORDS
from lsqwork.terms import (
    ONE,
    SCALAR,
    ZERO,
    Add,
    Apply,
    Derivative,
    Distribution,
    Element,
    Relation,
    ShapeError,
    Symbol,
    Term,
    Trait,
    Transpose,
    get_free_symbols,
    get_relations,
    get_shape,
    is_scalar,
    join_name,
    make_label,
    split_name,
)

MAX_JOINT_RELATIONS = 12  # the shapes must go on fitting this many of the first relations, and of the latest
MIN_FIXED_RELATIONS = 4  # after which a new name is first tried with the shapes of the others fixed
_KNOWN_WORDS = "RSS SSE SSR SST TSS ESS MSE Se SR loss cost".split()
_SQUARE_FACTORS = "R D L S V W Sigma Lambda".split()  # of a factorisation such as A = QR
_CALL = re.compile(
    r"((?:\\hat )?\\?[^\W\d][\w{}\\]*?)\s*(?:\\left)?\((?:\s*+\\?[^\W\d][\w{}\\]*+\s*+[,;]?)++(?:\\right)?\)"
)
_INDEXED = re.compile(r"[xy](?:_\{?[ijkn]|[ᵢⱼₖ]|\[[ijk])|[Σ∑]|sum")
_MOMENT = re.compile(r"(?<![A-Za-z\\])[EV]\s*(?:\\left)?\(")
# With any distribution in scope, the parser reads E(b) as an expectation. `RandomModel` attaches the real ones.
_PLACEHOLDER = Distribution(make_label("random"), ZERO, ONE)
_INDEXED_LETTER = re.compile(r"([A-Za-z])(?:_\{?i\b|ᵢ)")
_MODEL_IN_LETTERS = re.compile(
    r"([A-Za-tv-y]) = ((?:[A-Za-zα-ω](?:_?0|₀)? ?[+*·]? ?){2,4}|\w[ *·]?(?:e\^|exp|\w\^)[-−\w(){}/ ]+)"
)
_LINE_MODEL = re.compile(
    r"(?:y|ŷ|y_?hat|\\hat\s*\{?y\}?)\s*=(?!.*(?:[A-Z]\s*x|bar|mean|sum))"
    r"[^=Σ∑^']*(?<![A-Za-z_\\]{3})x(?![\w\u0300-\u0305]|_[a-z{])[^=Σ∑']*"
)


class ProseContext(Struct, frozen=True):
    """What the sentences of notes leave unread in a section, which starts at the line `start_index`."""

    start_index: int = 0
    unread_lines: dict[str, int] = {}  # the number of the first sentence that mentions each base name
    restricted_names: frozenset[str] = frozenset()  # base names with a property that was not understood
    qualified_lines: frozenset[int] = frozenset()  # indices of lines that an unread condition may apply to
    inherited_lines: frozenset[int] = frozenset()  # indices of the statements repeated from earlier sections
    is_open: bool = True  # whether unread text may concern any name
    is_understood: bool = False  # whether every sentence so far is a declaration, a known cue or a mere connective


class Section(Struct, eq=False):
    """A stretch of a sheet in which every name has one shape and one definition."""

    declared: Scope
    scope: Scope
    statements: list[Statement] = []
    texts: tuple[str, ...] = ()  # the relations that the shapes must fit
    sources: tuple[str, ...] = ()  # those that the shapes were inferred from
    errors: dict[Declaration, InputError] = {}
    prose: ProseContext | None = None  # only in notes

    @property
    def inferred_symbols(self) -> list[Symbol]:
        symbols = (symbol for name, symbol in self.scope.names.items() if name not in self.declared.names)
        return [s for s in symbols if isinstance(s, Symbol) and not s.traits & {Trait.SIZE, Trait.FUNCTION}]


def list_relation_texts(chain: Chain) -> Iterator[str]:
    return (f"{left.text} {right.sign} {right.text}" for left, right in pairwise(chain.sides))


def is_line_model(chain: Chain, statements: Sequence[Statement]) -> bool:
    """`y = ax + b`, on a sheet that sums over x and y, names the line and says nothing about the data."""
    if (model := _MODEL_IN_LETTERS.fullmatch(chain.text)) and model[1] not in model[2]:  # s = vt, beside sᵢ and tᵢ
        indexed = {name for statement in statements for name in _INDEXED_LETTER.findall(statement.text)}
        if model[1] in indexed and not indexed.isdisjoint(model[2]) and set(filter(str.isalpha, model[2])) - indexed:
            return True
    return bool(_LINE_MODEL.fullmatch(chain.text)) and any(_INDEXED.search(s.text) for s in statements)


def split_sections(statements: Sequence[Statement], declared: Scope) -> list[Section]:
    """Return the statements in sections. Declaring a name anew starts a new one."""
    declared = prepare_scope(statements, declared)
    sections = [Section(declared, declared)]
    for statement in statements:
        if isinstance(statement, Chain) and is_line_model(statement, statements):
            sections[-1].statements.append(statement)
        else:
            add_statement(sections, statement)
    return sections


def prepare_scope(statements: Sequence[Statement], declared: Scope) -> Scope:
    """Return `declared`, such that E(…) is an expectation if `statements` have one."""
    has_moment = not declared.distributions and any(_MOMENT.search(statement.text) for statement in statements)
    return declared.with_distribution(_PLACEHOLDER) if has_moment else declared


def add_statement(sections: list[Section], statement: Statement) -> None:
    """Append `statement` to the last of `sections`, and infer its shapes."""
    if isinstance(statement, Declaration):
        _add_declaration(sections, statement)
    elif isinstance(statement, Chain):
        for index, text in enumerate(list_relation_texts(statement)):
            with suppress(InputError):
                _include_relation(sections[-1], text, is_first=not index)
    sections[-1].statements.append(statement)


def _add_declaration(sections: list[Section], declaration: Declaration) -> None:
    section = sections[-1]
    try:
        new_symbols = Scope().declare(declaration.text).names
        declared = section.declared.declare(declaration.text)
    except InputError as error:
        section.errors[declaration] = error
        return
    changed = (s for name, s in new_symbols.items() if section.scope.names.get(name, s) != s)
    if any(isinstance(symbol, Symbol) and Trait.SIZE not in symbol.traits for symbol in changed):
        sections.append(Section(declared, declared))
    else:
        section.declared, section.scope = declared, section.scope.declare(declaration.text)


def _include_relation(section: Section, text: str, is_first: bool) -> None:
    """Give shapes to the new names of a relation. One that cannot be made to fit leaves the earlier shapes alone."""
    if is_first and (symbol := _find_new_word(text, section.scope)) and symbol.name not in section.scope.names:
        section.declared, section.scope = section.declared.with_symbols(symbol), section.scope.with_symbols(symbol)
    if variable := _find_gradient_variable(text, section.scope):
        section.declared, section.scope = (
            replace(s, gradient_variable=variable) for s in (section.declared, section.scope)
        )
    term = parse(text, section.scope)
    has_new_names = find_undeclared_symbols([term], section.scope)
    if has_new_names and (extended := _extend_scope(section, text)):
        section.scope, section.sources = extended, (*section.sources, text)
    elif (has_new_names or not is_well_shaped(term) or _treats_scalar_as_array(term, section)) and not _infer_jointly(
        section, text
    ):
        # An ill-shaped relation still shows which names are arrays. As scalars they would hide its mistake.
        for side in split_sides(text) if transposes_scalar(term) else ():
            _infer_jointly(section, side.text)
        alone = infer_scope([text], section.declared)
        section.scope = replace(alone, names={**alone.names, **section.scope.names})
        return
    if isinstance(term := parse(text, section.scope), Distribution) and _is_primitive(term.variable, section):
        section.declared, section.scope = (s.with_distribution(term) for s in (section.declared, section.scope))
    section.texts = (
        *section.texts[:MAX_JOINT_RELATIONS],
        *section.texts[MAX_JOINT_RELATIONS:][-MAX_JOINT_RELATIONS:],
        text,
    )


def _infer_jointly(section: Section, text: str) -> bool:
    """Infer all shapes again with `text`, and return whether they fit every relation. If not, change nothing."""
    sources = (*(source for source in section.sources if source in section.texts), text)
    joint = infer_scope(sources, section.declared)
    terms = (parse(each, joint) for each in (text, *section.texts))
    if not all(map(is_well_shaped, terms)) or _makes_design_square(section, joint):
        return False
    kept = {name: symbol for name, symbol in section.scope.names.items() if name not in joint.names}
    section.scope, section.sources = replace(joint, names={**joint.names, **kept}), sources
    return True


def _extend_scope(section: Section, text: str) -> Scope | None:
    """Return the scope with the new names of `text`, if no earlier name needs another shape. This avoids reparsing."""
    if len(section.texts) < MIN_FIXED_RELATIONS:
        return None
    scope = infer_scope([text], section.scope)
    new_symbols = [s for name, s in scope.names.items() if name not in section.scope.names and isinstance(s, Symbol)]
    term = parse(text, scope)
    is_independent = not any(Trait.SIZE in s.traits or split_name(s.name)[1] == "bar" for s in new_symbols)
    return scope if is_independent and is_well_shaped(term) and not _treats_scalar_as_array(term, section) else None


def _is_primitive(variable: Symbol, section: Section) -> bool:
    """Whether a distribution of `variable` introduces it, rather than being a claim about an estimator."""
    heads = (parse_name(split_sides(text)[0].text) or "" for text in section.texts)
    return not split_name(variable.name)[1] and not any(variable.name in (head, head[:-2]) for head in heads)


def _find_gradient_variable(text: str, scope: Scope) -> str | None:
    """What a bare ∇ differentiates by: the argument of the first loss, or else its likeliest letter."""
    if scope.gradient_variable:
        return None
    head = split_sides(text)[0].text
    if _CALL.fullmatch(head) and (name := parse_name(head[head.index("(") + 1 : -1])):
        return name
    placeholder_scope = replace(scope, gradient_variable="∇")  # a candidate name would then always occur in the term
    names = {symbol.name for symbol in get_free_symbols(parse(text, placeholder_scope))}
    return next((name for name in ("beta", "theta", "w", "x") if name in names), None)


def _find_new_word(text: str, scope: Scope) -> Symbol | None:
    """The E of `E(k) = …` or the RSS of `RSS = …`, which the parser would read as products."""
    head, formula, *_ = (*(side.text for side in split_sides(text)), "")
    if call := _CALL.fullmatch(head):
        name = parse_name(call[1])
        is_reserved = not name or name.partition("_")[0] in (*FUNCTIONS, *KEYWORDS)
        is_moment = name in ("E", "V") and not re.search(
            r"(?:²|\^\{?2|\*\*2|[Σ∑]|sum|\^\{?\\?[Tt]|ᵀ|')", formula.replace("σ²", "").replace("sigma^2", "")
        )
        is_moment |= name in ("E", "V") and not _mentions_argument(head[len(call[1]) :], formula)
        argument = scope.names.get(head[len(call[1]) :].strip("( )"))
        is_moment |= name in ("E", "V") and isinstance(argument, Symbol) and Trait.SEQUENCE in argument.traits
        is_product = re.search(rf"(?<![A-Za-z]){re.escape(call[1])}(?![A-Z]|[a-z]{{2}}|\s*\()", formula)
        return (
            None if is_reserved or is_moment or is_product else Symbol(name or "", traits=frozenset({Trait.FUNCTION}))
        )
    if not (name := _find_own_name(head, formula, scope)):
        return None
    with suppress(InputError):
        return Symbol(name, get_shape(parse(formula, infer_scope([formula], scope))))
    return Symbol(name)


def _mentions_argument(arguments: str, formula: str) -> bool:
    """Whether `formula` has the last name in `arguments`, as that of a loss E(k) does."""
    with suppress(InputError):
        name = parse_name(re.sub(r"\\left|\\right|[()]", "", arguments).rpartition(",")[2].strip())
        return name in infer_scope([formula], Scope()).names
    return True


def _find_own_name(head: str, formula: str, scope: Scope) -> str | None:
    """The first side as one name, if its letters are not the sheet's own, or if it is a weighted mean."""
    base, accent, subscript = split_name(name := parse_name(head) or "")
    if accent == "bar":
        return name if subscript.isalpha() or re.search(r"(?:Σ|∑|sum).*(?:/|\}\{)\W*(?:Σ|∑|sum)", formula) else None
    known = {*scope.names, *re.sub(r"\\?[A-Za-z]{3,}", "", formula)}
    sequences = {s.name for s in scope.names.values() if isinstance(s, Symbol) and Trait.SEQUENCE in s.traits}
    if len(base) < 2 or base not in head or base in (*GREEK, *KEYWORDS) or base[0] == "`":
        return None
    is_total = re.search("Σ|∑|sum|mean", formula)  # which no product with a whole sequence in it could be
    if len(base) <= 3 and set(base[1:]) <= sequences and (is_total or base[0] not in known):  # Sx, sxy, xw
        return join_name(base[0], accent, base[1:] + subscript)
    is_word = sum(letter not in known for letter in base) > 1 and (len(base) > 2 or scope.names)
    return name if is_word or base in _KNOWN_WORDS else None


def settle_shapes(term: Term) -> Term:
    """Size the identities of `term`, reading it element by element if its sequences fit in no other way.

    Raises:
        ShapeError: It fits in neither way.
    """
    try:
        return resolve_identity_sizes(term)
    except ShapeError:
        with suppress(ShapeError):
            return resolve_identity_sizes(index_sequences(term))
        raise


def transpose_gradients(term: Term) -> Term:
    """Return `term` as it reads where the derivative of a scalar by a column is a row."""
    if isinstance(term, Derivative) and not is_scalar(term.variable):
        return Transpose(term)
    return term.map(transpose_gradients)


def is_well_shaped(term: Term) -> bool:
    for has_row_gradients in (False, True) if isinstance(term, Relation) else (False,):
        with suppress(ShapeError):
            settle_shapes(transpose_gradients(term) if has_row_gradients else term)
            return True
    return False


def transposes_scalar(term: Term) -> bool:
    """Whether `term` transposes a name or a sum that is a scalar, which shows that the shapes are not its writer's."""
    for part in term.walk():
        with suppress(ShapeError):
            if isinstance(part, Transpose) and isinstance(part.body, Symbol | Element | Add) and is_scalar(part.body):
                return True
    return False


def _treats_scalar_as_array(term: Term, section: Section) -> bool:
    """Whether the relation transposes or measures a name that has so far passed for a scalar."""
    scalars = {symbol for symbol in section.inferred_symbols if symbol.shape == SCALAR}
    return any(is_linear_algebra(part) and scalars.intersection(get_free_symbols(part)) for part in term.walk())


def _makes_design_square(section: Section, scope: Scope) -> bool:
    """Whether a relation fits only if a rectangular matrix of an earlier definition is square, as A⁻¹A⁻ᵀ does."""
    earlier = (relation for text in section.texts for relation in get_relations(parse(text, section.scope)))
    used = {
        symbol
        for relation in earlier
        if isinstance(relation.left, Symbol | Apply)
        for symbol in get_free_symbols(relation)
    }
    rectangular = (
        s
        for s in section.inferred_symbols
        if s in used and 1 not in s.shape and s.shape.rows != s.shape.columns and s.name not in _SQUARE_FACTORS
    )
    return any(
        isinstance(new := scope.names.get(s.name), Symbol) and new.shape.rows == new.shape.columns != 1
        for s in rectangular
    )
