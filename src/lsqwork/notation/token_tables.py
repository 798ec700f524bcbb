"""Equivalent spellings in plain text, Unicode and LaTeX."""

import unicodedata

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi
    chi psi omega"""
GREEK = dict(zip(_GREEK.split(), "αβγδεζηθικλμνξπρστφχψω")) | dict(
    zip("Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega".split(), "ΓΔΘΛΠΣΦΨΩ")
)
LETTER_NAMES = {letter: name for name, letter in GREEK.items()} | {"∆": "Delta", "ℓ": "ell"}
VARIANTS = {f"var{name}": name for name in ("epsilon", "phi", "theta", "rho", "sigma")} | {"ell": "ell"}

KANJI = "々ぁ-ゖァ-ヺ一-鿿"  # regex character ranges, including kana
COMBINING = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "¯": "bar", "‾": "bar", "ˆ": "hat", "\u0303": "tilde"}
ACCENT_COMMANDS = {"hat": "hat", "widehat": "hat", "bar": "bar", "overline": "bar"}
ACCENT_COMMANDS |= {"tilde": "tilde", "widetilde": "tilde"}

SUPERSCRIPTS = dict(zip("0123456789+-()TnmijkpMNH", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵀⁿᵐⁱʲᵏᵖᴹᴺᴴ"))
SUBSCRIPTS = dict(zip("0123456789+-=aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"))
FROM_SUPERSCRIPT = {script: plain for plain, script in SUPERSCRIPTS.items()}
# Unicode has no subscript y, so people type the subscript γ.
FROM_SUBSCRIPT = {script: plain for plain, script in SUBSCRIPTS.items()} | {"ᵧ": "y", "ᵦ": "β"}

_FUNCTION_NAMES = """sqrt exp log sin cos tan sinh cosh tanh arctan abs sign tr det diag Re Im conj pinv inv norm
    transpose mean dot diff array var Var cov Cov Corr max min rank"""
FUNCTIONS = {name: name for name in _FUNCTION_NAMES.split()}
FUNCTIONS |= {"ln": "log", "avg": "mean", "sgn": "sign", "atan": "arctan", "Tr": "tr", "trace": "tr", "Rank": "rank"}
KEYWORDS = {"sum": "Σ", "Sum": "Σ", "SUM": "Σ", "prod": "∏", "grad": "∇", "const": "const"}

OPERATOR_SPELLINGS = {
    spelling: sign
    for sign, spellings in {
        "*": r"* @ · ⋅ ∙ ・ ･ • ✕ ✖ × ∗ \cdot \times \ast",
        "⊙": r"⊙ ∘ ◦ .* \odot \circ",
        "/": r"/ ÷ ∕ ⁄ \div",
        "-": "- − – — ‐ ‑ ー ― ｰ",
        "+": "+",
        "±": r"± +/- \pm",
        "^": "^ ** .^",
        "=": r"= == := ≡ ≔ \equiv \coloneqq \triangleq",
        "≈": r"≈ ≒ ≃ ≅ ~= \approx \simeq \fallingdotseq",
        "≠": r"≠ != \neq \ne",
        "≤": r"≤ ≦ <= \le \leq \leqq",
        "≥": r"≥ ≧ >= \ge \geq \geqq",
        "<": r"< \lt",
        ">": r"> \gt",
        "∼": r"∼ 〜 \sim",
        "(": r"( 〔 \lparen",
        ")": r") 〕 \rparen",
        "[": r"[ \lbrack",
        "]": r"] \rbrack",
        "{": r"{ \{ \lbrace",
        "}": r"} \} \rbrace",
        "⟨": r"⟨ 〈 \langle",
        "⟩": r"⟩ 〉 \rangle",
        "‖": r"‖ ∥ || \| \lVert \rVert \Vert",
        "|": r"| ∣ \lvert \rvert \vert \mid",
        ",": ", 、",
        ";": r"; \\ \cr",
        "&": "&",
        "_": r"_ \_",
        "'": r"' ′ ’ \prime",
        "⊤": r"⊤ ᐪ \top \intercal",
        "†": r"† \dagger \dag",
        "ᵗ": "ᵗ",
        "∂": r"∂ \partial",
        "∇": r"∇ \nabla",
        "Σ": r"Σ ∑ \sum",
        "∏": r"∏ \prod",
        "over-line": r"\over",
        "to": r".. \to",
        "frac": r"\frac \dfrac \tfrac \cfrac",
        "dots": r"… ⋯ ⋮ ⋱ ... ··· ・・・ \dots \cdots \ldots \vdots \ddots \dotsb \dotsc \dotsm",
    }.items()
    for spelling in spellings.split()
}

# Commands that affect only fonts or spacing.
BOLD_FONTS = "mathbf boldsymbol bm vec pmb bold mathbb mathbbm mathds"
WORD_FONTS = "mathrm mathit mathsf mathtt operatorname text textrm textit textsf textnormal mbox"  # as for RSS
FONTS = f"{BOLD_FONTS} {WORD_FONTS} mathcal mathscr mathfrak mathnormal mathop mathbin textbf boxed underline"
LAYOUT = """left right middle big Big bigg Bigg bigl bigr bigm Bigl Bigr Bigm biggl biggr biggm Biggl Biggr Biggm bf rm
    it sf cal displaystyle textstyle scriptstyle hline limits nolimits displaylimits quad qquad enspace thinspace space
    strut mathstrut nonumber notag allowbreak"""
LAYOUT_WITH_ARGUMENT = "color textcolor hspace phantom hphantom vphantom label tag"


def to_halfwidth(text: str) -> str:
    """Convert full-width and styled characters to plain ones, preserving offsets. NFKC would turn 3² into 32."""

    def convert_character(character: str) -> str:
        normalized = unicodedata.normalize("NFKC", character)
        is_styled = unicodedata.decomposition(character).startswith(("<wide>", "<font>", "<compat>", "<noBreak>"))
        return normalized if is_styled and len(normalized) == 1 and character != "ℓ" else character

    return text if text.isascii() else "".join(map(convert_character, text))
