"""A position in a token list, with lookahead and error reporting."""

import re
from collections.abc import Iterator

from lsqwork.errors import InputError, Span
from lsqwork.notation.lexer import Token

CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "begin": "close"}
RELATIONS = ("=", "≈", "≠", "<", "≤", ">", "≥")
_BRACKET_SIZE = re.compile(r"(?:\s*\\(?:left|[bB]igg?l?|!)\s*)*")


class TokenStream:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text, self.tokens, self.position = text, tokens, 0

    def peek(self, offset: int = 0) -> Token:
        try:
            return self.tokens[self.position + offset]
        except IndexError:
            return self.tokens[-1]

    def consume(self) -> Token:
        token = self.peek()
        self.position += token.kind != "end"
        return token

    def lookahead_is(self, kind: str, *next_kinds: str) -> bool:
        """Whether the next tokens have these kinds, in this order."""
        return self.peek().kind == kind and all(self.peek(k).kind == other for k, other in enumerate(next_kinds, 1))

    def is_adjacent(self, kind: str, offset: int = 0) -> bool:
        """Whether the token at `offset` has this `kind` and no leading space."""
        return (token := self.peek(offset)).kind == kind and not token.has_leading_space

    def has_argument_list(self, openers: str = "(") -> bool:
        """Whether one of `openers` follows with no space, disregarding size commands such as `\\left`."""
        between = self.text[self.peek(-1).end : self.peek().start]
        return self.peek().kind in openers and bool(_BRACKET_SIZE.fullmatch(between))

    def is_styled(self, token: Token) -> bool:
        """Whether the letter `token` has a font command, or is a styled character such as 𝔼."""
        is_command = self.text[token.start] == "\\" or re.search(r"\\(?:math\w+|rm|cal) $", self.text[: token.start])
        return bool(is_command) or self.text[token.start] in "𝔼𝕍𝒩"

    def get_level_kinds(self, start: int = 1) -> list[str]:
        """Return the kinds of the tokens at `iter_level_offsets(start)`."""
        return [self.peek(offset).kind for offset in self.iter_level_offsets(start)]

    def accept(self, *kinds: str) -> bool:
        if is_match := self.lookahead_is(*kinds):
            self.position += len(kinds)
        return is_match

    def expect(self, kind: str) -> Token:
        if not self.lookahead_is(kind):
            raise self.make_error("expected", sign=r"\end" if kind == "close" else kind)
        return self.consume()

    def iter_level_offsets(self, start: int = 0) -> Iterator[int]:
        """Yield the token offsets from `start` through the current closing bracket, skipping nested brackets."""
        depth = 0
        for offset in range(start, len(self.tokens) - self.position):
            kind = self.peek(offset).kind
            if depth == 0:
                yield offset
            depth += (kind in CLOSING_BRACKETS) - (kind in CLOSING_BRACKETS.values())
            if depth < 0:
                return

    def find_closer(self, start: int = 1) -> int:
        """Return the offset of the token that closes the bracket whose contents begin at `start`."""
        return max(self.iter_level_offsets(start), default=start)

    def remove_brackets(self) -> None:
        """Delete the next token, an opening bracket, and its closing bracket."""
        del self.tokens[self.position + self.find_closer()], self.tokens[self.position]

    def find_product_end(self, offset: int = 0, *extra_stops: str) -> int:
        """Return the offset of the token that ends the product at `offset`."""
        stops = ("+", "-", "±", ",", ";", "end", "∼", *RELATIONS, *CLOSING_BRACKETS.values(), *extra_stops)
        ends = (
            k for k in self.iter_level_offsets(offset) if self.peek(k).kind in stops and self.peek(k - 1).kind != "^"
        )
        return next(ends, len(self.tokens) - self.position)

    def get_span_from(self, first: Token) -> Span:
        return Span(self.text, first.start, max(first.end, self.tokens[max(self.position - 1, 0)].end))

    def make_error(self, key: str, first: Token | None = None, **values: object) -> InputError:
        """Return the error `maths.key`, located at the tokens consumed from `first` on, or else at the next token."""
        span = self.get_span_from(first) if first else Span(self.text, self.peek().start, self.peek().end)
        return InputError(f"maths.{key}", **values).with_location(span)

    def make_unexpected_error(self) -> InputError:
        if (token := self.peek()).kind == "end":
            return self.make_error("ends-early")
        return self.make_error("unexpected", sign=self.text[token.start : token.end])
