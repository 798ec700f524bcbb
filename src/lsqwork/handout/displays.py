"""Converts a user's display to formulas that every format can typeset, with a number on each labelled row."""

import re
from collections.abc import Iterator

from lsqwork.document import AlignedTex, Block
from lsqwork.errors import InputError
from lsqwork.handout.inlines import InlineConverter
from lsqwork.handout.references import Target
from lsqwork.markup.cells import find_body, split_cells, split_sides
from lsqwork.markup.displays import CONTENT, GROUP, RELATION
from lsqwork.markup.environments import DISPLAY_ENVIRONMENTS

_LABEL = re.compile(r"\\label\{([^{}]*)\}")
_TAG = re.compile(rf"\\tag\*?\s*\{{({CONTENT})\}}")
_ALIGNED = "align alignat alignedat flalign xalignat eqnarray IEEEeqnarray split aligned".split()
_INNER_ENVIRONMENTS = (
    dict.fromkeys(DISPLAY_ENVIRONMENTS, "")
    | dict.fromkeys(_ALIGNED, "aligned")
    | dict.fromkeys(("gather", "multline"), "gathered")
)
_ENVIRONMENT = re.compile(
    rf"\\(begin|end)\{{({'|'.join(_INNER_ENVIRONMENTS)})\*?\}}(?:(?<=at\}}|t\*\}})\{{\d+\}}|\{{[rlcRLCx]{{2,}}\}})?"
)


def convert_display(inlines: InlineConverter, source: str, label: str, line: int) -> Iterator[Block]:
    """Yield a display. A label numbers its row if the environment numbers rows, or if there are several."""
    source = re.sub(r"\(\\#(eq:[\w-]+)\)", r"\\label{\1}", inlines.expand_formula(source))  # bookdown's label
    labels, tags = _LABEL.findall(source), _TAG.findall(source)
    if len(labels) == len(tags) == 1 or (label and len(tags) == 1):
        inlines.references.targets[label or labels[0]] = Target(f"({tags[0]})", tags[0])
        source, labels, label = _LABEL.sub("", source), [], ""
    numbers_rows = labels and re.search(r"\\begin\{(?:(?:fl)?align(?:at)?|gather|eqnarray)\}", source)
    source = _normalize_display(source)
    rows = split_cells(find_body(source) or source)
    row_labels = [_LABEL.findall("".join(cells)) for cells in rows]
    if len(rows) > 1 and sum(map(len, row_labels)) == len(labels) and (numbers_rows or len(labels) > 1):
        if max(map(len, row_labels)) > 1:
            raise InputError("handout.labels")
        sides = [split_sides([_LABEL.sub("", cell) for cell in cells]) for cells in rows]
        ids = ["".join(names) for names in row_labels]
        ids[-1] = ids[-1] or label
        formulas = (inlines.create_formula(" ".join(pair), line, id) for pair, id in zip(sides, ids))
        yield AlignedTex(tuple(formulas), left_lengths=tuple(len(left) for left, _ in sides))
    elif len(labels) > 1:
        raise InputError("handout.labels")
    elif source := _LABEL.sub("", source).strip():
        yield inlines.create_formula(source, line, label or "".join(labels))


def _normalize_display(source: str) -> str:
    """Return a display as a single formula in `aligned` or `gathered`, if it has several rows. It keeps its labels."""
    source = re.sub(r"\\\\|\\(?:cr|newline)\b", r"\\\\", source)
    source = re.sub(r"\\no(?:number|tag)\b|\\qedhere\b", "", source)
    source = _TAG.sub(r"\\qquad\\text{(\1)}", source)
    source = re.sub(rf"\\(?:short)?intertext({GROUP})", r"&\\text\1 \\\\", source)
    if "eqnarray" in source:  # which has a column for the sign alone
        source = re.sub(rf"&\s*({RELATION}|(?=&))\s*&", r"&\1 ", source)
    source = _ENVIRONMENT.sub(
        lambda match: (name := _INNER_ENVIRONMENTS[match[2]]) and rf"\{match[1]}{{{name}}}", source
    )
    source = re.sub(r"\\\\\s*(?=\\end\{(?:aligned|gathered)\}|\Z)", "", source).strip()
    rows = split_cells(source)
    if len(rows) > 1 or len(rows[0]) > 1:
        name = "aligned" if any(len(row) > 1 for row in rows) else "gathered"
        source = rf"\begin{{{name}}} {source} \end{{{name}}}"
    if (body := find_body(source)) is not None and any(len(row) > 2 for row in split_cells(body)):
        return source.replace(body, r" \\ ".join("&".join(_separate_columns(row)) for row in split_cells(body)), 1)
    return source


def _separate_columns(cells: list[str]) -> Iterator[str]:
    """Put a space between the pairs of columns, which not every format does by itself."""
    for index, cell in enumerate(cells):
        yield rf"\qquad {cell}" if index and index % 2 == 0 else cell
