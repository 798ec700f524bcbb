"""Parsing of sums, products and derivatives, whose operand extends to the end of the following product."""

from contextlib import suppress
from functools import partial
from itertools import takewhile

from lsqwork.notation.parser.brackets import parse_arguments
from lsqwork.notation.parser.core import Parser
from lsqwork.notation.parser.names import INDEX_LETTERS
from lsqwork.notation.token_stream import CLOSING_BRACKETS
from lsqwork.terms import (
    ONE,
    TWO,
    Array,
    Derivative,
    Div,
    Element,
    Product,
    Shape,
    ShapeError,
    Sum,
    Symbol,
    Term,
    Trait,
    Transpose,
    depends_on,
    get_shape,
    make_fresh_index,
    make_index_symbol,
)

NAME_START_KINDS = ("word", "over", "{")


def parse_reduction(parser: Parser) -> Term:
    """Parse Σ or ∏ with its limits and operand."""
    operator = parser.consume()
    is_keyword = operator.text in ("sum", "prod")
    if parser.lookahead_is("_", "word") and Trait.SEQUENCE in parser.get_traits(parser.peek(1).text):
        parser.consume()  # `sum_xy`, a variable name from program code
    index, lower, upper = _parse_limits(parser)
    parser.sum_indices.append(index)
    is_call = is_keyword and parser.is_adjacent("(") and not _has_index_after_bracket(parser)
    is_raised = parser.lookahead_is("(") and parser.peek(parser.find_closer() + 1).kind == "^"
    is_call ^= is_raised and parser.choose_alternative()  # Σ(u)² can be a sum of squares or a squared sum
    has_division = not is_call and any(parser.peek(k).kind == "/" for k in parser.iter_level_offsets())
    parse_summand = partial(parser.parse_product, lambda: _is_summand_end(parser, index))
    body = parser.parse_primary() if is_call else parser.parse_signed(parse_summand)
    parser.sum_indices.pop()
    body, index, (first, last) = parser.bind_index(body, index)
    node = Sum if operator.kind == "Σ" else Product
    has_constant_divisor = has_division and isinstance(body, Div) and not depends_on(body.denominator, [index])
    if isinstance(body, Div) and has_constant_divisor and (node is Sum or parser.choose_alternative()):
        return node(body.numerator, index, lower or first, upper or last) / body.denominator
    return node(body, index, lower or first, upper or last)


def _parse_limits(parser: Parser) -> tuple[Symbol | None, Term | None, Term | None]:
    index = lower = upper = None
    if _has_implicit_subscript(parser, "word", "(") and parser.peek().text in INDEX_LETTERS:
        return make_index_symbol(parser.consume().text), None, None  # Σi xi
    if any(parser.lookahead_is(*kinds.split()) for kinds in ("( word =", "[ word =", "_ { word = number to")):
        parser.accept("_")
        closer, index = CLOSING_BRACKETS[parser.consume().kind], make_index_symbol(parser.consume().text)
        parser.consume()
        lower = parser.parse_primary()
        if not (parser.accept("to") or parser.accept("dots") or parser.accept(",", "dots", ",") or parser.accept(",")):
            raise parser.make_error("expected", sign="..")
        upper = parser.parse_expression()
        parser.expect(closer)
        return index, lower, upper
    for _ in range(2):
        if parser.accept("_"):
            is_braced = parser.accept("{") or parser.accept("(")
            index = make_index_symbol(parser.expect("word").text)
            if parser.accept("="):
                lower = parser.parse_expression() if is_braced else parser.parse_primary()
            if is_braced and not (parser.accept("}") or parser.accept(")")):
                raise parser.make_error("expected", sign="}")
        elif parser.accept("^"):
            upper = parser.parse_letter() if parser.lookahead_is("word") else parser.parse_primary()
    return index, lower, upper


def _has_implicit_subscript(parser: Parser, *operand_kinds: str) -> bool:
    """Whether an adjacent name, a space and an operand follow, as in `Σi xi` and `∇w J`."""
    return parser.is_adjacent("word") and parser.peek(1).has_leading_space and parser.peek(1).kind in operand_kinds


def _has_index_after_bracket(parser: Parser) -> bool:
    """Whether a later factor uses the index, so that `sum(x_i - m)(y_i - k)` cannot be a call."""
    after = parser.find_closer() + 1
    rest = takewhile(lambda t: t.kind not in "Σ∏", map(parser.peek, range(after, parser.find_product_end(after, "/"))))
    return len(parser.sum_indices) == 1 and any(t.text in INDEX_LETTERS and parser.is_index(t.text) for t in rest)


def _is_summand_end(parser: Parser, index: Symbol | None) -> bool:
    """Whether the next factor or divisor is another Σ or ∏ that does not depend on the explicit `index`."""
    offset = int(parser.peek().kind in "*/")
    while parser.lookahead_is("/") and parser.peek(offset).kind in "({":
        offset += 1
    if parser.peek(offset).kind not in "Σ∏":
        return False
    words = [t.text for t in map(parser.peek, range(offset, parser.find_product_end(offset))) if t.kind == "word"]
    has_own_index = parser.peek(offset + 1).kind == "_"
    return not (index and has_own_index and words[:1] != [index.name] and index.name in words)


