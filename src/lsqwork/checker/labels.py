"""Labels: the words, in English or Japanese, that name a quantity."""

import re
from collections.abc import Container
from functools import cache, lru_cache

from lsqwork.checker.patterns import expand_fragments, load_data

_LONGER_LABEL = r"の(?:[総積]?和|合計|平均|[2二]乗|積|自由度)|分析| squared"
# Without data, only these labels have a formula.
_SYMBOLIC_LABEL = re.compile(r"`[^`]*`|(?i:\b(?:slope|intercept|minimum value)\b|minimum(?= is))|傾き|切片|最小値")


@cache
def _load_labels() -> list[tuple[str, str]]:
    return [(expand_fragments(pattern, "labels"), formula) for pattern, formula in load_data("labels")["labels"]]


@cache
def _compile_any_label() -> re.Pattern[str]:
    labels = re.sub(r"\(\?P<\w+>", "(?:", "|".join(pattern for pattern, _ in _load_labels()))
    before, after = r"(?=\w)(?<![A-Za-z\\_{])", rf"(?![a-z]{{2}}|(?<=[a-z])[a-z_]|{_LONGER_LABEL})"
    return re.compile(rf"`[^`]*`|{before}(?i:{labels}){after}")


def quote_labels(text: str, names: Container[str], has_data: bool) -> str:
    """Put each label in `text` between backticks, which makes it one name. `names` are left as they are."""
    pattern = _compile_any_label() if has_data else _SYMBOLIC_LABEL
    return pattern.sub(lambda match: match[0] if match[0] in names or match[0][0] == "`" else f"`{match[0]}`", text)


@lru_cache(1024)
def get_label_formula(label: str) -> str | None:
    """Return the formula, in the notation of labels.toml, that `label` stands for."""
    for pattern, formula in _load_labels():
        if match := re.fullmatch(pattern, label, re.IGNORECASE):
            groups = match.groupdict("").items()
            return formula.format_map({key: f"`{text}`" if get_label_formula(text) else text for key, text in groups})
    return None
