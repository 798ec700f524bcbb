"""The option groups that commands share: report, model and file-reading options."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lsqwork.api.command_options import MODEL_OPTIONS, READ_OPTIONS, REPORT_OPTIONS
from lsqwork.options import Options

type Callback = Callable[..., Any]

FORMATS = ("text", "markdown", "github", "latex", "typst", "html", "json", "pdf", "docx")


def _create_decorator(option_settings: dict[str, dict[str, Any]]) -> Callable[[Callback], Callback]:
    def add_options(callback: Callback) -> Callback:
        for name, settings in reversed(option_settings.items()):
            callback = click.option(f"--{name}", **settings)(callback)
        return callback

    return add_options


# The callback receives these as keywords, which `lsqwork.api.option_parsing.split_options` parses.
add_model_options = _create_decorator(MODEL_OPTIONS)
add_read_options = _create_decorator(READ_OPTIONS)


def add_report_options(*names: str) -> Callable[[Callback], Callback]:
    """Return a decorator that adds the named report options (default: all) and passes them as `options`."""
    names = names or tuple(REPORT_OPTIONS)

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def invoke(**arguments: Any) -> Any:
            ctx = click.get_current_context()
            ctx.meta["given"] = explicit_options = omit_unset({name: arguments.pop(name) for name in names})
            for name, value in explicit_options.items():  # `lang` is first, so errors in the others are translated
                ctx.meta["options"] = get_options(ctx).with_changes(**{name: value})
            return callback(options=get_options(ctx), **arguments)

        return _create_decorator({name: REPORT_OPTIONS[name] for name in names})(invoke)

    return decorate


def get_options(ctx: click.Context) -> Options:
    """Return the report options in effect, which also set the language of error messages."""
    return ctx.meta.get("options", Options())


def omit_unset(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments` without the options that are absent from the command line."""
    return {name: value for name, value in arguments.items() if value not in (None, ()) and value is not False}