def parse_gradient(parser: Parser) -> Term:
    parser.consume()
    is_second_order = parser.accept("^") and parser.parse_primary() == TWO
    if parser.accept("_"):
        variable = parser.parse_primary() if parser.peek().kind in ("{", "over") else _parse_variable_name(parser)
    elif _has_implicit_subscript(parser, "word", "(", "‖") and parser.peek().text.islower():
        variable = _parse_variable_name(parser)  # ∇w J
    elif parser.lookahead_is("(") and parser.peek(max(2, parser.find_closer() - 2)).kind == ",":
        *bodies, variable = parse_arguments(parser)  # grad(f, x)
        if len(bodies) != 1:
            raise parser.make_unexpected_error()
        return Derivative(bodies[0], variable)
    elif parser.scope.differential_variable:
        variable = parser.scope.differential_variable
    elif parser.scope.gradient_variable:
        variable = parser.scope.names.get(parser.scope.gradient_variable, Symbol(parser.scope.gradient_variable))
    else:
        raise parser.make_error("gradient-variable")
    is_second_order = is_second_order or (parser.accept("^") and parser.parse_primary() == TWO)
    body = parser.parse_signed(parser.parse_product)
    return _make_derivative(parser, Derivative(body, variable) if is_second_order else body, variable)


def _make_derivative(parser: Parser, body: Term, variable: Term) -> Term:
    """For two vectors, return the Jacobian; its alternative interpretation is the transpose."""
    with suppress(ShapeError):
        (m, width), (n, other) = get_shape(body), get_shape(variable)
        if width == other == 1 and 1 not in (m, n):
            j = make_fresh_index(body)
            k = make_fresh_index(body, j)
            jacobian = Array(Derivative(Element(body, (j,)), Element(variable, (k,))), (j, k), Shape(m, n))
            return jacobian.T if parser.choose_alternative() else jacobian
    return Derivative(body, variable)


def _parse_variable_name(parser: Parser) -> Term:
    name = parser.expect("word").text
    has_suffix = parser.is_adjacent("accent") or parser.lookahead_is("_")
    return parser.parse_name(name) if has_suffix else parser.scope.names.get(name, Symbol(name))


def parse_derivative(parser: Parser) -> Term | None:
    """Parse `∂D/∂a`, `d/da …` or `\\frac{\\partial^2 D}{\\partial a \\partial b}`; return None for anything else."""
    if parser.lookahead_is("∂", "_", "word") or parser.lookahead_is("∂", "_", "{"):
        return parse_gradient(parser)
    if parser.lookahead_is("(") and _is_d_token(parser, 1) and parser.peek(2).kind == "/" and _is_d_token(parser, 3):
        last = parser.find_closer()  # (d/da) f
        is_operator = parser.peek(last).kind == ")" and parser.peek(4).kind in NAME_START_KINDS
        if is_operator and not any(t.has_leading_space or t.kind in "(^" for t in map(parser.peek, range(4, last))):
            parser.remove_brackets()
    is_frac = parser.lookahead_is("frac", "{")
    start = 2 * is_frac
    if not _is_d_token(parser, start):
        return None
    separator = parser.find_closer(2) if is_frac else parser.find_product_end(1, "/")
    denominator_start = separator + 1 + is_frac
    if not (parser.peek(separator).kind == ("}" if is_frac else "/") and _is_d_token(parser, denominator_start)):
        return None
    d, following = parser.peek(denominator_start), parser.peek(denominator_start + 1)
    if d.kind == "word" and following.kind not in NAME_START_KINDS:
        return None
    end = parser.position + separator
    parser.position += start + 1
    order = parser.parse_primary() if parser.accept("^") else ONE  # repeated in the denominator
    body = parser.parse_product(lambda: parser.position >= end) if parser.position < end else None
    parser.expect("}" if is_frac else "/")
    if is_frac:
        parser.expect("{")
    variables = _parse_variables(parser)
    if is_frac:
        parser.expect("}")
    body = body or parser.parse_signed(parser.parse_product)
    if order == ONE and variables[1:] == variables[:1]:  # with respect to σ², not twice to σ
        return Derivative(body, variables[0]) / (TWO * variables[0])
    for variable in reversed(variables):
        is_row = isinstance(variable, Transpose)
        body = Derivative(body, *variable.children).T if is_row else _make_derivative(parser, body, variable)
    return body


def _is_d_token(parser: Parser, offset: int) -> bool:
    return parser.peek(offset).kind == "∂" or (parser.peek(offset).kind, parser.peek(offset).text) == ("word", "d")


def _parse_variables(parser: Parser) -> list[Term]:
    variables: list[Term] = []
    while not variables or (parser.lookahead_is("∂") and parser.peek(parser.find_product_end(1, "/")).kind != "/"):
        parser.consume()
        variable = parser.parse_name(parser.consume().text) if parser.lookahead_is("word") else parser.parse_primary()
        if not isinstance(variable.base if isinstance(variable, Element) else variable, Symbol):
            raise parser.make_error("variable")
        operator, length = parser.peek_postfix_operator()
        if operator in ("T", "⊤", "'"):
            parser.position += length
            variable = variable if variable in variables else variable.T  # ∂β ∂βᵀ is the Hessian
        order = parser.accept("^") and parser.parse_primary()
        if order not in (False, TWO):
            raise parser.make_error("variable")
        variables += [variable] * (2 if order else 1)
    return variables
