"""Conversion of click's usage errors to translated messages."""

import click

from lsqwork.errors import InputError
from lsqwork.i18n import Message


def convert_usage_error(error: click.UsageError) -> InputError:
    """Return an InputError that gives the cause of `error` and refers to the command's help."""
    command = error.ctx.info_name if error.ctx else None
    cause = _describe_cause(error)
    return InputError("usage.help", cause=cause, command=f"lsqwork {command}" if command else "lsqwork")


def _describe_cause(error: click.UsageError) -> Message:
    match error:
        case click.NoSuchOption(option_name=name, possibilities=[nearest, *_]):
            return Message("usage.near-option", name=name, nearest=nearest)
        case click.NoSuchOption(option_name=name):
            return Message("usage.option", name=name)
        case click.BadOptionUsage(option_name=name):
            return Message("usage.switch" if "does not take" in error.message else "usage.no-value", name=name)
        case click.BadParameter(param=click.Parameter() as param):
            name = param.opts[-1] if isinstance(param, click.Option) else param.human_readable_name
            if isinstance(error, click.MissingParameter):
                return Message("usage.missing", name=name)
            if isinstance(param.type, click.Choice):
                return Message("usage.choice", name=name, known=list(param.type.choices))
            return Message("usage.value", name=name, cause=error.message)
    return Message("usage.extra" if "extra argument" in error.message else "usage.other", cause=error.message)
