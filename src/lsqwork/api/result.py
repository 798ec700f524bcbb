"""The base class of the results of the public functions."""

from abc import ABC, abstractmethod
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, Self, Unpack

from lsqwork import report
from lsqwork.api.option_parsing import ReportKeywords
from lsqwork.document import Document
from lsqwork.errors import InputError
from lsqwork.options import Options


class Result(ABC):
    """A result that can be rendered in any format. Its methods raise InputError for an invalid option."""

    options = Options()
    inputs: tuple[Path, ...] = ()  # the input files, which `save` refuses to overwrite

    @abstractmethod
    def build_document(self, options: Options) -> Document:
        """Build the report with the notation, detail and digits of `options`."""

    @abstractmethod
    def build_json(self, options: Options) -> dict[str, Any] | list[dict[str, Any]]:
        """Build the JSON object, or a list to print one per line. Messages and terms in it become plain text."""

    @property
    def exit_status(self) -> int:
        """The exit status of the command that produces this result."""
        return 0

    def using(self, **options: Unpack[ReportKeywords]) -> Self:
        """Return a copy with other default options: in Jupyter, `result.using(lang="ja")` displays in Japanese."""
        duplicate = copy(self)
        object.__setattr__(duplicate, "options", self.options.with_changes(**options))  # a subclass may be frozen
        return duplicate

    def render(self, format: str = "text", **options: Unpack[ReportKeywords]) -> str:
        """Return the report as `text`, `markdown`, `github`, `latex`, `typst`, `html` or `json`."""
        if format in report.BINARY_FORMATS:
            raise InputError("report.error.binary", format=format)
        return self.output(format, **options).content.decode()

    def output(self, format: str, stem: str | None = None, **options: Unpack[ReportKeywords]) -> report.Output:
        """Return the bytes of the report in any format, including `pdf` and `docx`.

        If `stem` is given, the output includes the figure files, whose names start with it.
        """
        merged_options = self.options.with_changes(**options)
        if format == "json":
            return report.render_json(self.build_json(merged_options), merged_options)
        return report.render_document(self.build_document(merged_options), format, merged_options, stem)

    def save(self, path: str | PathLike[str], format: str | None = None, **options: Unpack[ReportKeywords]) -> Path:
        """Write the report atomically, and return `path`. The default `format` is that of its suffix.

        Raises InputError if `path` cannot be written, or is one of `inputs`.
        """
        path = Path(path)
        output = self.output(report.infer_format(path, format), path.stem, **options)
        report.write_files(output.plan_files(path), protected_paths=self.inputs)
        return path

    def __str__(self) -> str:
        return self.render()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/markdown": self.render("jupyter"), "text/plain": self.render()}
