"""Expands a user's LaTeX macros and environments. Nothing is executed: conditionals and registers are not evaluated."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.markup.environments import BOX_NAMES, DISPLAY_ENVIRONMENTS, find_box_name
from lsqwork.markup.source_map import MappedText

_CODE = (
    r"\\begin\{(?P<name>[Vv]erbatim\*?|lstlisting|minted|Highlighting|comment|tikzpicture|filecontents\*?)\}.*?(?:\\end\{(?P=name)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<delimiter>[^\w\s{\[])[^\n]*?(?P=delimiter)|\\(?:url|href)\{[^{}\n]*\}"
    r"|(?<!\S)\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)|[<>]\{\$(?:\\[a-z]+)?\}"
)
_LATEX_TOKEN = re.compile(rf"(?P<code>{_CODE})|%[^\n]*|\\@?[A-Za-z]+(?:@[A-Za-z]+)*|\\.|#[#\d]|.", re.DOTALL)
_MARKDOWN_TOKEN = re.compile(r"(?m:^)%[^\n]*|\\[A-Za-z]+|\\.|#[#\d]|.", re.DOTALL)  # 95% is not a comment
# Style files redefine these for their appearance, and the reader needs their meaning.
_STRUCTURAL = re.compile(r"\\(?:(?:sub)*section|chapter|paragraph|item|par|begin|end|label|(?:eq)?ref|maketitle)")
_CONDITIONAL = re.compile(r"\\(?:ifx|ifnum|ifdim|@if\w+)")  # expanding both branches may never end
_EXPANSION_RATIO = 20  # tokens that macros may produce for each token of the source


class Token(Struct, frozen=True, gc=False):
    text: str
    offset: int
    is_expandable: bool = True


type Tokens = Sequence[Token]


class Macro(Struct, frozen=True):
    body: Tokens
    delimiters: Sequence[str] = ()  # for each parameter, the token that ends its argument, or "" if there is none
    default: Tokens | None = None  # of the first parameter, if that is optional
    skips_size: bool = False  # a star or [\big] may follow the name


def tokenize(source: MappedText, is_markdown: bool = False) -> list[Token]:
    """Split `source` into commands, comments and characters, omitting verbatim text."""
    matches = (_MARKDOWN_TOKEN if is_markdown else _LATEX_TOKEN).finditer(source.text)
    return [Token(match[0], source.offsets[match.start()]) for match in matches if match.lastgroup != "code"]


def _create_tokens(text: str, offset: int = 0) -> list[Token]:
    return tokenize(MappedText(text, [offset] * len(text)))


def _join_text(tokens: Tokens) -> str:
    return "".join(token.text for token in tokens).strip()


class _TokenStack(list[Token]):
    """The tokens that remain to be read, with the next one last."""

    def push(self, tokens: Tokens) -> None:
        self.extend(reversed(tokens))

    def peek_text(self) -> str:
        """Return the next token after white space and comments, or "" at the end."""
        return next((token.text for token in reversed(self) if token.text[0] not in " \t\n%"), "")

    def accept_token(self, text: str) -> bool:
        if self.peek_text() != text:
            return False
        while self.pop().text != text:
            pass
        return True

    def read_until(self, opener: str, closer: str) -> list[Token]:
        """Consume the next `closer` outside braces, and return the tokens before it."""
        tokens, depth = list[Token](), 0
        while self:
            token = self.pop()
            if token.text == closer and depth <= 0:
                return tokens
            depth += (token.text == "{") - (token.text == "}")
            tokens.append(token)
        raise InputError("handout.unclosed", opener=opener, closer=closer)

    def read_argument(self) -> list[Token]:
        """Return the content of the next group, or else the next token."""
        if (text := self.peek_text()) in ("", "}"):
            return []
        while (token := self.pop()).text != text:
            pass
        return self.read_until("{", "}") if text == "{" else [token]

    def read_path(self) -> list[Token]:
        """Return the content of the next group, or else the next word."""
        is_group, tokens = self.peek_text() == "{", self.read_argument()
        while not is_group and self and re.fullmatch(r"[\w./-]", self[-1].text):
            tokens.append(self.pop())
        return tokens

    def read_optional(self) -> list[Token] | None:
        return self.read_until("[", "]") if self.accept_token("[") else None


class MacroExpander(Struct):
    """Expands macros. A definition applies from its position to the end of the document.

    `load_file` takes the path in an `\\input` and its offset, and returns the file, or None to leave the command.
    """

    load_file: Callable[[str, int], MappedText | None] = lambda path, offset: None
    macros: dict[str, Macro] = {}  # by `\name`, `\begin{name}` or `\end{name}`
    box_titles: dict[str, str] = {}  # the printed name of each environment that \newtheorem defines
    budget: int = limits.EXPRESSION_LENGTH
    offset: int = 0  # of the command being processed, to locate an error

    def get_box_name(self, environment: str) -> str | None:
        """Return the standard name of a theorem-like environment, or None for any other."""
        if environment in self.box_titles:
            return find_box_name(self.box_titles[environment], environment) or "remark"
        return BOX_NAMES.get(environment.rstrip("*").lower())

    def expand_formula(self, formula: str) -> str:
        """Return `formula` expanded and without comments."""
        return re.sub(r"(\\.)|%.*", r"\1", self.expand_text(MappedText(formula, [0] * len(formula))).text).strip()

    def expand_text(self, source: MappedText, is_markdown: bool = False) -> MappedText:
        """Record the definitions in `source`, and return the rest expanded.

        Raises InputError for an unclosed argument, and LimitError for a recursive macro.
        """
        stack, texts, offsets = _TokenStack(), [""], list[int]()
        self._push_source(stack, source, is_markdown)
        while stack:
            token = stack.pop()
            if token.text[0] == "\\" and token.is_expandable and self._process_command(token, stack):
                continue
            if token.text == "$" == texts[-1] and token.offset > offsets[-1] + 1:
                token = Token(r"\relax$", token.offset)  # a formula that held only definitions must not become $$
            if token.text.isalpha() and texts[-1][1:].isalpha() and texts[-1][0] == "\\" and token.text.isascii():
                offsets.append(token.offset)
                texts.append(" ")  # so that the letter does not extend the command's name
            texts.append(token.text)
            offsets += [token.offset] * len(token.text)
        return MappedText("".join(texts), offsets)

    def _push_source(self, stack: _TokenStack, source: MappedText, is_markdown: bool = False) -> None:
        self.budget += _EXPANSION_RATIO * len(source.text)
        stack.push(tokenize(source, is_markdown))

    def _process_command(self, token: Token, stack: _TokenStack) -> bool:
        """Expand, record or include. Return False, consuming nothing, if `token` is any other command."""
        self.offset = token.offset
        if token.text in self.macros:
            self._push_expansion(self.macros[token.text], token, stack)
            return True
        match token.text[1:]:
            case "begin" | "end" if stack.peek_text() == "{":
                name = stack.read_argument()
                if macro := self.macros.get(f"{token.text}{{{_join_text(name)}}}"):
                    self._push_expansion(macro, token, stack)
                    return True
                stack.push(_create_tokens(f"{{{_join_text(name)}}}", token.offset))
                return False
            case "input" | "include" | "subfile":
                path = _join_text(stack.read_path())
                if (file := self.load_file(path if path.endswith(".tex") else f"{path}.tex", token.offset)) is None:
                    stack.push(_create_tokens(f"{{{path}}}", token.offset))
                    return False
                self._push_source(stack, file)
            case "usepackage" | "RequirePackage":
                stack.read_optional()
                for package in _join_text(stack.read_argument()).split(","):
                    if file := self.load_file(f"{package.strip()}.sty", token.offset):
                        self._push_source(stack, file)
            case "newtheorem" | "newtcbtheorem" | "newmdtheoremenv":
                stack.accept_token("*")
                stack.read_optional()
                environment, _, title = _join_text(stack.read_argument()), stack.read_optional(), stack.read_argument()
                stack.read_optional()
                self.box_titles[environment] = _join_text(title)
            case "newenvironment" | "renewenvironment":
                self._define_environment(stack)
            case command if command in _DEFINITION_READERS:
                stack.accept_token("*")
                key = _join_text(stack.read_argument())
                macro = _DEFINITION_READERS[command](stack)
                if (
                    macro
                    and not any(_CONDITIONAL.fullmatch(part.text) for part in macro.body)
                    and not _STRUCTURAL.fullmatch(key)
                    and not (command == "providecommand" and key in self.macros)
                ):
                    self.macros[key] = macro
            case "let" if stack.peek_text().startswith("\\"):
                key, _, target = _join_text(stack.read_argument()), stack.accept_token("="), stack.read_argument()
                primitive = Macro([Token(part.text, part.offset, is_expandable=False) for part in target])
                if not _STRUCTURAL.fullmatch(key):
                    self.macros[key] = self.macros.get(_join_text(target), primitive)
                if _join_text(target) in (r"\relax", r"\undefined"):
                    self.macros.pop(key, None)
            case _:
                return False
        return True

    def _define_environment(self, stack: _TokenStack) -> None:
        stack.accept_token("*")
        name, begin, end = _join_text(stack.read_argument()), _read_new_command(stack), Macro(_read_body(stack))
        if name not in BOX_NAMES and name.rstrip("*") not in DISPLAY_ENVIRONMENTS:
            self.macros |= {rf"\begin{{{name}}}": begin, rf"\end{{{name}}}": end}

    def _push_expansion(self, macro: Macro, call: Token, stack: _TokenStack) -> None:
        if macro.skips_size and not stack.accept_token("*"):
            stack.read_optional()
        arguments = {}
        for number, delimiter in enumerate(macro.delimiters, 1):
            if number == 1 and macro.default is not None:
                argument = stack.read_optional()
                arguments["#1"] = _move_tokens(macro.default, call) if argument is None else argument
            else:
                arguments[f"#{number}"] = stack.read_until(call.text, delimiter) if delimiter else stack.read_argument()
        parts = [arguments.get(token.text, [token]) for token in _move_tokens(macro.body, call)]
        self.budget -= 1 + sum(map(len, parts))
        if self.budget < 0:
            raise LimitError("handout.long-formula", limit=limits.EXPRESSION_LENGTH)
        stack.push([*part for part in parts])


def _move_tokens(tokens: Iterable[Token], call: Token) -> list[Token]:
    return [Token(token.text, call.offset, token.is_expandable) for token in tokens]


def _read_body(stack: _TokenStack) -> list[Token]:
    return [token for token in stack.read_argument() if token.text[0] != "%" and token.text != r"\xspace"]


def _read_new_command(stack: _TokenStack) -> Macro:
    count, default = _join_text(stack.read_optional() or ()), stack.read_optional()
    return Macro(_read_body(stack), [""] * (int(count) if re.fullmatch("[1-9]", count) else 0), default)


def _read_def(stack: _TokenStack) -> Macro | None:
    parameter_text = []
    while stack.peek_text() not in ("{", "}", ""):
        parameter_text.append(_join_text(stack.read_argument()))
    pairs = pairwise([*parameter_text, "#"])
    delimiters = ["" if after[0] == "#" else after for text, after in pairs if text[0] == "#"]
    body = _read_body(stack)
    is_supported = len(parameter_text) == len(delimiters) + sum(map(bool, delimiters))
    return Macro(body, delimiters) if is_supported else None


def _read_document_command(stack: _TokenStack) -> Macro | None:
    specification, body = "".join(_join_text(stack.read_argument()).split()), _read_body(stack)
    if not (match := re.fullmatch(r"(?:O\{(.*)\})?(m*)", specification)):
        return None
    default = None if match[1] is None else _create_tokens(match[1])
    return Macro(body, [""] * (len(match[2]) + (default is not None)), default)


def _read_operator(stack: _TokenStack) -> Macro:
    return Macro([*_create_tokens(r"\operatorname{"), *_read_body(stack), *_create_tokens("}")])


def _read_paired_delimiter(stack: _TokenStack) -> Macro:
    left, right = _join_text(_read_body(stack)), _join_text(_read_body(stack))
    return Macro(_create_tokens(rf"\left{left} #1 \right{right}"), [""], skips_size=True)


_DEFINITION_READERS: dict[str, Callable[[_TokenStack], Macro | None]] = {
    **dict.fromkeys(("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand"), _read_new_command),
    **dict.fromkeys(("def", "gdef", "edef"), _read_def),
    **dict.fromkeys(("NewDocumentCommand", "RenewDocumentCommand"), _read_document_command),
    "DeclareMathOperator": _read_operator,
    "DeclarePairedDelimiter": _read_paired_delimiter,
}
