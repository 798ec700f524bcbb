"""Loads the Jinja2 layouts. A layout has one macro for each kind of block, and receives escaped text."""

from collections.abc import Callable
from copy import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
lazy from jinja2.sandbox import SandboxedEnvironment

from lsqwork.errors import InputError
from lsqwork.i18n import BUILTIN_TEMPLATES
from lsqwork.options import Options
from lsqwork.report import escapes, fonts, terminal
from lsqwork.report.formats import Format
lazy from lsqwork.report.mathml import convert_to_mathml

# Users' copies of the layouts depend on these names.
_FILTERS = {
    "beside": terminal.format_row,
    "columns": terminal.measure_width,
    "finished": terminal.resolve_markers,
    "fonts": fonts.encode_page_fonts,
    "mathml": lambda source, display=False: convert_to_mathml(source, display),  # defers the import
    "needs_luatex": escapes.needs_luatex,
    "pad": terminal.pad_text,
    "stack": terminal.stack_lines,
    "string": escapes.quote_typst_string,
    "tied": lambda text: text.replace(" ", terminal.NO_BREAK_SPACE),
    "unstack": terminal.unstack_line,
    "wrap": terminal.wrap_text,
}
_HOST_MACROS = {"page", "chain", "result", "display"}  # which fit a fragment to its host, and work only together


class Layout:
    """Exposes each macro of a format's layout as a method. A user's macro overrides the built-in one."""

    def __init__(self, format: Format, options: Options) -> None:
        path = options.templates and options.templates / "layout" / format.layout
        template = _wrap_errors(path, _compile_template)(path, sandboxed=True) if path and path.is_file() else None

        def load_macros(fits_host: bool) -> dict[str, Any]:
            """Select the format and the built-in macros, and return the user's."""
            self.fits_host = fits_host
            self.format = replace(format, width=format.fragment_width or 0) if fits_host else format
            variables = {"format": format.name, "page_width": self.format.width, "verbatim": format.escape}
            variables |= {"lang": options.lang, "slides": options.slides, "fragment": options.fragment}
            variables |= {"fits_host": fits_host}
            self._macros = vars(_load_built_in(format.layout).make_module(variables))
            if not path or not template:
                return {}
            user_macros = vars(_wrap_errors(path, template.make_module)(variables))
            return {name: _wrap_errors(path, macro) for name, macro in user_macros.items() if callable(macro)}

        user_macros = load_macros(options.fragment and format.fragment_width is not None)
        if self.fits_host and "keep_with_next" not in user_macros and user_macros.keys() & _HOST_MACROS:
            user_macros = load_macros(False)
        self._macros = self._macros | user_macros
        self.uses_host_numbers = self.fits_host and "reference" in self._macros

    def __getattr__(self, name: str) -> Callable[..., str]:
        return lambda *args, **kwargs: self._macros[name](*args, **kwargs).strip("\n")


@cache
def _load_built_in(name: str) -> jinja2.Template:
    return _compile_template(BUILTIN_TEMPLATES / "layout" / name, sandboxed=False)


def _compile_template(path: Path, sandboxed: bool) -> jinja2.Template:
    return _create_environment(sandboxed).from_string(path.read_text("utf-8-sig"))


def _create_environment(sandboxed: bool) -> jinja2.Environment:
    """Use angle brackets as delimiters, since braces would conflict with LaTeX and Typst."""
    environment_class = SandboxedEnvironment if sandboxed else jinja2.Environment
    environment = environment_class(
        *("<%", "%>", "<<", ">>", "<#", "#>"),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        optimized=False,
    )
    environment.filters |= _FILTERS
    return environment


def _wrap_errors(path: Path, macro: Callable[..., Any]) -> Callable[..., Any]:
    """Report an exception in a user's template as InputError."""

    def call_macro(*args: object, **kwargs: object) -> Any:
        try:
            return macro(*args, **kwargs)
        except InputError:
            raise
        except Exception as error:
            input_error = InputError("report.error.template", cause=str(error))
            raise input_error.with_location(file=str(path), line=getattr(error, "lineno", None)) from error

    return call_macro
