"""Parsing of distributions, the normal density, moments and sample statistics."""

import re
from functools import partial
from itertools import pairwise

from lsqwork.errors import InputError
from lsqwork.notation.lexer import Token
from lsqwork.notation.parser import brackets
from lsqwork.notation.parser.core import Parser
from lsqwork.notation.parser.names import find_unindexed_arrays, index_sequences
from lsqwork.notation.shape_inference import get_tentative_shape, has_valid_shape, is_capital
from lsqwork.notation.token_stream import CLOSING_BRACKETS
from lsqwork.terms import (
    DEFAULT_DIMENSION,
    ONE,
    SCALAR,
    ZERO,
    Array,
    Call,
    Covariance,
    Dimension,
    Distribution,
    Element,
    Filled,
    Identity,
    Mean,
    Moment,
    Mul,
    NormalDensity,
    Shape,
    Symbol,
    Term,
    Trait,
    depends_on,
    get_factors,
    get_free_symbols,
    make_index_symbol,
    make_product,
)


def parse_distribution(parser: Parser, variable: Term) -> Distribution:
    """Parse the `N(m, V)` or `(m, V)` after `variable ~`. The statement for an element eᵢ is one for all of e."""
    first = parser.peek()
    name = ""
    while parser.lookahead_is("word"):
        name += parser.consume().text
    if name == "N" and parser.accept("_"):
        parser.parse_subscript_group()  # the dimension
    if name not in ("", "N", "Normal") or len(arguments := brackets.parse_arguments(parser, "([")) != 2:
        raise parser.make_error("distribution", first)
    match variable:
        case Symbol():
            return Distribution(variable, *_fit_parameters(parser, variable, *arguments), bool(name))
        case Element(Symbol() as vector, (Symbol() as index,)) if (
            vector.shape.columns == 1 and Trait.INDEX in index.traits
        ):
            size = DEFAULT_DIMENSION if vector.shape == SCALAR else vector.shape.rows
            parameters = _broadcast_parameters(*arguments, index=index, size=size)
            return Distribution(vector.replace(shape=Shape(size, 1)), *parameters, bool(name))
    raise InputError("maths.random-variable").with_location(parser.get_span(variable))


def _fit_parameters(parser: Parser, value: Term, mean: Term, covariance: Term) -> tuple[Term, Term]:
    """Return `mean` and `covariance` with a scalar 0 or a scalar variance extended to the size of `value`."""
    shape = get_tentative_shape(value)
    if shape == SCALAR or (parser.sum_indices and find_unindexed_arrays(value, include_vectors=False)):
        return mean, covariance
    may_be_matrix = any(is_capital(s) and parser.is_undeclared(s) for s in get_free_symbols(covariance))
    if may_be_matrix or get_tentative_shape(index_sequences(covariance)) != SCALAR:
        return Filled(0, shape) if mean == ZERO else mean, covariance
    return _broadcast_parameters(mean, index_sequences(covariance), index=make_index_symbol("i"), size=shape.rows)


def _broadcast_parameters(mean: Term, variance: Term, *, index: Symbol, size: Dimension) -> tuple[Term, Term]:
    """Return the mean and covariance of `size` independent entries, given those of entry `index`."""
    shape = Shape(size, 1)
    mean = mean if has_valid_shape(mean) else index_sequences(mean)  # a + b x, for a sequence x
    if depends_on(mean, [index]):
        mean = Array(mean, (index,), shape)
    elif get_tentative_shape(mean) == SCALAR:
        mean = Filled(0, shape) if mean == ZERO else make_product([*get_factors(mean), Filled(1, shape)])
    if depends_on(variance, [index]):
        return mean, Call("diag", Array(variance, (index,), shape))
    return mean, make_product([*get_factors(variance), Identity(size)])


def parse_density(parser: Parser) -> Term | None:
    """Parse the `(y | m, V)` or `(y; m, V)` after an N; return None if another bracket or none follows."""
    kinds = parser.get_level_kinds() if parser.lookahead_is("(") else []
    if kinds.count(",") != 1 or not (kinds.count(";") == 1 or kinds.count("|") % 2):
        if "," in kinds and parser.is_styled(parser.peek(-1)):
            raise parser.make_error("density")
        return None
    parser.consume()
    separator = ";" if ";" in kinds else "|"
    value, mean, covariance = (parser.parse_until(closer) for closer in (separator, ",", ")"))
    return NormalDensity(value, *_fit_parameters(parser, value, mean, covariance))


