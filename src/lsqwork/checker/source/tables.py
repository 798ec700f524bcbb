"""Working tables. Each cell is a statement about one row of the column that its heading names."""

import re
from collections.abc import Iterator
from copy import replace
from itertools import dropwhile

from lsqwork.checker.patterns import RELATION
from lsqwork.checker.source.line import SourceLine
from lsqwork.notation.token_tables import to_halfwidth

_NUMBER = re.compile(r"[-+−ー]?[0-9]*\.?[0-9]+(?:/[0-9]+)?")
_INDEX_HEADING = re.compile(r"(?i)|[ikn#]|no\.?|row|obs\.?|point|番号")
_SUMMARIES = {"sum": r"(?i)[Σ∑]|\\sum|\\Sigma|sums?|totals?|合?計|総?和", "mean": r"(?i)means?|average|平均値?"}
_ANOVA_COLUMNS = (
    r"(?i)d\.?f\.?|degrees of freedom|自由度.*|φ",
    r"(?i)SS|sums? of squares|sum sq|平方和.*|変動|S",
    r"(?i)MS|mean sq(?:uares?)?|平均平方.*|(?:不偏)?分散|V",
    r"(?i)F(?:[- ]?(?:value|ratio|値)|_?0)?|分散比.*",
)
# The quantities of each row of an ANOVA table, in the order of `_ANOVA_COLUMNS`.
_ANOVA_ROWS = {
    r"(?i)regression|model|回帰\s?R?": ("slope_count", "ess", "regression_mean_square", "f_statistic"),
    r"(?i)(?:residuals?\s?)?(?:error)?|(?:残差|誤差)\s?[eE]?": ("residual_df", "rss", "residual_variance"),
    r"(?i)total|(?:全体|合?計)\s?T?": ("total_df", "tss"),
}
_RULE = re.compile(r"[\s|:+=─━┼-]*|\s*\\hline\s*")


def expand_tables(lines: list[SourceLine], row_count: int) -> list[SourceLine]:
    """Replace each row of a working table by one statement a cell. The data has `row_count` rows."""
    lines, headings, row = list(lines), [""], 0
    indices = [index for index, line in enumerate(lines) if not _RULE.fullmatch(to_halfwidth(line.text))]
    anova_columns: list[int | None] = []
    for previous, index in zip([None, *indices], indices):
        cells = _split_cells(lines[index])
        if texts := tuple(_expand_anova_row(anova_columns, cells)):
            lines[index] = replace(lines[index], texts=texts)
            continue
        anova_columns = _find_anova_columns(cells)
        if not row and previous is not None and _is_heading(headings := _split_cells(lines[previous]), cells):
            lines[previous], row = replace(lines[previous], texts=()), 1
        if row and (texts := tuple(_expand_row(headings, cells, row, row_count))):
            row += 1
        else:
            texts, row = tuple(_expand_horizontal_column(cells, row_count)), 0
        if texts:
            lines[index] = replace(lines[index], texts=texts)
    return lines


def _split_cells(line: SourceLine) -> list[str]:
    text = re.sub(r"\$|\*\*(?![0-9])|\\\\|\\hline", "", to_halfwidth(line.text)).strip()
    if re.search(r"[|│&\t]", text):
        return [cell.strip() for cell in re.split(r"[|│&\t]", re.sub(r"^[|│]|[|│]$", "", text))]
    is_aligned = re.search(r"\s\s", text) and not all(map(_NUMBER.fullmatch, text.split()[1:]))
    return re.split(r"\s{2,}" if is_aligned else r"[\s,]+", text)


def _is_heading(headings: list[str], cells: list[str]) -> bool:
    are_names = not any(_NUMBER.fullmatch(heading) or RELATION.fullmatch(heading) for heading in headings)
    first = bool(_INDEX_HEADING.fullmatch(headings[0]))
    return are_names and len(headings) == len(cells) > 1 and all(map(_NUMBER.fullmatch, cells[first:]))


def _expand_row(headings: list[str], cells: list[str], row: int, row_count: int) -> Iterator[str]:
    """Rows after the data hold the sums or means of the columns."""
    summary = next((name for name, words in _SUMMARIES.items() if re.fullmatch(words, cells[0].rstrip(": "))), None)
    columns = [RELATION.split(heading)[-1] for heading in headings[bool(_INDEX_HEADING.fullmatch(headings[0])) :]]
    cells = cells[bool(summary) or len(cells) > len(columns) :]
    columns = columns[bool(summary) and len(cells) < len(columns) :]  # the label takes the first column
    is_numeric = all(not cell or _NUMBER.fullmatch(cell) or (row > row_count and "=" in cell) for cell in cells)
    for column, cell in zip(columns, cells) if is_numeric and len(cells) == len(columns) else ():
        if cell:
            subject = f"{summary or 'sum'}({column})" if summary or row > row_count else f"({column})_{{{row}}}"
            yield cell if "=" in cell else f"{subject} = {cell}"


def _find_anova_columns(headings: list[str]) -> list[int | None]:
    """Return the index in `_ANOVA_COLUMNS` of each heading after the first, if they head an ANOVA table."""
    indices = [
        next((k for k, pattern in enumerate(_ANOVA_COLUMNS) if re.fullmatch(pattern, heading.strip("():"))), None)
        for heading in headings
    ]
    return list(dropwhile(lambda k: k is None, indices)) if {0, 1} <= set(indices) and "=" not in headings else []


def _expand_anova_row(columns: list[int | None], cells: list[str]) -> Iterator[str]:
    """Cells under other headings are kept as bare numbers, so that they are reported as unchecked."""
    quantities = next((row for label, row in _ANOVA_ROWS.items() if cells[0] and re.fullmatch(label, cells[0])), ())
    for column, cell in zip(columns, cells[1:]) if quantities and len(cells) <= len(columns) + 1 else ():
        if re.search("[0-9]", cell):
            is_known = column is not None and column < len(quantities)
            yield f"`#{quantities[column or 0]}` = {cell}" if is_known else f"value {cell}"


def _expand_horizontal_column(cells: list[str], row_count: int) -> Iterator[str]:
    """A whole column on one line, optionally followed by its sum."""
    name, numbers = cells[0].rstrip(":"), cells[1:]
    is_name = re.search(r"[^\W\d]", name) and not RELATION.search(name) and not _INDEX_HEADING.fullmatch(name)
    is_sentence = re.search("[はがに]$", name)
    if (
        is_name
        and not is_sentence
        and len(numbers) in (row_count, row_count + 1)
        and all(map(_NUMBER.fullmatch, numbers))
    ):
        yield f"{name} = [{', '.join(numbers[:row_count])}]"
        yield from (f"sum({name}) = {total}" for total in numbers[row_count:])
