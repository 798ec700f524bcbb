"""The labels that summary rows carry, in English, Japanese and German."""

import re
from enum import Enum
from functools import lru_cache


class Statistic(Enum):
    """A kind of summary row. The value is the pattern of its labels."""

    TOTAL = (
        r"(\S+ ){0,2}(sub-?)?totals?|sums?|all|overall|combined|(all|total|sum) \D{1,20}|summe|(ins)?gesamt|[Σ∑]"
        r"|.{0,8}[合小総累]\s*計|計|総\s*[数和]|和|全国計?|全体|全員"
    )
    MEAN = r"(\S+ ){0,2}(means?|averages?|avg\.?|ave\.)( \S+)?|mittelwert|durchschnitt|.{0,8}平\s*均[値点]?"
    STANDARD_DEVIATION = r"s\.?d\.?|(std?|standard)[. ]*dev(\.|iation|\.?[sp])?|std\.?|σ|(標本|不偏)?標準偏差"
    VARIANCE = r"var(\.|iance)?|(標本|不偏)?分散"
    MINIMUM = r"min(\.|imum)?|最[小低][値点]?"
    MAXIMUM = r"max(\.|imum)?|最[大高][値点]?"
    COUNT = r"count|n|個数|件数|人数|データ数"
    OTHER = r"median|mode|range|s\.?e\.?m?\.?|cv|iqr|中央値|最頻値|標準誤差|変動係数|範囲"


_SUFFIX = r"\s*(?:[(（].*[)）])?\s*[:：]?"
_LABEL = re.compile(f"(?:{'|'.join(f'(?P<{s.name}>{s.value})' for s in Statistic)}){_SUFFIX}", re.IGNORECASE)
# Labels that are not also names of people, firms, places or categories
UNAMBIGUOUS = re.compile(r"(?i)grand |sub|\bmean|median|variance|dev|summe|gesamt|mittel|[Σ∑計総全値差]|平\s*均")
SUBTOTAL = re.compile(r"(?i)sub-?total|小\s*計")


@lru_cache(1 << 14)
def classify_label(cell: str) -> Statistic | None:
    """Return the statistic that `cell` names, if any."""
    match = _LABEL.fullmatch(cell) if len(cell) < 80 else None
    return Statistic[match.lastgroup] if match and match.lastgroup else None
