"""`build_handout` and its result, `watch_handout`, and copying the built-in templates."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any, Unpack, cast

from msgspec import Struct

from lsqwork import report
from lsqwork.api.handout_commands import run_command
from lsqwork.api.option_parsing import ReportKeywords
from lsqwork.api.result import Result
from lsqwork.document import Document, Group, Inline
from lsqwork.errors import InputError, LsqworkError
from lsqwork.handout import CheckedLine, Converter, HandoutSource, load_lessons, read_source
from lsqwork.i18n import BUILTIN_TEMPLATES
from lsqwork.markup.paths import FileVersion, get_file_version
from lsqwork.options import Options, list_template_files
from lsqwork.report.filters import apply_filters, apply_notation
from lsqwork.report.images import FIGURE_CACHE
lazy from lsqwork.api.checks import Checked
lazy from lsqwork.report.pdf import SHARED_COMPILER, TypstCompiler

type PathLike = str | os.PathLike[str]
type FileVersions = dict[Path, FileVersion]

POLL_SECONDS = 0.05


def build_handout(
    source: PathLike,
    *,
    root: PathLike | None = None,
    lessons: PathLike | None = None,
    **options: Unpack[ReportKeywords],
) -> Result:
    """Build a handout from a Markdown file.

    Args:
        source: The path of the file. Paths in the handout are relative to its directory.
        root: The directory to which the files that the handout reads are confined. The default is the working
            directory if that contains `source`, else the directory of `source`.
        lessons: A Python file, which is run. A `derive` block can name each lesson function in it.
        options: Report options such as `lang`, which override the front matter.

    Raises:
        InputError: The handout is invalid, or names a file outside `root`.
        LsqworkError: A line of a `{checked}` block is wrong or undecided.
    """
    return Handout(read_source(source, root, options), lessons)


class Build(Struct, frozen=True):
    """The outcome of one build by `watch_handout`. `options` include those of the front matter."""

    error: LsqworkError | None
    seconds: float
    options: Options


def watch_handout(
    source: PathLike,
    output: PathLike,
    format: str | None = None,
    *,
    root: PathLike | None = None,
    lessons: PathLike | None = None,
    **options: Unpack[ReportKeywords],
) -> Iterator[Build]:
    """Save a handout to `output`, and again whenever a file that it reads changes. Yield each outcome, forever.

    Only the blocks whose text or files changed are recomputed. A failed build leaves `output` as it was.
    The other arguments are those of `build_handout`.
    """
    block_cache: _BlockCache = {}
    figure_cache: dict[bytes, Any] = {}
    current_options = Options().with_changes(**options)
    with (compiler := TypstCompiler()):
        while True:
            start_time, error = time.perf_counter(), None
            versions = _get_versions(source, lessons, *list_template_files(current_options.templates))
            handout_source = None
            try:
                handout_source = read_source(source, root, options)
                current_options = handout_source.options
                with FIGURE_CACHE.set(figure_cache), SHARED_COMPILER.set(compiler):
                    Handout(handout_source, lessons, block_cache).save(output, format)
            except LsqworkError as raised:
                error = raised
            versions |= handout_source.paths.versions if handout_source else {}
            yield Build(error, time.perf_counter() - start_time, current_options)
            while not (changed_paths := _list_changed_files(versions)):
                time.sleep(POLL_SECONDS)
            time.sleep(POLL_SECONDS)  # an editor may save in several steps
            if any(path.suffix == ".toml" for path in changed_paths):  # the wording includes the labels of figures
                figure_cache.clear()


def _get_versions(*paths: PathLike | None) -> FileVersions:
    absolute_paths = (Path(path).expanduser().absolute() for path in paths if path is not None)
    return {path: get_file_version(path) for path in absolute_paths}


def _list_changed_files(versions: FileVersions) -> list[Path]:
    return [path for path, version in versions.items() if get_file_version(path) != version]


class _BlockResult(Struct, frozen=True):
    result: Result
    report: Group | None  # None for a {checked} block
    versions: FileVersions  # of the files that it depends on


type _BlockCache = dict[tuple[tuple[str, ...], Options, bool], _BlockResult]


class Handout(Result):
    """A handout whose blocks have been run, or found in `cache`. Its JSON lists their results."""

    def __init__(
        self, source: HandoutSource, lessons: PathLike | None = None, cache: _BlockCache | None = None
    ) -> None:
        runner = _BlockRunner(
            source, _get_versions(lessons), load_lessons(lessons) if lessons else {}, {} if cache is None else cache
        )
        self._document = Converter(source, runner).convert_document()
        self._results, self.options = runner.results, source.options
        self.inputs = (
            *_get_versions(source.name, lessons),
            *(path for path, version in source.paths.versions.items() if version),
            *(path for result in runner.results for path in list_template_files(result.options.templates)),
        )

    def build_document(self, options: Options) -> Document:
        return replace(self._document, is_authored=True)

    def build_json(self, options: Options) -> dict[str, Any]:
        return {
            "title": self._document.title,
            "blocks": [result.build_json(result.options) for result in self._results],
        }


class _BlockRunner(Struct):
    source: HandoutSource
    lesson_versions: FileVersions
    lessons: Mapping[str, object]
    cache: _BlockCache
    results: list[Result] = []

    def run_report(self, arguments: Sequence[str]) -> Group:
        return cast(Group, self._run_command(arguments, is_report=True).report)

    def check_lines(self, arguments: Sequence[str], lines: Sequence[str]) -> Sequence[CheckedLine]:
        command = ["check", *arguments, *(word for line in lines for word in ("-e", line))]
        return cast(Sequence[CheckedLine], cast(Checked, self._run_command(command, is_report=False).result).lines)

    def format_message(self, message: Inline) -> str:
        return report.format_plain_text(message, self.source.options)

    def _run_command(self, arguments: Sequence[str], is_report: bool) -> _BlockResult:
        defaults = replace(self.source.options, only=(), skip=())
        key = (tuple(arguments), defaults, is_report)
        block = self.cache.get(key)
        # Blocks are numbered by identity, so a repeated command needs its own.
        if not block or _list_changed_files(block.versions) or any(block.result is used for used in self.results):
            block = self.cache[key] = self._compute_block(arguments, defaults, is_report)
        self.source.paths.versions.update(block.versions)
        self.results.append(block.result)
        return block

    def _compute_block(self, arguments: Sequence[str], defaults: Options, is_report: bool) -> _BlockResult:
        paths = replace(self.source.paths, versions=dict(self.lesson_versions if "derive" in arguments[:1] else {}))
        try:
            result = run_command(arguments, defaults, paths, self.lessons)
        finally:
            self.source.paths.versions.update(paths.versions)  # a missing file is watched too
        if not is_report:
            return _BlockResult(result, None, paths.versions)
        blocks = result.build_document(result.options).blocks
        # An unknown id or a clash of symbols is rejected here, while the block's line number is known.
        apply_filters(apply_notation(blocks, result.options), result.options)
        return _BlockResult(result, Group(blocks, options=result.options), paths.versions)


def copy_templates(directory: Path) -> list[Path]:
    """Copy the built-in layouts and wording into `directory`, and return the paths of the copies.

    Raises InputError, and writes nothing, if a copy exists and has been edited.
    """
    copies = {
        directory / path.relative_to(BUILTIN_TEMPLATES): path.read_bytes()
        for path in list_template_files(BUILTIN_TEMPLATES)
    }
    for path, content in copies.items():
        if path.is_file() and path.read_bytes() != content:
            raise InputError("handout.templates-exist", path=str(path))
    report.write_files(copies)
    return list(copies)
