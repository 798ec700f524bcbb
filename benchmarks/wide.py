"""Times every kind of job through each interface: `python -m benchmarks.wide [ROW...]`.

A cell is the CPU time in seconds at the typical size, and at ten times that size. The command line is timed as
an entire process; Python and the web server are already running.
"""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil

import lsqwork
from benchmarks import inputs
from benchmarks.inputs import POINTS, make_calculation, make_matrix_literal, make_proof, write_csv, write_text_file
from benchmarks.timing import LSQWORK, Measurement, run_rows, time_call, time_process
from lsqwork.lessons import LESSONS
from lsqwork.report.formats import SUFFIXES

EDITED_NUMBERS = count(1000)


class Job(NamedTuple):
    command: str
    arguments: list[str]
    options: dict[str, Any]
    form: Callable[[], dict[str, str]] | None = None  # what the web page would send
    format: str = "text"


def make_fit_job(data: str, formula: str = "y ~ .", format: str = "text", **options: Any) -> Job:
    def make_form() -> dict[str, str]:
        penalty = [{"penalty": name, "strength": options[name]} for name in ("ridge", "lasso") if name in options]
        return {"data": Path(data).read_text(), "formula": formula, **options, **next(iter(penalty), {})}

    is_supported = format in ("text", "pdf", "latex", "markdown")
    return Job("fit", [data, formula], options, make_form if is_supported else None, format)


def make_check_job(sheet: str, data: str = "") -> Job:
    def make_form() -> dict[str, str]:
        """Simulate an edit of the last number."""
        return {"sheet": re.sub(r"\d+(?=\D*$)", str(next(EDITED_NUMBERS)), sheet), "data": data}

    return Job(
        "check",
        [write_text_file("sheet.txt", sheet)],
        {"data": write_text_file("points.csv", data)} if data else {},
        make_form,
    )


def make_expression_job(command: str, loss: str, wrt: str) -> Job:
    return Job(command, [loss], {"wrt": wrt}, lambda: {"job": command, "loss": loss, "wrt": wrt})


def make_sum_of_squares(term_count: int) -> str:
    return " + ".join(f"||A_{i} x - b_{i}||^2" for i in range(term_count))


def make_proof_job(term_count: int) -> Job:
    expanded = (f"x^T A_{i}^T A_{i} x - 2 b_{i}^T A_{i} x + b_{i}^T b_{i}" for i in range(term_count))
    return Job("prove", [f"{make_sum_of_squares(term_count)} = {' + '.join(expanded)}"], {})


# name: (the job at a scale of 1 or 10, or of one size only; the time budget in seconds)
ROWS: dict[str, tuple[Callable[[int], Job] | Job, float | None]] = {
    "help": (Job("--help", [], {}), 0.15),
    "lessons": (Job("lessons", [], {}), None),
    "templates": (Job("templates", ["made"], {}), None),
    **{f"lesson-{name}": (Job("derive", [name], {}, partial(dict, lesson=name)), 1.5) for name in LESSONS},
    "lesson-on-data": (lambda scale: Job("derive", ["line", write_csv(10 * scale, 2)], {}), None),
    "minimize": (lambda scale: make_expression_job("minimize", make_sum_of_squares(scale), "x"), None),
    "minimize-sums": (make_expression_job("minimize", "sum((y_i - a - b x_i)^2)", "a,b"), None),
    "grad": (lambda scale: make_expression_job("grad", make_sum_of_squares(scale), "x"), None),
    "prove": (lambda scale: make_proof_job(scale), None),
    "solve": (
        lambda scale: Job("solve", [make_matrix_literal(4 * scale, 2 * scale), make_matrix_literal(4 * scale, 1)], {}),
        None,
    ),
    "fit-line": (lambda scale: make_fit_job(write_csv(10 * scale, 2)), None),
    "fit-rows": (lambda scale: make_fit_job(write_csv(1000 * scale, 4)), None),
    "fit-predictors": (lambda scale: make_fit_job(write_csv(200, 5 * scale + 1)), 2),
    "fit-degree": (lambda scale: make_fit_job(write_csv(100, 2), f"y ~ poly(x, {scale})"), 2),
    "fit-lasso": (lambda scale: make_fit_job(write_csv(100, 2 * scale + 1), lasso="500"), 2),
    "fit-lasso-cv": (lambda scale: make_fit_job(write_csv(100, 2 * scale + 1), lasso="cv"), 2),
    "fit-ridge": (lambda scale: make_fit_job(write_csv(100, 2 * scale + 1), ridge="5"), None),
    "fit-ridge-cv": (lambda scale: make_fit_job(write_csv(100, 2 * scale + 1), ridge="cv"), None),
    "fit-bayes": (lambda scale: make_fit_job(write_csv(30 * scale, 2), "y ~ poly(x, 3)", bayes="2,25"), None),
    "fit-degrees": (lambda scale: make_fit_job(write_csv(30 * scale, 2), degrees="1,2,7"), None),
    "fit-functions": (lambda scale: make_fit_job(write_csv(100 * scale, 2), "y ~ sin(x) + cos(x)"), None),
    **{
        f"fit-{name}": (lambda scale, option={name: value}: make_fit_job(write_csv(100 * scale, 4), **option), None)
        for name, value in [
            ("anova", True),
            ("diagnostics", True),
            ("robust", "hc3"),
            ("compare", "y ~ x1"),
            ("sigma", "5"),
            ("derived", "g = 4 pi^2 / x1"),
        ]
    },
    "fit-weights": (
        lambda scale: make_fit_job(
            write_text_file("w.csv", POINTS + POINTS[4:] * (2 * scale - 1)), "y ~ x", weights="x"
        ),
        None,
    ),
    **{
        f"method-{name}": (lambda scale, name=name: make_fit_job(write_csv(10 * scale, 3), method=name), None)
        for name in ("deviations", "sums", "elimination", "qr", "pseudo-inverse", "svd")
    },
    **{
        f"read-{kind}": (lambda scale, kind=kind: Job("fit", [inputs.write_table_as(kind, 100 * scale)], {}), None)
        for kind in ("csv", "tsv", "txt", "xlsx", "ods")
    },
    **{
        f"write-{to}": (lambda scale, to=to: make_fit_job(write_csv(10 * scale, 2), format=to), None)
        for to in SUFFIXES.values()
    },
    "check-numbers": (lambda scale: make_check_job(make_calculation(20 * scale), POINTS), None),
    "check-proof": (lambda scale: make_check_job(make_proof(20 * scale)), None),
    "live-numbers": (lambda _: make_check_job(make_calculation(20), POINTS)._replace(command=""), 0.1),
    "live-proof": (lambda _: make_check_job(make_proof(20))._replace(command=""), 0.1),
    "handout": (lambda scale: Job("handout", [inputs.write_lecture(scale)], {}, format="pdf"), None),
    "exercises": (lambda scale: Job("exercises", ["line", "-n", str(4 * scale), "-o", "made"], {}), 10),
    "mark": (
        lambda scale: Job(
            "mark",
            [inputs.write_submissions(20 * scale), "-o", "marks.csv"],
            {"data": write_text_file("points.csv", POINTS)},
        ),
        10,
    ),
}


