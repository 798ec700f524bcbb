"""Parses the command line in a handout's block, and runs the API function that it names."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import click
from msgspec.structs import asdict

from lsqwork.api.command_options import MODEL_OPTIONS, READ_OPTIONS, REPORT_OPTIONS, SOLVE_OPTIONS, TEST_DATA_OPTION
from lsqwork.api.expression_command import ExpressionCommand
from lsqwork.api.result import Result
from lsqwork.api.usage_errors import convert_usage_error
from lsqwork.errors import InputError
from lsqwork.handout import COMMANDS
from lsqwork.markup.paths import InputPath, PathResolver
from lsqwork.options import Options
lazy from lsqwork.api.checks import check
lazy from lsqwork.api.derivations import derive, grad, minimize
lazy from lsqwork.api.fits import fit, solve
lazy from lsqwork.api.lessons import LessonList
lazy from lsqwork.api.proofs import prove


def run_command(
    arguments: Sequence[str], defaults: Options, paths: PathResolver, lessons: Mapping[str, object]
) -> Result:
    """Run the command line `arguments`, whose report options override `defaults`. It may name one of `lessons`.

    Raises InputError if the command line is invalid, or names a file outside the root of `paths`.
    """
    name, *arguments = arguments or [""]
    values = _parse_arguments(name, arguments)
    if values.keys() & {"output", "format"}:
        raise InputError("handout.no-output")
    if "templates" in values:
        values["templates"] = paths.resolve_templates(values["templates"])
    for key in values.keys() & {"data", "test_data"}:
        values[key] = paths.resolve_file(values[key])
    if "lesson" in values:
        values["lesson"] = lessons.get(values["lesson"].replace("-", "_"), values["lesson"])
    if "let" in values:
        values["let"] = "; ".join(values["let"])
    options = defaults.with_changes(**{field: values.pop(field, None) for field in Options.__struct_fields__})
    return _call_function(name, values, paths).using(**asdict(options))


def build_parameters(name: str) -> list[click.Parameter]:
    """Return the arguments and options of the command `name`."""
    parameters: list[click.Parameter] = [click.Option(["-o", "--output"])]
    options: dict[str, dict[str, Any]] = {"format": {}, **REPORT_OPTIONS}
    match name:
        case "derive" | "fit":
            names = ("lesson", "data", "formula") if name == "derive" else ("data", "formula")
            parameters += [click.Argument([argument], required=argument == names[0]) for argument in names]
            options |= MODEL_OPTIONS | READ_OPTIONS | ({"test-data": TEST_DATA_OPTION} if name == "fit" else {})
        case "minimize" | "grad":
            parameters.append(click.Argument(["loss" if name == "minimize" else "expr"]))
            options |= {"wrt": {"required": True}, "let": {"multiple": True}}
            options |= {"subject-to": {"multiple": True}} if name == "minimize" else {}
        case "prove":
            parameters.append(click.Argument(["claim"]))
            options |= {"let": {"multiple": True}, "assume": {"multiple": True}}
        case "solve":
            parameters += [click.Argument(["a"]), click.Argument(["b"])]
            options |= SOLVE_OPTIONS | READ_OPTIONS
        case "check":
            parameters += [click.Argument(["sheets"], nargs=-1), click.Option(["-e", "lines"], multiple=True)]
            options |= {"data": {}, "model": {}, "let": {"multiple": True}, **MODEL_OPTIONS, **READ_OPTIONS}
    return [*parameters, *(click.Option([f"--{option}"], **settings) for option, settings in options.items())]


def _parse_arguments(name: str, arguments: list[str]) -> dict[str, Any]:
    if name not in COMMANDS:
        raise InputError("handout.command", name=name, known=list(COMMANDS))
    command_type = ExpressionCommand if name in ("minimize", "grad", "prove") else click.Command
    command = command_type(name, params=build_parameters(name), add_help_option=False)
    try:
        context = command.make_context(name, arguments)
    except click.UsageError as error:
        raise convert_usage_error(error) from None
    return {key: value for key, value in context.params.items() if value not in (None, ()) and value is not False}


def _call_function(name: str, values: dict[str, Any], paths: PathResolver) -> Result:
    match name:
        case "derive":
            return derive(**values)
        case "minimize":
            return minimize(**values)
        case "grad":
            return grad(**values)
        case "prove":
            return prove(**values).require_steps()
        case "fit":
            return fit(**values)
        case "solve":
            values["subject_to"] = [_resolve_matrix(side, paths) for side in values.get("subject_to", ())] or None
            return solve(_resolve_matrix(values.pop("a"), paths), _resolve_matrix(values.pop("b"), paths), **values)
        case "check":
            sheets: list[InputPath | str] = [paths.resolve_file(sheet) for sheet in values.pop("sheets", ())]
            if "lines" in values:
                sheets.append("\n".join(values.pop("lines")))
            if not sheets:
                raise InputError("handout.no-sheet")
            return check(sheets, root=paths.root, **values)
    return LessonList()


def _resolve_matrix(argument: str, paths: PathResolver) -> InputPath | str:
    """Return a matrix literal unchanged, unless `solve` could open it as a file. Resolve anything else as a path."""
    is_file = any(os.path.isfile(path) for path in (argument, paths.base_directory / argument))
    return argument if re.match(r"\s*[\[\\［＼]", argument) and not is_file else paths.resolve_file(argument)