def is_moment_letter(parser: Parser, letter: Token) -> bool:
    """Whether `letter`, which has just been consumed, is the operator E or V and not a name."""
    if letter.text not in ("E", "V") or not (
        parser.peek().kind in "[(" or parser.text.startswith("\\{", parser.peek().start)
    ):
        return False
    is_styled = parser.is_styled(letter) and not re.match(r"\\(?:mathbf|bm|bold)", parser.text[letter.start :])
    if letter.text in parser.scope.names:
        return is_styled and letter.text == "E" and Trait.FUNCTION not in parser.get_traits("E")
    if all(token.kind == "," or parser.is_index(token.text) for token in _peek_arguments(parser)):
        return False  # V[i] is an element
    is_operand_elsewhere = any(a.text == letter.text and b.kind not in "[({" for a, b in pairwise(parser.tokens))
    is_evident = parser.has_argument_list("[{") or parser.scope.distributions or _has_sequence_argument(parser)
    return is_styled or (bool(is_evident) and not is_operand_elsewhere)


def _peek_arguments(parser: Parser) -> list[Token]:
    return [parser.peek(k) for k in range(1, parser.find_closer())]


def _has_sequence_argument(parser: Parser) -> bool:
    inside = _peek_arguments(parser)
    is_unindexed = not any(token.kind in "_," for token in inside) and "y_hat" not in parser.scope.names
    return is_unindexed and any(t.kind == "word" and Trait.SEQUENCE in parser.get_traits(t.text) for t in inside)


def parse_moment(parser: Parser, first: Token) -> Term:
    """Parse the arguments of E, V, Var, Cov, Corr, var or cov, as a moment or as a sample statistic."""
    distributions = parser.scope.distributions
    is_sample_name = first.text in ("var", "cov") and not distributions
    is_summed = is_sample_name or (not distributions and _has_sequence_argument(parser))
    arguments = parser.parse_summand(partial(_parse_operands, parser)) if is_summed else _parse_operands(parser)
    if len(arguments) not in {"cov": (1, 2), "corr": (2,)}.get(first.text.lower(), (1,)):
        raise parser.make_error("arguments", first, name=first.text)
    is_sample = not any(map(_is_random, arguments)) and (is_sample_name or any(map(_is_sample, arguments)))
    if first.text == "E":
        return parser.make_mean(arguments[0]) if is_sample else Moment("E", arguments[0], distributions)

    def make_covariance(*operands: Term) -> Term:
        if is_sample:
            deviations = [parser.bind_index(u, None)[0] - parser.make_mean(u) for u in operands]
            return parser.make_mean(Mul(tuple(deviations)) if deviations[1:] else deviations[0] ** 2)
        left, *right = operands
        return Covariance(left, right[0], distributions) if right else Moment("Var", left, distributions)

    covariance = make_covariance(*arguments)
    if first.text == "Corr":
        return covariance / Call("sqrt", make_product(map(make_covariance, arguments)))
    if isinstance(covariance, Mean) and parser.choose_alternative():  # the divisor n − 1
        return covariance * covariance.count / (covariance.count - ONE)
    return covariance


def _parse_operands(parser: Parser) -> list[Term]:
    """Parse the arguments of a moment. A condition on fixed quantities, as in E[u | X], changes nothing."""
    if parser.peek().kind not in "([{":
        raise parser.make_error("expected", sign="(")
    is_conditional = parser.get_level_kinds().count("|") % 2
    closer = CLOSING_BRACKETS[parser.consume().kind]
    operands = parser.parse_list("|" if is_conditional else closer)
    first = parser.peek()
    if is_conditional and any(map(_is_random, parser.parse_list(closer))):
        raise parser.make_error("condition", first)
    return operands


def _is_sample(term: Term) -> bool:
    """Whether `term` is an entrywise expression in unindexed sequences, such as x y or (x − x̄)²."""
    indexed = index_sequences(term)
    return indexed != term and has_valid_shape(indexed) and get_tentative_shape(indexed) == SCALAR


def _is_random(term: Term) -> bool:
    return any(Trait.RANDOM in symbol.traits for symbol in get_free_symbols(term))
