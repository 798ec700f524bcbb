"""Rewrites the formulas of lecture notes from their author's spelling into the one that the parser reads."""

import re
from functools import cache

from msgspec import Struct

from lsqwork.checker.patterns import expand_fragments, load_data

_LETTER = r"(?:[A-Za-z]|\\(?!top|prime)[A-Za-z]+)"
_ACCENTED = rf"(?:\\(?:wide)?(?:hat|tilde|bar) ?)?(?:{_LETTER}|\{{ ?{_LETTER} ?\}})"
_BOLD = "mathbf|boldsymbol|bm|vec|pmb|bold|textbf"
# 𝔼, 𝕍, ℝ and 𝒩 are told from variables by their font.
_FONT = re.compile(
    rf"""\\(?:(?P<bold>{_BOLD})|math(?:bb|cal|scr)(?![ {{]*[EVRN]))(?![A-Za-z])\ ?
        (?:\{{\ ?(?P<braced>{_ACCENTED}(?:_(?:\w|\{{\w+\}}))?)\ ?\}}
        |(?P<bare>{_LETTER})(?<!hat)(?<!bar)(?<!tilde)(?!\{{))
    |\{{\ ?\\(?:(?P<declared>bf|boldmath)|cal(?!\ N))\ ?(?P<grouped>{_ACCENTED})\ ?\}}""",
    re.VERBOSE,
)
_COMMAND_WITH_ARGUMENT = re.compile(r"(?:frac(?:\{.*\})?|hat|bar|tilde|overline|sqrt) ?$")
_PLAIN_LETTER = re.compile(rf"(?<![\\A-Za-z_^{{])(?<!hat )(?<!bar )({_LETTER})(?![A-Za-z_]|\^\{{?\()")
_TRANSPOSE = r"(?:\^T|')"
_ROW_INDEX = r"(?:_(?:[in]|\{[in]\})|\^\{\([in]\)\})"
_ROW = rf"(?<![\\A-Za-z])x(?={_ROW_INDEX})"
_BASIS = rf"\\phi ?(?:\\left)?\( ?x({_ROW_INDEX}) ?(?:\\right)?\)"
_ROW_AS_VECTOR = re.compile(rf"{_ROW}{_ROW_INDEX}\}}? ?{_TRANSPOSE}|{_TRANSPOSE} ?{_ROW}")
_ROW_TIMES_COEFFICIENTS = re.compile(rf"{_ROW}({_ROW_INDEX})(?= ?(?:\\hat\W?)?(?:[bw]|\\beta|\\theta)(?![\w]|\}}_))")
_GROUP_SUM = re.compile(r"\^\{n_\{?i")
_FUNCTION_DEFINITION = re.compile(r" ?([fghy](?:_\{?\\?\w+\}?)?)\(x(?:[,;][^()]*\)|\)(?=.*\^T)) ?:?=(?!.*(?:x_|\\xi))")

_DENSITY = re.compile(
    r"(?<![\\A-Za-z])(?:\\mathrm\{)?(?P<letter>[pPfq])\}? ?(?:\\left)?\("
    r"(?P<arguments>(?:[^()|=]*)(?:(?<!\\)\||\\mid|\\vert)(?:[^()|=]|\([^()]*\))*?)(?:\\right)?\)"
)