def time_command_line(job: Job) -> Measurement:
    shutil.rmtree("made", ignore_errors=True)
    options = [f"--{name}" if value is True else f"--{name}={value}" for name, value in job.options.items()]
    output = [] if job.format == "text" else ["--format", job.format, "-o", "report"]
    return time_process(LSQWORK, job.command, *job.arguments, *options, *output)


def time_python_api(job: Job) -> Measurement:
    arguments = map(Path, job.arguments) if job.command == "check" else job.arguments
    return time_call(lambda: getattr(lsqwork, job.command)(*arguments, **job.options).output(job.format, "report"))


def time_web_page(base_url: str, job: Job) -> Measurement:
    assert job.form
    form = job.form()
    tab = "check" if "sheet" in form else "fit" if "data" in form else "derive"
    url = base_url + tab + ("" if job.format == "text" else f"/{job.format}")
    start = measure_server_cpu_seconds()
    run = time_call(lambda: build_opener(ProxyHandler({})).open(url, urlencode(form).encode()).read())
    return run._replace(cpu_seconds=measure_server_cpu_seconds() - start)


def measure_server_cpu_seconds() -> float:
    """Return the total of the server and its workers, which are the only running children."""
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


@contextmanager
def start_server() -> Iterator[str]:
    command = [LSQWORK, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield re.findall(r"http://[\d.:]+/", server.stdout.readline())[0]
        finally:
            server.terminate()


def run_row(base_url: str, name: str, run_count: int) -> None:
    make_job, budget = ROWS[name]
    times: list[list[float]] = [[], [], []]
    for scale in (1,) if isinstance(make_job, Job) or name.startswith("live") else (1, 10):
        job = make_job if isinstance(make_job, Job) else make_job(scale)
        is_supported = job.command, job.command in lsqwork.__all__, job.form
        for medians, run, is_available in zip(
            times, (time_command_line, time_python_api, partial(time_web_page, base_url)), is_supported
        ):
            if is_available:
                medians.append(median(run(job).cpu_seconds for _ in range(run_count)))
    cells = [" / ".join(f"{seconds:.2f}" for seconds in medians) for medians in times]
    verdict = "" if budget is None else f"{budget}" + " MISSED" * (max(map(max, filter(None, times))) > budget)
    print("|", " | ".join([name, *cells, verdict]), "|", flush=True)


if __name__ == "__main__":
    print("| Row | Command line | Python | Web page | Budget |\n|---|---|---|---|---|")
    with start_server() as base_url:
        run_rows(ROWS, 1, partial(run_row, base_url))
