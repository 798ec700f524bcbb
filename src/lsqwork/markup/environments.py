"""The names of display and theorem-like environments, in LaTeX and in Quarto."""

import re

DISPLAY_ENVIRONMENTS = tuple(
    "equation displaymath align alignat flalign xalignat eqnarray IEEEeqnarray gather multline dmath dgroup empheq"
    " numcases subnumcases".split()
)
_BOX_ALIASES = {
    "theorem": "thm theo 定理",
    "lemma": "lem 補題",
    "corollary": "cor coro 系",
    "proposition": "prp prop 命題",
    "claim": "fact 主張",
    "conjecture": "cnj conj 予想",
    "definition": "def defn dfn defi 定義",
    "assumption": "asm 仮定",
    "example": "exm ex exa eg 例 例題",
    "exercise": "exr exer problem prob question 演習 問題 問",
    "solution": "sol soln answer 解答 解",
    "proof": "pf prf 証明",
    "remark": "rem rmk note 注意 注",
}
BOX_NAMES = frozendict({alias: name for name, aliases in _BOX_ALIASES.items() for alias in (name, *aliases.split())})


def find_box_name(*descriptions: str) -> str | None:
    """Return the standard name for the first word in `descriptions` that names a theorem-like environment."""
    words = (word for description in descriptions for word in re.findall(r"[^\W\d_]+", description.lower()))
    return next((BOX_NAMES[word] for word in words if word in BOX_NAMES), None)


def parse_div_attributes(attributes: str) -> tuple[str | None, str, str]:
    """Return the standard name, label and title in the text after `:::`, as in `{#thm-a name="Gauss"}`."""
    title = re.search(r"""\b(?:name|title)\s*=\s*(["'])(.*?)\1""", attributes)
    attributes = re.sub(r"""[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s}]+)""", "", attributes)
    label = re.search(r"#(([^\W_]+)[\w.:-]*)", attributes)
    classes = re.findall(r"(?:^\s*\{?|\.|prf:)([\w-]+)", re.sub(r"#[\w.:-]+", "", attributes))
    name = next((BOX_NAMES[word] for word in (*classes, label and label[2]) if word in BOX_NAMES), None)
    return name, label[1] if label else "", title[2] if title else ""
