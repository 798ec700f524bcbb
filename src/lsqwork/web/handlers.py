"""Conversion of each tab's form to an API call, and of its result to a response. These functions run in workers."""

from collections.abc import Callable
from copy import replace
from functools import lru_cache
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import lsqwork
from lsqwork import report
from lsqwork.api.checks import build_problem
from lsqwork.api.result import Result
from lsqwork.checker import Problem
from lsqwork.document import InlineSequence, Paragraph
from lsqwork.errors import InputError, LsqworkError
from lsqwork.i18n import Message, get_wording
from lsqwork.options import Options
from lsqwork.textio import Source
from lsqwork.web.dataset import Dataset
from lsqwork.web.error_messages import serialize_error
from lsqwork.web.form import REPORT_FIELDS, Form, split_values

CACHED_PROBLEM_COUNT, MAX_CACHED_DATA_LENGTH, MAX_CACHED_TERMS = 128, 1_000, 5_000
DOWNLOAD_SUFFIXES = {"pdf": "pdf", "latex": "tex", "markdown": "md"}

# The jobs of the Derive tab: each one's function, and the fields that are its positional arguments.
JOBS: dict[str, tuple[Callable[..., Result], tuple[str, ...]]] = {
    "lesson": (lsqwork.derive, ("lesson",)),
    "minimize": (lsqwork.minimize, ("loss", "wrt", "let", "subject_to")),
    "grad": (lsqwork.grad, ("loss", "wrt", "let")),
    "prove": (lsqwork.prove, ("claim", "let", "assume")),
}
LIST_FIELDS = ("subject_to", "assume")


def _run_check(form: Form, dataset: Dataset) -> Result:
    sheet = form.fields.get("sheet", "")
    if not dataset:
        return lsqwork.check(sheet)
    if form.upload or len(form["data"]) > MAX_CACHED_DATA_LENGTH:
        return lsqwork.check(sheet, _build_problem(dataset))
    problem = _load_problem(frozendict(form.fields) | {"sheet": ""})
    if problem.cache_size > MAX_CACHED_TERMS:
        _load_problem.cache_clear()
    return lsqwork.check(sheet, problem)


def _build_problem(dataset: Dataset) -> Problem:
    problem, _ = build_problem(dataset.table, dataset.explicit_formula, dataset.form.parse_model_options())
    assert problem
    return problem


@lru_cache(CACHED_PROBLEM_COUNT)
def _load_problem(fields: frozendict[str, str]) -> Problem:
    """Each edit of a sheet has the same data and model, whose quantities a `Problem` evaluates only once."""
    return _build_problem(Dataset(Form(dict(fields))))


def _run_fit(form: Form, dataset: Dataset) -> Result:
    if not dataset:
        raise InputError("web.no-data").with_option("data")
    options = form.parse_model_options()
    options |= {"encoding": "utf-8", "decimal": form["decimal"] or None}  # for reading test_data
    return lsqwork.fit(dataset.table, dataset.explicit_formula, **options)


def _run_derive(form: Form, _: Dataset) -> Result:
    function, field_names = JOBS.get(form["job"], JOBS["lesson"])
    return function(*(split_values(form[name]) if name in LIST_FIELDS else form[name] for name in field_names))


TABS = {"check": _run_check, "fit": _run_fit, "derive": _run_derive}


def _describe_problem(form: Form, dataset: Dataset) -> Message:
    """Return the sentence that says which data and model a sheet was checked against."""
    if not dataset:
        return Message("web.problem.none")
    model: list[object] = [InlineSequence((dataset.formula,), "code")]
    for name, value in form.parse_model_options().items():
        if name in ("weights", "sigma", "ridge", "lasso"):
            model.append(Message(f"web.problem.{name}", value=value))
    return Message("web.problem.data", source=dataset.describe_source(), model=model)


def _render_report(
    tab: str, dataset: Dataset, options: Options, format: str, stem: str | None = None
) -> tuple[Result, report.Output]:
    form = dataset.form
    options = options.with_changes(**form.parse_options(REPORT_FIELDS))
    result = TABS[tab](form, dataset)
    document = result.build_document(options)
    if tab == "check" and dataset:
        document = replace(document, blocks=(Paragraph((_describe_problem(form, dataset),)), *document.blocks))
    return result, report.render_document(document, format, options, stem)


def render_preview(tab: str, form: Form, options: Options) -> dict[str, Any]:
    """Return the report as an HTML fragment or else the error, and in both cases what is known of the data."""
    dataset = Dataset(form)
    try:
        result, output = _render_report(tab, dataset, options.with_changes(fragment=True), "html")
        preview: dict[str, Any] = {"html": output.content.decode()}
        if isinstance(result, lsqwork.Checked):
            preview |= _summarize_check(result, options)
            preview["problem"] = report.format_plain_text(_describe_problem(form, dataset), options)
            preview["usesExample"] = dataset.is_example
    except LsqworkError as error:
        preview = {"error": serialize_error(error, form.fields, options)}
    return preview | {"dataset": dataset.build_json()} if dataset else preview


def _summarize_check(result: lsqwork.Checked, options: Options) -> dict[str, Any]:
    summary = Message(f"web.verdict.{result.verdict}", line=result.first_wrong_line)
    return {
        "verdict": result.verdict,
        "summary": report.format_plain_text(summary, options),
        "lines": {line.number: line.status for line in result.lines if line.status},
        "messages": {
            line.number: report.format_plain_text(line.message, options)
            for line in result.lines
            if line.message and line.status in ("wrong", "undecided")
        },
    }


def render_download(tab: str, form: Form, options: Options, format: str) -> tuple[str, bytes]:
    """Return the report's file name and content. A report with separate figure files becomes a zip archive."""
    (_, output), name = _render_report(tab, Dataset(form), options, format, tab), f"{tab}.{DOWNLOAD_SUFFIXES[format]}"
    if not output.figure_files:
        return name, output.content
    with ZipFile(archive := BytesIO(), "w", ZIP_DEFLATED) as zip_file:
        for member, content in {name: output.content, **output.figure_files}.items():
            zip_file.writestr(member, content)
    return f"{tab}-{format}.zip", archive.getvalue()


def decode_upload(form: Form) -> str:
    """Return the text of an uploaded sheet, decoded as `lsqwork check` decodes a file."""
    return Source(form.upload.content if form.upload else b"").read_text()


def warm_up(*tabs: str) -> None:
    """Run the examples of `tabs`, so that no request waits for imports."""
    examples = {name: get_wording(f"web.example.{name}") for name in ("sheet", "loss")}
    form = Form(examples | {"data": get_wording("web.example.points"), "job": "grad", "wrt": "x", "detail": "full"})
    for tab in tabs:
        render_preview(tab, form, Options())
