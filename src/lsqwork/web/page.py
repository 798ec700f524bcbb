"""The HTML page, rendered with the same template and wording system as the reports."""

from copy import replace

from lsqwork import limits, report
from lsqwork.i18n import Message, get_wording, has_wording
from lsqwork.lessons import LESSONS
from lsqwork.options import Options
from lsqwork.report.formats import FORMATS
from lsqwork.report.jinja import Layout
from lsqwork.web.dataset import SHAPES
from lsqwork.web.form import MODEL_FIELDS, PENALTIES, READ_FIELDS, REPORT_FIELDS
from lsqwork.web.handlers import DOWNLOAD_SUFFIXES, JOBS

WORKBENCH = replace(FORMATS["html"], layout="workbench.html")

# For each sign of the toolbar: its wording key, an example, and the same example in ASCII.
SIGNS = {
    "Σ": ("sum", "Σ x_i y_i", "sum x_i y_i"),
    "x̄": ("mean-x", "x̄", "xbar"),
    "ȳ": ("mean-y", "ȳ", "ybar"),
    "ŷ": ("hat", "ŷ", "yhat"),
    "ᵢ": ("element", "xᵢ", "x_i"),
    "²": ("square", "x²", "x^2"),
    "ᵀ": ("transpose", "Aᵀ", "A^T"),
    "⁻¹": ("inverse", "A⁻¹", "A^-1"),
    "√": ("root", "√(a + b)", "sqrt(a + b)"),
    "‖": ("norm", "‖Ax - b‖", "||Ax - b||"),
    "∂": ("derivative", "∂/∂a (a²)", "d/da (a^2)"),
    "∇": ("gradient", "∇_x (xᵀx)", "grad_x (x^T x)"),
    "λ": ("greek", "λ β", "lambda beta"),
    "≈": ("approximate", "1/3 ≈ 0.33", "1/3 ~= 0.33"),
}


def render_page(options: Options) -> str:
    def translate(key: str, default: str | None = None, **values: object) -> str:
        """Return the escaped wording of `key`, or `default` for an option that has no wording yet."""
        inline = Message(key, **values) if default is None or has_wording(key) else default
        return WORKBENCH.escape(report.format_plain_text(inline, options))

    def get_example(name: str) -> str:
        """Return the example verbatim, without placeholder substitution."""
        return WORKBENCH.escape(get_wording(f"web.example.{name}", options.lang, options.templates))

    tables = {
        "lessons": LESSONS,
        "jobs": {job: field_names for job, (_, field_names) in JOBS.items()},
        "shapes": SHAPES,
        "penalties": PENALTIES,
        "model_fields": MODEL_FIELDS,
        "read_fields": READ_FIELDS,
        "report_fields": REPORT_FIELDS,
        "signs": SIGNS,
        "downloads": DOWNLOAD_SUFFIXES,
    }
    return Layout(WORKBENCH, options).workbench(translate, get_example, tables, limits.REQUEST_BYTES)
