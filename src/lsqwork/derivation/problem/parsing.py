"""Parsing and validation of a problem, and the section that states it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lsqwork import limits
from lsqwork.algebra import UnsupportedTermError
from lsqwork.derivation.builder import Derivation
from lsqwork.derivation.declaration_text import describe_symbols
from lsqwork.derivation.problem.entrywise import find_generic_entry
from lsqwork.derivation.problem.roles import find_scale_parameters, find_weights, infer_roles
from lsqwork.derivation.problem.standard_form import convert_constraint, convert_to_matrix_form, expand_notation
from lsqwork.document import ItemList
from lsqwork.errors import InputError, LimitError, Span
from lsqwork.i18n import Message
from lsqwork.notation import Scope, canonicalize_name, format_shape, parse_with_inference
from lsqwork.notation.scope_inference import infer_scope
from lsqwork.notation.token_tables import to_halfwidth
from lsqwork.numeric import ClaimTester
from lsqwork.rules.indexing import stack
from lsqwork.terms import (
    CONSTANT,
    DOTS,
    ZERO,
    Call,
    Covariance,
    Derivative,
    Dimension,
    Element,
    Moment,
    Norm,
    Pow,
    Relation,
    Symbol,
    Term,
    Trait,
    WeightedNorm,
    compute_degree,
    get_defined_symbol,
    get_free_indices,
    get_free_symbols,
    get_free_variables,
    get_index_bounds,
    get_rational_value,
    get_relations,
    get_shape,
    is_complex,
    is_scalar,
    make_equation,
    make_fresh_name,
)

DEFAULT_NAMES = {"minimize": "JLEF", "grad": "fghF"}  # for an unnamed function
# Matches `J =`, `J(a, b) =`, `\mathcal{L}_{reg} =` and `chi^2 =`.
NAME_PREFIX_PATTERN = re.compile(
    r"""\s*(?:\\(?:math[a-z]+|text|operatorname)\s*\{(?P<styled>\w+)\}|(?P<name>\\?[^\W\d_Σ²]+))
    (?P<subscript>_(?:[^\W²]+|\{\w+\})|[0-9])?(?P<square>²|(?:\^|\*\*)(?:2|\{2\}))?\s*(?:\([^=()]*\))?\s*:?=""",
    re.VERBOSE,
)


class Problem(NamedTuple):
    derivation: Derivation  # states the problem
    function: Relation
    variables: list[Symbol]
    constraints: list[Relation]
    targets: list[Term]  # what to differentiate by: each variable, or the entry of it that `grad` names


def parse_problem(command: str, text: str, wrt: Sequence[str], let: str, subject_to: Sequence[str] = ()) -> Problem:
    """Parse a problem, and start its derivation.

    Raise InputError unless `text` is a real scalar expression and `subject_to` are linear equations in the variables
    `wrt`. Raise LimitError if they are too large.
    """
    names = list(dict.fromkeys(canonicalize_name(name) for name in wrt if name.strip()))
    if not names:
        raise InputError("derivation.error.no-variable").with_option("wrt")
    if len(names) > limits.UNKNOWNS:
        raise LimitError("derivation.error.unknowns", limit=limits.UNKNOWNS).with_option("wrt")
    name, text = _split_name_prefix(text)
    declared = Scope().declare(let)
    scope = infer_scope([text, *subject_to], declared, names) if subject_to else declared
    parsed = parse_with_inference(text, scope, names)
    terms = [parsed.term, *(parse_with_inference(equation, parsed.scope, names).term for equation in subject_to)]
    for term in terms:
        check_limits(term)
    variables = [_find_variable(name, terms, allows_entry=command == "grad") for name in names]
    if command == "minimize":
        candidates = [*find_weights(parsed.term, variables), *find_scale_parameters(parsed.term)]
        positive = [s.replace(traits=s.traits | {Trait.POSITIVE}) for s in candidates if s.name not in declared.names]
        parsed = parse_with_inference(text, parsed.scope.with_symbols(*positive), names)
    body, d = parsed.term, Derivation(title=Message(f"derivation.{command}.title"))
    _check_function(body, text, declared)
    d.scope = parsed.scope
    variables = d.vary(*(d.scope.names.get(x.name, x) for x in variables))
    targets = [x if x.name == target else _parse_entry(d, target, x) for x, target in zip(variables, names)]
    d.roles = infer_roles(body, variables)
    constraints = [*_parse_constraints(d, equation) for equation in subject_to]
    if len(constraints) > limits.UNKNOWNS:
        raise LimitError("derivation.error.constraints", limit=limits.UNKNOWNS).with_option("subject_to")
    with d.section("problem"):
        d.write(d.get_message(f"{command}.goal", variables=targets))
        is_name_free = name and get_defined_symbol(make_equation(name, body)).name not in d.scope.names
        function = d.define(name if name and is_name_free else _make_default_name(d, command), body)
        if constraints:
            d.say("subject-to")
            with d.assuming():
                d.assume(*constraints)
        add_declarations(d, declared, [body, *constraints])
        is_length = isinstance(body, WeightedNorm) or (isinstance(body, Norm) and body.kind != "1")
        if command == "minimize" and is_length:
            d.say("square")
            function = d.define(_make_default_name(d, command), body**2)
        if command == "minimize":
            function = expand_notation(d, function)
        if targets == variables and not (constraints and find_generic_entry([function.right, *constraints], variables)):
            function = convert_to_matrix_form(d, function)
            constraints = [convert_constraint(d, constraint) for constraint in constraints]
    return Problem(d, function, variables, constraints, targets)


def _make_default_name(d: Derivation, command: str) -> Symbol:
    return Symbol(make_fresh_name(DEFAULT_NAMES[command], d.scope.reserved_names))


def add_declarations(d: Derivation, declared: Scope, terms: Sequence[Term]) -> None:
    """List the variables of `terms` that are in `declared`, then those whose shapes were inferred."""
    for key, is_declared in (("declared", True), ("assumed", False)):
        if symbols := [s for s in get_free_variables(*terms) if bool(declared.resolve_name(s.name)) == is_declared]:
            d.say(key)
            d.add_item(ItemList(tuple(describe_symbols(symbols))))


def _split_name_prefix(text: str) -> tuple[Term | None, str]:
    """Return the name in `text` if it has the form `J = …`, and the expression."""
    if not (prefix := NAME_PREFIX_PATTERN.match(to_halfwidth(text))):
        return None, text
    name = Symbol(canonicalize_name((prefix["styled"] or prefix["name"]) + (prefix["subscript"] or "")))
    return name**2 if prefix["square"] else name, text[prefix.end() :]


def _check_function(term: Term, text: str, scope: Scope) -> None:
    """Raise InputError unless `term`, which was parsed from `text`, is a real scalar with a value."""
    span = Span(text, 0, len(text))
    if get_relations(term):
        raise InputError("derivation.error.relation").with_location(span)
    if not is_scalar(term):
        shape = format_shape(get_shape(term), text, scope)
        raise InputError("derivation.error.not-scalar", shape=shape).with_location(span)
    _check_closed(term, span)
    outcome = ClaimTester([make_equation(Call("Im", term), ZERO)]).search_generic(3 if is_complex(term) else 1)
    if not (outcome and isinstance(outcome, int)):
        raise InputError(f"derivation.error.{'not-real' if outcome else 'no-value'}").with_location(span)


def _check_closed(term: Term, span: Span) -> None:
    if indices := get_free_indices(term):
        raise InputError("derivation.error.free-index", index=indices[0].name).with_location(span)
    if term.contains(Derivative | Moment | Covariance) or not {CONSTANT, DOTS}.isdisjoint(term.walk()):
        raise InputError("derivation.error.operator").with_location(span)


def _parse_constraints(d: Derivation, text: str) -> list[Relation]:
    """Parse the equations in `text`. Raise InputError unless each is linear in the unknowns."""
    span, equations = Span(text, 0, len(text)), []
    relations = get_relations(d(text))
    if not relations or any(relation.sign != "=" for relation in relations):
        raise InputError("derivation.error.not-equation").with_location(span)
    for equation in relations:
        if (degree := compute_degree(equation, d.unknowns)) != 1:
            key = "nonlinear" if degree else "no-unknown"
            raise InputError(f"derivation.error.{key}", unknowns=[x.name for x in d.unknowns]).with_location(span)
        if len(indices := get_free_indices(equation)) == 1:
            with suppress(UnsupportedTermError):
                equation = get_relations(stack(indices[0])(equation))[0]
        entries = (entry for entry in equation.find_all(Element) if entry.base in d.unknowns)
        if get_free_indices(equation) or any(_is_fixed_entry_of_symbolic_size(entry) for entry in entries):
            raise InputError("derivation.error.entries").with_location(span)
        _check_closed(equation, span)
        equations.append(equation)
    return equations


def _is_fixed_entry_of_symbolic_size(entry: Element) -> bool:
    return not get_free_indices(entry) and not all(isinstance(size, int) for size in get_shape(entry.base))


def check_limits(term: Term) -> None:
    """Raise LimitError early for a term that would exhaust the work budget."""
    level = [term]
    if term.node_count > limits.PROBLEM_SIZE:
        raise LimitError("derivation.error.too-large", limit=limits.PROBLEM_SIZE)
    for _ in range(limits.PROBLEM_DEPTH):
        level = [child for node in level for child in node.children]
    if level:
        raise LimitError("maths.too-deep", limit=limits.PROBLEM_DEPTH)
    exponents = (get_rational_value(power.exponent) for power in term.find_all(Pow) if get_free_symbols(power))
    if any(exponent and abs(exponent) > limits.DEGREE for exponent in exponents):
        raise LimitError("maths.exponent", limit=limits.DEGREE)


def _find_variable(name: str, terms: Sequence[Term], allows_entry: bool) -> Symbol:
    """Return the symbol `name` or, if `allows_entry`, the vector or matrix of which `name` is an entry."""
    candidates = [symbol for symbol in get_free_variables(*terms) if Trait.FUNCTION not in symbol.traits]
    variable = next((symbol for symbol in candidates if symbol.name == name), None)
    if variable is None and allows_entry:
        variable = next((s for s in candidates if s.name == name.rpartition("_")[0] and not is_scalar(s)), None)
    if variable is None:
        names = [symbol.name for symbol in candidates]
        raise InputError("derivation.error.absent", name=name, names=names).with_option("wrt")
    return variable


def _parse_entry(d: Derivation, name: str, array: Symbol) -> Term:
    """Return the entry `name` of `array`. Raise InputError unless it is in range and can vary by itself."""
    entry, sizes = d(name), array.shape.axes

    def is_in_range(index: Term, size: Dimension) -> bool:
        first, last = map(get_rational_value, get_index_bounds(size))
        value = get_rational_value(index)
        return isinstance(index, Symbol) if value is None else (first or 0) <= value <= (last or value)

    is_entry = isinstance(entry, Element) and is_scalar(entry) and all(map(is_in_range, entry.indices, sizes))
    if not is_entry or array.traits - {Trait.SEQUENCE, Trait.POSITIVE, Trait.NONNEGATIVE, Trait.INVERTIBLE}:
        raise InputError("derivation.error.entry", name=name, array=array.name).with_option("wrt")
    return entry
