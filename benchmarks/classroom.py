"""Load test of `lsqwork serve` over loopback: each student edits a 20-line sheet at a fixed interval.

The exit status is 1 if fewer than 95% of the edits are answered within 0.5 s.
"""

import json
import random
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

import psutil

LOOPBACK = "127.0.0.1"
EDIT_INTERVAL_SECONDS = 3
GOAL_SECONDS, GOAL_FRACTION = 0.5, 0.95
MAX_STUDENTS, MAX_EDITS = 200, 100
TIMEOUT_SECONDS = 90
WARM_UP_SECONDS = 120


def create_form(student: int, edit: int) -> dict[str, str]:
    """Return a sheet on the student's own data. Each edit changes one line, and every other edit makes it wrong."""
    a, b = student + 1, student % 7 + 2
    xs, residuals = range(1, 6), (0, -1, 2, -1, 0)
    ys = [a + b * x + residual for x, residual in zip(xs, residuals)]
    sum_y, sum_xy, mean_y, syy = sum(ys), sum(x * y for x, y in zip(xs, ys)), a + 3 * b, 10 * b * b + 6
    lines = [
        "n = 5",
        "sum x = 15",
        f"sum y = {sum_y}",
        "xbar = 15/5 = 3",
        f"ybar = {sum_y}/5 = {mean_y}",
        "sum x^2 = 55",
        f"sum xy = {sum_xy}",
        "Sxx = 55 - 5*3^2 = 10",
        f"Sxy = {sum_xy} - 5*3*{mean_y} = {10 * b}",
        f"b = Sxy/Sxx = {10 * b}/10 = {b}",
        f"a = ybar - b xbar = {mean_y} - {b}*3 = {a}",
        f"y = {a} + {b}x",
        *(f"e_{x} = {y} - {y - residual} = {residual}" for x, y, residual in zip(xs, ys, residuals)),
        f"Syy = {syy}",
        f"R^2 = 1 - 6/{syy}",
        f"RSS = {edit + 6} - {edit} = 6" if edit % 2 == 0 else f"RSS = {edit + 6}",
    ]
    data = "x\ty\n" + "\n".join(f"{x}\t{y}" for x, y in zip(xs, ys))
    return {"sheet": "\n".join(lines), "data": data, "detail": "full"}


def post_edit(connection: HTTPConnection, student: int, edit: int) -> str:
    """Return "ok" if the server gives the expected verdict, and otherwise what it gave."""
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST", "/check", urlencode(create_form(student, edit)), headers)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        return f"status {response.status}"
    verdict = json.loads(body)["verdict"]
    return "ok" if verdict == ("wrong" if edit % 2 else "right") else f"unexpected verdict {verdict}"


def run_student(port: int, student: int, edit_count: int, start: float) -> list[tuple[float, str]]:
    """Return each edit's latency and outcome. Latency counts from the scheduled time, so a backlog is not hidden."""
    results, offset = [], random.Random(student).uniform(0, EDIT_INTERVAL_SECONDS)
    deadline = start + edit_count * EDIT_INTERVAL_SECONDS + TIMEOUT_SECONDS
    with closing(HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_SECONDS)) as connection:
        for edit in range(edit_count):
            scheduled = start + offset + edit * EDIT_INTERVAL_SECONDS
            time.sleep(max(0, scheduled - time.monotonic()))
            outcome = post_edit(connection, student, edit) if time.monotonic() < deadline else "not sent"
            results.append((time.monotonic() - scheduled, outcome))
    return results


def measure_cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (server, *server.children(recursive=True)))


def wait_until_idle(server: psutil.Process) -> None:
    """Wait for the workers to finish their warm-up."""
    for _ in range(WARM_UP_SECONDS):
        previous = measure_cpu_seconds(server)
        time.sleep(1)
        if measure_cpu_seconds(server) - previous < 0.05:
            return


@contextmanager
def start_server() -> Iterator[tuple[psutil.Process, int]]:
    command = [sys.executable, "-m", "lsqwork", "serve", "--port", "0", "--allowed-host", "localhost"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield psutil.Process(server.pid), int(re.findall(r":(\d+)/", server.stdout.readline())[0])
        finally:
            server.terminate()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100, choices=range(1, MAX_STUDENTS + 1), metavar="COUNT")
    parser.add_argument("--edits", type=int, default=20, choices=range(1, MAX_EDITS + 1), metavar="COUNT")
    arguments = parser.parse_args()
    with start_server() as (server, port), ThreadPoolExecutor(arguments.students) as threads:
        wait_until_idle(server)
        initial_cpu_seconds, start = measure_cpu_seconds(server), time.monotonic()
        runs = threads.map(
            lambda student: run_student(port, student, arguments.edits, start), range(arguments.students)
        )
        results = sorted([*run for run in runs])
        cpu_seconds = measure_cpu_seconds(server) - initial_cpu_seconds
        memory = sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))
    fraction = sum(seconds <= GOAL_SECONDS and outcome == "ok" for seconds, outcome in results) / len(results)
    median, percentile_95 = (results[int(quantile * len(results))][0] for quantile in (0.5, 0.95))
    print(f"{arguments.students} students, {len(results)} edits: {dict(Counter(outcome for _, outcome in results))}")
    print(f"Within {GOAL_SECONDS} s: {fraction:.1%}. Median {median:.3f} s, 95th percentile {percentile_95:.3f} s")
    print(f"Server: {1000 * cpu_seconds / len(results):.0f} ms of CPU per edit, {memory / 10**6:.0f} MB resident")
    sys.exit(fraction < GOAL_FRACTION)


if __name__ == "__main__":
    main()
