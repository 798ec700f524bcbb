"""The output dialects: a format string for each construct, with placeholders `#1`, `#2`, …."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from lsqwork.notation.token_tables import GREEK, SUBSCRIPTS, SUPERSCRIPTS


class Dialect(Struct, frozen=True):
    forms: Mapping[str, str]
    format_symbol: Callable[[str], str]  # formats the base of a name, or a segment of its subscript
    format_label: Callable[[str], str]  # escapes user-supplied text
    format_superscript: Callable[[str], str]
    format_subscript: Callable[[str], str]
    is_2d_layout: bool = False  # whether fractions and limits use two-dimensional layout


def _make_plain_script(operator: str, opener: str, closer: str) -> Callable[[str], str]:
    return lambda text: operator + (text if len(text) == 1 or text.isdigit() else opener + text + closer)


def _make_unicode_script(table: Mapping[str, str], fallback: Callable[[str], str]) -> Callable[[str], str]:
    def format_script(text: str) -> str:
        compact = text.replace(" ", "").replace("−", "-")
        return "".join(table[c] for c in compact) if set(compact) <= set(table) else fallback(text)

    return format_script


_RELATIONS = {sign: sign for sign in "=≈≠<≤>≥"}

PLAIN = Dialect(
    {
        **_RELATIONS,
        "≈": "~=",
        "≠": "!=",
        "≤": "<=",
        "≥": ">=",
        "minus": "-",
        "times": " * ",
        "beside": " ",
        "and": "#1, #2",
        "brackets": "(#1)",
        "tall-brackets": "(#1)",
        "fraction": "#1/#2",
        "scientific": "#1e#2",
        "transpose": "#1^T",
        "left-transpose": "#1^T",
        "adjoint": "#1^H",
        "inverse": "#1^-1",
        "pinv": "#1^+",
        "norm": "||#1||",
        "abs": "abs(#1)",
        "sqrt": "sqrt(#1)",
        "conj": "conj(#1)",
        "ramp": "max(#1, 0)",
        "function": "#1",
        "moment": "#1[#2]",
        "comma": "#1, #2",
        "distribution": "#1 ~ #2",
        "normal": "N",
        "given": "#1 | #2",
        "entrywise": " .* ",
        "filled": "#1",
        "bold": "#1",
        "bold-italic": "#1",
        "arrow": "#1",
        "by": "#1,#2",
        "product": "prod",
        "hat": "#1_hat",
        "bar": "#1_bar",
        "tilde": "#1_tilde",
        "star": "#1_star",
        "mean": "mean(#1)",
        "sum": "sum",
        "partial": "d",
        "gradient": "grad#1 #2",
        "differential": "d#1",
        "matrix": "[[#1]]",
        "column": "[#1]",
        "next-entry": ", ",
        "next-row": "], [",
        "array": "[#1]#2",
        "highlight": "#1",
        "pi": "pi",
        "i": "i",
        "const": "const",
        "dots": "...",
    },
    format_symbol=str,
    format_label="`{}`".format,
    format_superscript=_make_plain_script("^", "(", ")"),
    format_subscript=_make_plain_script("_", "{", "}"),
)

UNICODE = Dialect(
    {
        **PLAIN.forms,
        **_RELATIONS,
        "minus": "−",
        "times": " × ",
        "transpose": "#1ᵀ",
        "left-transpose": "ᵗ#1",
        "adjoint": "#1†",
        "inverse": "#1⁻¹",
        "pinv": "#1⁺",
        "norm": "‖#1‖",
        "abs": "|#1|",
        "sqrt": "√(#1)",
        "arrow": "#1\u20d7",
        "hat": "#1\u0302",
        "bar": "#1\u0304",
        "tilde": "#1\u0303",
        "star": "#1^*",
        "sum": "Σ",
        "product": "∏",
        "entrywise": " ⊙ ",
        "by": "#1×#2",
        "partial": "∂",
        "gradient": "∇#1 #2",
        "pi": "π",
        "dots": "…",
    },
    format_symbol=lambda name: GREEK.get(name, "ℓ" if name == "ell" else name),
    format_label=str,
    format_superscript=_make_unicode_script(SUPERSCRIPTS, PLAIN.format_superscript),
    format_subscript=_make_unicode_script(SUBSCRIPTS, lambda text: f"_{text}" if text.isalnum() else f"_{{{text}}}"),
)

_LATEX_ESCAPES = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
)


def _format_latex_symbol(name: str) -> str:
    if name in GREEK or name == "ell":
        return r"\varepsilon" if name == "epsilon" else f"\\{name}"
    if not name.isascii():
        return _format_latex_label(name)
    return name if len(name) == 1 else rf"\mathrm{{{name}}}"


def _format_latex_label(text: str) -> str:
    return rf"\text{{{text.translate(_LATEX_ESCAPES)}}}"


LATEX = Dialect(
    {
        **PLAIN.forms,
        "≈": r"\approx",
        "≠": r"\ne",
        "<": r"\lt",
        "≤": r"\le",
        ">": r"\gt",
        "≥": r"\ge",
        "times": r" \times ",
        "and": r"#1,\quad #2",
        "tall-brackets": r"\left(#1\right)",
        "fraction": r"\frac{#1}{#2}",
        "scientific": r"#1 \times 10^{#2}",
        "transpose": r"#1^{\top}",
        "left-transpose": r"{}^{t}\!#1",
        "adjoint": r"#1^{\dagger}",
        "inverse": "#1^{-1}",
        "pinv": "#1^{+}",
        "norm": r"\lVert #1\rVert",
        "abs": r"\lvert #1\rvert",
        "sqrt": r"\sqrt{#1}",
        "conj": r"\overline{#1}",
        "ramp": r"\max\left(#1, 0\right)",
        "function": r"\mathrm{#1}",
        "moment": r"\mathrm{#1}[#2]",
        "hat": r"\hat{#1}",
        "bar": r"\bar{#1}",
        "tilde": r"\tilde{#1}",
        "star": "{#1^{*}}",
        "mean": r"\overline{#1}",
        "sum": r"\sum",
        "product": r"\prod",
        "distribution": r"#1 \sim #2",
        "normal": r"\mathcal{N}",
        "given": r"#1 \mid #2",
        "entrywise": r" \odot ",
        "filled": r"\mathbf{#1}",
        "bold": r"\mathbf{#1}",
        "bold-italic": r"\boldsymbol{#1}",
        "arrow": r"\vec{#1}",
        "by": r"#1 \times #2",
        "partial": r"\partial ",
        "gradient": r"\nabla#1 #2",
        "differential": r"\,\mathrm{d}#1",
        "matrix": r"\begin{bmatrix} #1 \end{bmatrix}",
        "column": r"\begin{bmatrix} #1 \end{bmatrix}",
        "next-entry": " & ",
        "next-row": r" \\ ",
        "array": r"\left[#1\right]#2",
        "highlight": r"\changed{#1}",
        "pi": r"\pi",
        "const": r"\text{const}",
        "dots": r"\cdots",
    },
    format_symbol=_format_latex_symbol,
    format_label=_format_latex_label,
    format_superscript="^{{{}}}".format,
    format_subscript="_{{{}}}".format,
    is_2d_layout=True,
)


def _format_typst_label(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'


def _format_typst_symbol(name: str) -> str:
    if name in GREEK or name == "ell" or (len(name) == 1 and name.isascii()):
        return "phi.alt" if name == "phi" else name  # the same glyph as in LaTeX
    return _format_typst_label(name)


TYPST = Dialect(
    {
        **PLAIN.forms,
        **_RELATIONS,
        "times": " times ",
        "and": r"#1\, quad #2",
        "brackets": r"\(#1\)",
        "tall-brackets": "lr((#1))",
        "fraction": "frac(#1, #2)",
        "scientific": "#1 times 10^(#2)",
        "transpose": "#1^top",
        "left-transpose": "attach(#1, tl: t)",
        "adjoint": "#1^dagger",
        "inverse": "#1^(-1)",
        "pinv": "#1^(+)",
        "norm": "norm(#1)",
        "conj": "overline(#1)",
        "ramp": r'op("max") lr((#1\, 0))',
        "function": 'op("#1")',
        "moment": 'op("#1") lr([#2])',
        "hat": "hat(#1)",
        "bar": "macron(#1)",
        "tilde": "tilde(#1)",
        "star": "attach(#1, t: *)",
        "mean": "overline(#1)",
        "product": "product",
        "comma": r"#1\, #2",
        "distribution": "#1 tilde.op #2",
        "normal": "cal(N)",
        "given": "#1 divides #2",
        "entrywise": " ⊙ ",
        "filled": "bold(#1)",
        "bold": "bold(upright(#1))",
        "bold-italic": "bold(#1)",
        "arrow": "arrow(#1)",
        "by": "#1 times #2",
        "partial": "partial ",
        "gradient": "nabla#1 #2",
        "differential": "dif #1",
        "matrix": 'mat(delim: "[", #1)',
        "column": 'mat(delim: "[", #1)',
        "next-row": "; ",
        "array": "lr([#1])#2",
        "highlight": "changed(#1)",
        "const": '"const"',
        "dots": "dots.c",
    },
    format_symbol=_format_typst_symbol,
    format_label=_format_typst_label,
    format_superscript="^({})".format,
    format_subscript="_({})".format,
    is_2d_layout=True,
)

DIALECTS = {"plain": PLAIN, "unicode": UNICODE, "latex": LATEX, "typst": TYPST}