class Spelling(Struct, frozen=True):
    """The habits of one document.

    `sample_index` is the n of Σₙ₌₁ᴺ. With `has_design_rows`, a vector xᵢ is a row of the matrix X, and with
    `has_row_vectors` it is not transposed to a column. With `has_basis_rows`, the vector φ(xᵢ) is a row of Φ.
    """

    sample_index: str = ""
    has_design_rows: bool = False
    has_row_vectors: bool = False
    has_basis_rows: bool = False

    def normalize_formula(self, formula: str) -> str:
        """Return `formula` without fonts, and with one spelling for each operator."""
        has_bold_row = any(
            match["bold"] or match["declared"]
            for match in _FONT.finditer(formula)
            if re.match(_ROW, _get_letter(match) + formula[match.end() :])
        )
        text = _DENSITY.sub(_format_density, _apply_rewrites(_remove_fonts(formula)))
        if self.sample_index and not re.search(r"\\(?:sum|prod)|dots|(?<![\\A-Za-z])i(?![A-Za-z])", text):
            text = re.sub(rf"_(?:{self.sample_index}|\{{{self.sample_index}\}})(?<!I_.)(?<!I_...)", "_i", text)
        if _GROUP_SUM.search(text) and not re.search(r"\\sum(?:\^\S+?)?_\{?i", text):  # within one group
            text = re.sub(r"(?<![\\A-Za-z])n_(?:i|\{i\})", "n_g", text)
        if call := _FUNCTION_DEFINITION.match(text):  # its x is not the data
            text = call[1] + re.sub(r"(?<![\\A-Za-z])x(?![A-Za-z])", r"\\xi ", text[call.end(1) :])
        if self.has_basis_rows:
            text = re.sub(_BASIS, r"\\Phi\1", text)
        if self.has_row_vectors:
            text = _ROW_TIMES_COEFFICIENTS.sub(r"X\1^T", text)
        if self.has_design_rows:
            text = re.sub(_ROW, "X", text) if has_bold_row or _ROW_AS_VECTOR.search(text) else text
            text = re.sub(r"(?<![\\A-Za-z])x(?=_\{[in],? ?[jkdm]\})", "X", text)
        return text

    def normalize_prose(self, prose: str) -> str:
        """Return `prose` with each formula between dollar signs normalised."""
        return re.sub(r"(?<!\\)\$([^$]+)\$", lambda match: f"${self.normalize_formula(match[1])}$", prose)


def detect_spelling(text: str) -> Spelling:
    """Return the habits that the whole `text` of a document shows."""
    text = re.sub(r"\^\{? ?(?:\\top|(?:\\\w+[ {])?T\}?)\}?|'", "^T", _remove_fonts(text))
    index = re.search(r"\\sum(?:\^\{?\w\}?)?_\{ ?([nt]) ?= ?1 ?\}", text)
    has_row_vectors = re.search(r"\brows? \$x_\{?i\}?\$|\$x_\{?i\}?\$ (?:is|be) the \S+ row|行ベクトル ?\$x_", text)
    has_gram = re.search(r"X\}? ?\^T ?\{?X", text) and not re.search(r"(?<!\^T)(?<!\^T )X ?X\^T", text)
    has_basis_rows = re.search(rf"\^T ?{_BASIS}|{_BASIS} ?\^T", text) and not re.search(r"\\Phi ?\\Phi\^T", text)
    flags = (has_gram or has_row_vectors, has_row_vectors, has_basis_rows)
    return Spelling(index[1] if index else "", *map(bool, flags))


def has_two_fonts(formula: str) -> bool:
    """Whether `formula` has one letter both bold and plain without an index, which may be two variables."""
    bold = {_get_letter(match) for match in _FONT.finditer(formula) if match["bold"] or match["declared"]}
    return bool(bold) and not bold.isdisjoint(_PLAIN_LETTER.findall(_FONT.sub(" ", formula)))


def _get_letter(font: re.Match[str]) -> str:
    return font["braced"] or font["bare"] or font["grouped"]


def _remove_fonts(text: str) -> str:
    def format_letter(font: re.Match[str]) -> str:
        before, after = font.string[font.start() - 1 : font.start()], font.string[font.end() : font.end() + 1]
        is_argument = font["grouped"] and _COMMAND_WITH_ARGUMENT.search(text, max(font.start() - 30, 0), font.start())
        letter = _get_letter(font)
        if is_argument or before in ("_", "^"):
            return f"{{{letter}}}"
        return " " * before.isalpha() + letter + " " * after.isalnum()

    for _ in range(2):  # one font may contain another
        text = _FONT.sub(format_letter, text)
    return text


@cache
def _compile_rewrites() -> list[tuple[re.Pattern[str], str]]:
    rewrites = load_data("sentences")["rewrites"]["formulas"]
    return [(re.compile(expand_fragments(old, "sentences")), new) for old, new in rewrites]


def _apply_rewrites(text: str) -> str:
    for pattern, replacement in _compile_rewrites():
        text = pattern.sub(replacement, text)
    return text


def _format_density(density: re.Match[str]) -> str:
    """Write p(y | x) as one name, which has the index i if an argument has."""
    arguments = re.sub(r"\\mid|\\vert", "|", density["arguments"])
    arguments = re.sub(r"\\(?:mathrm|text)|[\\{}\s`]", "", arguments)
    index = re.search(r"[_(]([ijn])(?![a-z])", arguments)
    return f" `{density['letter']}({arguments})`" + (f"_{index[1]} " if index else " ")
