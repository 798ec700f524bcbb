"""Timing of a process or a call, and the command line that the benchmarks share."""

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from compileall import compile_dir
from fnmatch import fnmatch
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple

import lsqwork

LSQWORK = str(Path(sys.executable).with_name("lsqwork"))

# A child's peak memory starts at its parent's, so this small script is the parent.
_TIMER_SCRIPT = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
times = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print(os.waitstatus_to_exitcode(status), *times, usage.ru_maxrss, file=sys.stderr)
"""


class Measurement(NamedTuple):
    output: Any
    seconds: float
    cpu_seconds: float
    megabytes: float | None = None


def time_process(*command: str) -> Measurement:
    """Return the output, wall time, CPU time and peak memory of `command`. Exit if it fails."""
    completed = subprocess.run(
        [sys.executable, "-Sc", _TIMER_SCRIPT, *command], stdin=subprocess.DEVNULL, capture_output=True
    )
    *error_lines, statistics = completed.stderr.decode(errors="replace").splitlines()
    status, seconds, cpu_seconds, max_rss = map(float, statistics.split())
    if status not in (0, 1) or "Traceback" in "".join(error_lines):  # 1 is a checked line that is wrong
        sys.exit("\n".join([f"{' '.join(command)}: exit status {status:.0f}", *error_lines]))
    megabytes = max_rss * (1 if sys.platform == "darwin" else 1024) / 10**6
    return Measurement(completed.stdout.decode(errors="replace"), seconds, cpu_seconds, megabytes)


def time_call(function: Callable[[], Any]) -> Measurement:
    start, cpu_start = perf_counter(), process_time()
    return Measurement(function(), perf_counter() - start, process_time() - cpu_start)


def run_rows(names: Iterable[str], run_count: int, run_row: Callable[[str, int], None]) -> None:
    """Call `run_row(name, run_count)` for each selected name, in the input directory."""
    names = list(names)
    parser = ArgumentParser(epilog=f"rows: {', '.join(names)}")
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns such as 'fit*'")
    parser.add_argument("--runs", type=int, default=run_count, help="timed runs of each row")
    parser.add_argument("--inputs", type=Path, help="a directory in which to cache the inputs")
    arguments = parser.parse_args()
    if not (selected_names := [name for name in names if any(fnmatch(name, pattern) for pattern in arguments.rows)]):
        parser.error("no such row")
    compile_dir(Path(lsqwork.__file__).parent, quiet=1)  # as pip has done for the peers
    with tempfile.TemporaryDirectory() as temporary_directory:
        (directory := arguments.inputs or Path(temporary_directory)).mkdir(parents=True, exist_ok=True)
        os.chdir(directory)
        for name in selected_names:
            run_row(name, arguments.runs)
