"""The data of a form: its table, the model chosen for it, and what the page shows of both."""

from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import Any

from lsqwork import limits
from lsqwork.errors import InputError, attach_option
from lsqwork.fitting.default_model import infer_formula
from lsqwork.fitting.model import format_model_term
from lsqwork.fitting.options import ModelOptions
from lsqwork.fitting.weighting import Weighting
from lsqwork.i18n import LANGUAGES, Message, get_wording
from lsqwork.tables import Table, read_table
from lsqwork.tables.cells import truncate_text
from lsqwork.web.form import READ_FIELDS, Form
lazy from lsqwork.tables.workbook import list_sheet_names

# The models of the menu: the template of the formula, and that of each numeric predictor.
SHAPES = {
    "linear": ("{} ~ {}", "{}"),
    "origin": ("{} ~ {} - 1", "{}"),
    "quadratic": ("{} ~ {}", "poly({}, 2)"),
    "cubic": ("{} ~ {}", "poly({}, 3)"),
    "exponential": ("log({}) ~ {}", "{}"),
    "power": ("log({}) ~ {}", "log({})"),
}
PREVIEW_ROWS = 5
PREVIEW_COLUMNS = 20


class Dataset:
    """Reads the uploaded file of `form`, or else its pasted text. Properties raise InputError for invalid input."""

    def __init__(self, form: Form) -> None:
        self.form = form

    def __bool__(self) -> bool:
        return bool(self.form.upload or self.form["data"])

    @cached_property
    def table(self) -> Table:
        options, upload = self.form.parse_options(READ_FIELDS), self.form.upload
        with attach_option("data"):
            if upload:
                # A sheet that the file does not have was selected for the previous file.
                sheet = self.form.fields.get("worksheet")
                sheet = sheet if sheet in self.sheet_names else None
                return read_table(upload.content, name=upload.name, sheet=sheet, **options)
            # Text is passed as bytes, because the reader opens a string as a path.
            options["encoding"] = "utf-8"
            table = read_table(self.form.fields["data"].encode(), **options)
        table.name = None
        return table

    @cached_property
    def sheet_names(self) -> list[str]:
        return list_sheet_names(self.form.upload.content) if self.form.upload else []

    @cached_property
    def picked_columns(self) -> list[str]:
        """The response and then the predictors, or none unless the user picked columns that the table has."""
        names = self.form["columns"].splitlines()
        return names if set(names) <= set(self.table.columns) else []

    @cached_property
    def model_columns(self) -> list[str]:
        """The picked columns, or else those of the default model."""
        if self.picked_columns:
            return self.picked_columns
        options = ModelOptions(weights=self.form["weights"] or None, sigma=self.form["sigma"] or None)
        weighting = Weighting.parse(self.table, options)
        with attach_option("data"):
            model, _ = infer_formula(self.table, weighting.reserved_columns if weighting else [])
        return [format_model_term(model.response), *model.predictors]

    @cached_property
    def formula(self) -> str:
        """The typed formula, or else the one that the pickers and the model menu stand for."""
        if self.form["formula"]:
            return self.form["formula"]
        response, *predictors = self.model_columns
        if not predictors:
            raise InputError("web.no-predictor").with_option("columns")
        formula_template, term_template = SHAPES.get(self.form["shape"], SHAPES["linear"])
        terms = [
            term_template.format(_quote_name(name))
            if term_template != "{}" and self.table.is_numeric(name)
            else _quote_name(name)
            for name in predictors
        ]
        return formula_template.format(_quote_name(response), " + ".join(terms))

    @property
    def explicit_formula(self) -> str | None:
        """None for the default model, so that the report explains how it was chosen."""
        formula = self.formula  # evaluated in any case, so that an error names its field
        is_default = self.form["shape"] in ("", "linear") and not (self.form["formula"] or self.picked_columns)
        return None if is_default else formula

    @property
    def is_example(self) -> bool:
        examples = (get_wording("web.example.points", lang).split() for lang in LANGUAGES)
        return not self.form.upload and self.form["data"].split() in examples

    def describe_source(self) -> Message:
        if self.form.upload:
            key = "sheet" if (sheet := self._get_sheet_name()) else "file"
            return Message(f"web.source.{key}", name=self.form.upload.name, sheet=sheet)
        return Message(f"web.source.{'example' if self.is_example else 'pasted'}")

    def build_json(self) -> dict[str, Any]:
        """Return the state of the pickers and the preview, as far as the data can be read.

        Call it after the fit: reading the other columns adds notes about them to the table.
        """
        result: dict[str, Any] = {"sheets": self.sheet_names, "sheet": self.form.fields.get("worksheet")}
        with suppress(InputError):
            result |= {"sheet": self._get_sheet_name(), "columns": self.table.variables[: limits.COEFFICIENTS]}
            result["preview"] = _build_preview(self.table)
            if not self.form["formula"]:
                result["selected"] = self.model_columns
                result["formula"] = self.formula
        return result

    def _get_sheet_name(self) -> Any:
        return next((note.values["name"] for note in self.table.notes if note.key == "tables.note.sheet"), None)


def _quote_name(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _build_preview(table: Table) -> dict[str, Any]:
    """Return the first rows as parsed, each with its line number. An ellipsis stands for the omitted cells."""
    names = table.variables[:PREVIEW_COLUMNS]
    columns = [_read_first_cells(table, name) for name in names]
    lines = sorted({*column for column in columns})
    header = [*map(truncate_text, names), *["…"] * (len(table.variables) > PREVIEW_COLUMNS)]
    rows = [[line, *(column.get(line, "") for column in columns)] for line in lines[:PREVIEW_ROWS]]
    return {"header": header, "rows": rows + [["⋮"]] * (len(lines) > PREVIEW_ROWS)}


def _read_first_cells(table: Table, name: str) -> dict[int, str]:
    """Return the first values of a column by line number. A column that cannot be parsed is shown as its text."""
    try:
        block = next(table.read_blocks([name]))
    except InputError:
        block = next(table.read_blocks([name], text=[name]))
    column = block.columns[name][: PREVIEW_ROWS + 1]
    if not isinstance(column, list):
        column = [str(Decimal(value.numerator) / value.denominator) for value in column.to_fractions()]
    return dict(zip(map(int, block.lines), map(truncate_text, column)))
