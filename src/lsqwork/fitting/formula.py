"""Parser for model formulas such as `log(y) ~ a*b + poly(x, 3) - 1`."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError, Span
from lsqwork.fitting.options import parse_number, to_halfwidth
from lsqwork.terms import (
    PI,
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Number,
    Pow,
    Symbol,
    Term,
    get_free_symbols,
    get_rational_value,
    make_label,
    make_number,
)

FUNCTIONS = ("log", "ln", "log10", "log2", "exp", "sqrt", "sin", "cos", "tan", "abs")
CATEGORY = "factor"  # Call(CATEGORY, column) treats a numeric column as categorical
type Effect = tuple[Term, ...]  # the factors of one term of the model; the intercept has none

_OPERATORS = r"~+\-*/:^(),`⁰¹²³⁴-⁹"
_TOKEN = re.compile(
    rf"""`(?P<quoted>[^`]*)`
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?=\s*(?:[{_OPERATORS}]|$))
    |(?P<superscript>[⁰¹²³⁴-⁹]+)
    |(?P<operator>\*\*|[{_OPERATORS}])
    |(?P<name>[^{_OPERATORS}]*[^{_OPERATORS}\s])""",
    re.VERBOSE,
)
_SUPERSCRIPT_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


class Formula(Struct, frozen=True):
    """A response and the effects that explain it. The intercept, if any, is the first effect."""

    response: Term
    effects: tuple[Effect, ...]
    retained_columns: tuple[str, ...] = ()  # predictors even if no effect uses them, so that models share their rows

    @property
    def has_intercept(self) -> bool:
        return () in self.effects

    @property
    def predictors(self) -> list[str]:
        """The names of the columns on the right side."""
        used = [*get_column_names(factor) for effect in self.effects for factor in effect]
        return list(dict.fromkeys([*used, *self.retained_columns]))


def get_column_names(term: Term) -> list[str]:
    return [symbol.name[1:-1] for symbol in get_free_symbols(term)]


def expand_powers(base: Term, degree: int) -> list[Effect]:
    return [(base if k == 1 else base**k,) for k in range(1, degree + 1)]


def parse_formula(text: str, columns: Sequence[str], resolve_column: Callable[[str], str]) -> Formula:
    """Parse `text`. `.` expands to `columns`; `resolve_column` maps a typed name to a column or raises InputError."""
    return _Parser(text, columns, resolve_column).parse_formula()


def parse_expression(text: str, columns: Sequence[str], resolve_column: Callable[[str], str]) -> Term:
    """Parse arithmetic on `columns`, as inside `I(…)`. Raises InputError."""
    parser = _Parser(text, columns, resolve_column)
    term = parser.parse_arithmetic()
    parser.expect("end")
    return term


class _Token(Struct, frozen=True):
    kind: str
    text: str
    span: Span


def _tokenize_formula(text: str, columns: Sequence[str]) -> list[_Token]:
    normalized = "".join(to_halfwidth(c)[0] for c in text).replace("〜", "~")
    # A name such as `speed (m/s)` needs no backticks, unless a segment of it is another column.
    segments = {name: {part.strip() for part in re.split(f"[{_OPERATORS}]", to_halfwidth(name))} for name in columns}
    compound_names = [name for name in columns if name[:1].isalpha() and segments[name].isdisjoint(columns)]
    tokens, start = [], 0
    while (start := len(text) - len(text[start:].lstrip())) < len(text):
        match = _TOKEN.match(normalized, start)
        assert match
        kind, end = match.lastgroup or "", match.end()
        value = text[slice(*match.span(kind))] if kind in ("name", "quoted") else match[kind]
        compound = max((name for name in compound_names if text.startswith(name, start)), key=len, default="")
        if compound and re.match(rf"\s*(?:[{_OPERATORS}]|$)", normalized[start + len(compound) :]):
            kind, value, end = "quoted", compound, start + len(compound)
        if kind == "operator" or (kind, value) == ("name", "."):
            kind = value.replace("**", "^")
        tokens.append(_Token(kind, value, Span(text, start, end)))
        start = end
    return [*tokens, _Token("end", "", Span(text, len(text), len(text)))]


class _Parser:
    """Recursive descent. At the top level `+`, `-`, `*` and `:` combine effects; in a function they are arithmetic."""

    def __init__(self, text: str, columns: Sequence[str], resolve_column: Callable[[str], str]) -> None:
        if len(text) > limits.EXPRESSION_LENGTH:
            raise LimitError("fitting.formula-limit", limit=limits.EXPRESSION_LENGTH)
        self.tokens, self.position = _tokenize_formula(text, columns), 0
        self.columns, self.resolve_column = columns, resolve_column
        self.dot_columns: list[str] = []
        # As in R, the last 0 or 1 decides the intercept, at any depth of parentheses.
        self.intercept_flags: list[tuple[bool, Span]] = []
        depth = 0
        for token in self.tokens:
            if (depth := depth + (token.kind == "(") - (token.kind == ")")) > limits.NESTING:
                raise LimitError("fitting.nesting-limit", limit=limits.NESTING).with_location(token.span)

    def peek(self, offset: int = 0) -> _Token:
        return self.tokens[self.position + offset]

    def accept(self, *kinds: str) -> _Token | None:
        if (token := self.peek()).kind not in kinds:
            return None
        self.position += 1
        return token

    def expect(self, kind: str) -> _Token:
        if not (token := self.accept(kind)):
            raise InputError("fitting.formula").with_location(self.peek().span)
        return token

    def accept_call(self, *functions: str) -> str | None:
        """Consume `name(` for one of `functions`, and return the name."""
        name = to_halfwidth(self.peek().text).removeprefix("np.")
        if self.peek().kind != "name" or name not in functions or self.peek(1).kind != "(":
            return None
        self.position += 2
        return name

    def parse_formula(self) -> Formula:
        if not any(token.kind == "~" for token in self.tokens):
            raise InputError("fitting.no-tilde", text=self.peek().span.text)
        response = self.parse_arithmetic()
        tilde = self.expect("~")
        self.dot_columns = [name for name in self.columns if name not in get_column_names(response)]
        effects = self.parse_effects(is_removed=False)
        self.expect("end")
        if (response,) in effects:
            raise InputError("fitting.response-as-predictor").with_location(Span(tilde.span.text, 0, tilde.span.start))
        if not self.intercept_flags or self.intercept_flags[-1][0]:
            effects.insert(0, ())
        if not effects or not get_column_names(response):
            raise InputError("fitting.empty-side").with_location(tilde.span)
        return Formula(response, tuple(effects))

    def parse_effects(self, is_removed: bool) -> list[Effect]:
        """Parse a sum of effects. `is_removed` tells whether the whole sum is subtracted."""
        effects: list[Effect] = []
        sign = self.accept("+", "-")
        while True:
            is_minus = sign is not None and sign.kind == "-"
            if self.peek().kind == "-" and self.peek(1).kind == "number" and self.accept("-"):  # x + -1
                is_minus = not is_minus
            operand = self.parse_interaction("*", is_removed != is_minus)
            keys = set(map(frozenset, operand))
            effects = [e for e in effects if frozenset(e) not in keys] if is_minus else _merge_effects(effects, operand)
            if not (sign := self.accept("+", "-")):
                return effects

    def parse_interaction(self, operator: str, is_removed: bool) -> list[Effect]:
        """Parse `a*b*…` or `a:b:…`."""

        def parse_operand() -> list[Effect]:
            return self.parse_interaction(":", is_removed) if operator == "*" else self.parse_group(is_removed)

        flag_count = len(self.intercept_flags)
        effects = parse_operand()
        while self.accept(operator):
            right = parse_operand()
            if len(self.intercept_flags) > flag_count:  # R and patsy disagree about a*(b - 1)
                raise InputError("fitting.intercept-interaction").with_location(self.intercept_flags[-1][1])
            if len(effects) * len(right) > limits.COEFFICIENTS:
                raise LimitError("fitting.coefficient-limit", limit=limits.COEFFICIENTS)
            products = [tuple(dict.fromkeys(a + b)) for a in effects for b in right]
            effects = _merge_effects(effects, right, products) if operator == "*" else _merge_effects(products)
        return effects

    def parse_group(self, is_removed: bool) -> list[Effect]:
        start, effects = self.peek(), list[Effect]()
        if self.accept("."):
            effects = [(make_label(name),) for name in self.dot_columns]
        elif self.accept_call("poly"):
            effects = self.parse_polynomial()
        elif self.accept_call("C", CATEGORY, "as.factor"):
            effects = [(Call(CATEGORY, self.parse_column()),)]
            self.expect(")")
        elif start.kind == "(" and self.peek_after_parentheses().kind not in ("^", "superscript", "/"):
            self.expect("(")
            effects = self.parse_effects(is_removed)
            self.expect(")")
        elif get_column_names(term := self.parse_quotient()):
            effects = [(term,)]
        elif get_rational_value(term) in (0, 1):
            self.intercept_flags.append((bool(get_rational_value(term)) != is_removed, start.span))
        else:
            raise InputError("fitting.constant").with_location(start.span)
        if operator := self.accept("^", "/"):
            raise InputError(f"fitting.ambiguous-{'quotient' if operator.kind == '/' else 'power'}").with_location(
                operator.span
            )
        return effects

    def peek_after_parentheses(self) -> _Token:
        depth = 0
        for token, following in zip(self.tokens[self.position :], self.tokens[self.position + 1 :]):
            if not (depth := depth + (token.kind == "(") - (token.kind == ")")):
                return following
        return self.tokens[-1]

    def parse_quotient(self) -> Term:
        """Parse the arithmetic that is allowed outside `I(…)`, and reject what R reads as several effects."""
        start = self.peek()
        base = self.parse_atom()
        if start.kind == "(" and self.peek().kind == "^" and self.peek(1).text.isdigit() and _is_effect_list(base):
            raise InputError("fitting.ambiguous-power").with_location(start.span)
        term = self.parse_exponent(base)
        is_nesting = bool(get_column_names(term))
        while slash := self.accept("/"):
            divisor = self.parse_exponent(self.parse_atom())
            if is_nesting and get_column_names(divisor):
                raise InputError("fitting.ambiguous-quotient").with_location(slash.span)
            term = self.check_depth(Div(term, divisor))
        return term

    def parse_polynomial(self) -> list[Effect]:
        base = self.parse_arithmetic()
        self.expect(",")
        token = self.accept("name") or self.expect("number")
        if not (degree := re.fullmatch(r"(?:degree\s*=\s*)?([0-9]{1,9})", token.text)):
            raise InputError("fitting.degrees").with_location(token.span)
        if int(degree[1]) > limits.DEGREE:
            raise LimitError("fitting.degree-limit", limit=limits.DEGREE).with_location(token.span)
        if self.accept(",") and not re.fullmatch(r"raw\s*=\s*T(RUE|rue)?", (raw := self.expect("name")).text):
            raise InputError("fitting.formula").with_location(raw.span)
        self.expect(")")
        return expand_powers(base, int(degree[1]))

    def parse_arithmetic(self) -> Term:
        term = Neg(self.parse_product()) if self.accept("-") else self.parse_product()
        while sign := self.accept("+", "-"):
            term = term + self.parse_product() if sign.kind == "+" else term - self.parse_product()
        return term

    def parse_product(self) -> Term:
        term = self.parse_exponent(self.parse_atom())
        while operator := self.accept("*", "/"):
            right = self.parse_exponent(self.parse_atom())
            term = self.check_depth(Mul((term, right)) if operator.kind == "*" else Div(term, right))
        return term

    def check_depth(self, term: Term) -> Term:
        level = [term]
        for _ in range(limits.NESTING):
            level = [*node.children for node in level]
        if level:
            raise LimitError("fitting.nesting-limit", limit=limits.NESTING).with_location(self.peek().span)
        return term

    def parse_exponent(self, base: Term) -> Term:
        if token := self.accept("superscript"):
            return Pow(base, make_number(int(parse_number(token.text.translate(_SUPERSCRIPT_DIGITS), token.text))))
        if self.accept("^"):
            exponent = Neg(self.parse_atom()) if self.accept("-") else self.parse_atom()
            return base if get_rational_value(exponent) == 1 else Pow(base, exponent)
        return base

    def parse_atom(self) -> Term:
        if token := self.accept("number"):
            return Number(parse_number(token.text, token.text), "" if token.text.isdigit() else token.text)
        if (function := self.accept_call("I", *FUNCTIONS)) or self.accept("("):
            body = self.parse_arithmetic()
            self.expect(")")
            return Call(function, body) if function in FUNCTIONS else body
        token = self.peek()
        if token.kind == "name" and self.peek(1).kind == "(":
            choices = [*FUNCTIONS, "poly", "I", "C"]
            raise InputError("fitting.function", name=token.text, choices=choices).with_location(token.span)
        if token.text in ("pi", "np.pi", "π") and token.text not in self.columns:
            self.position += 1
            return PI
        return self.parse_column()

    def parse_column(self) -> Symbol:
        token = self.accept("quoted") or self.expect("name")
        try:
            return make_label(self.resolve_column(token.text))
        except InputError as error:
            raise error.with_location(token.span) from None


def _is_effect_list(term: Term) -> bool:
    """Whether R accepts `term` as several effects, so that its power means their interactions."""

    def list_operands(node: Term) -> set[Term]:
        if isinstance(node, Pow):
            return list_operands(node.base)
        return {*list_operands(child) for child in node.children} if isinstance(node, Add | Mul | Neg | Div) else {node}

    operands = [operand for operand in list_operands(term) if get_rational_value(operand) not in (0, 1)]
    return len(operands) > 1 and all(map(get_column_names, operands))


def _merge_effects(*lists: list[Effect]) -> list[Effect]:
    unique: dict[frozenset[Term], Effect] = {}
    for effect in (*effects for effects in lists):
        unique.setdefault(frozenset(effect), effect)
    return list(unique.values())
