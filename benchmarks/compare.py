"""Times lsqwork against its peers: `python -m benchmarks.compare [ROW...]`.

Each row first checks that both give the same result. A ratio is the median, over alternating runs, of the peer's
time divided by lsqwork's. The rows are printed as docs/performance.md holds them.
"""

import json
import os
import re
import sys
from ast import literal_eval
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from math import isclose
from operator import attrgetter, eq
from pathlib import Path
from statistics import median
from time import sleep
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sklearn.linear_model import LinearRegression

import lsqwork
from benchmarks import inputs
from benchmarks.inputs import MILLION
from benchmarks.timing import LSQWORK, Measurement, run_rows, time_call, time_process
lazy from benchmarks.peers import sympy_line

PEERS = Path(__file__).resolve().parent / "peers"


class Comparison(NamedTuple):
    ours: Callable[[], Measurement]
    peers: list[Callable[[], Measurement]]  # the fastest counts; there may be none
    outputs_agree: Callable[[Any, Any], bool]  # compares our output with a peer's


class Row(NamedTuple):
    job: str
    peer: str
    prepare: Callable[[], Comparison]
    min_ratio: float = 0
    max_seconds: float = 0


def make_peer_runner(name: str, *arguments: str) -> Callable[[], Measurement]:
    return partial(time_process, sys.executable, str(PEERS / f"{name}.py"), *arguments)


def run_as_json(*command: str) -> list[Any]:
    return list(map(json.loads, time_process(LSQWORK, *command, "--format", "json").output.splitlines()))


def get_last_line(output: str) -> str:
    return output.splitlines()[-1]


def all_close(ours: Any, theirs: Any) -> bool:
    return all(isclose(a, b, rel_tol=1e-8) for a, b in zip(ours, theirs, strict=True))


def coefficients_agree(command: tuple[str, ...], _: str, printed: str) -> bool:
    ours = [number["value"] for number in run_as_json(*command)[0]["coefficients"]]
    return all_close(ours, literal_eval(get_last_line(printed)))


def compare_fit(peer: str, *shape: Any, command: tuple[str, ...] = ("fit",), labelled: bool = False) -> Comparison:
    data = inputs.write_labelled_csv(inputs.write_csv(*shape)) if labelled else inputs.write_csv(*shape)

    outputs_agree = partial(coefficients_agree, ("fit", data))
    return Comparison(partial(time_process, LSQWORK, *command, data), [make_peer_runner(peer, data)], outputs_agree)


def compare_cross_validation(penalty: str, predictor_count: int) -> Comparison:
    """The peer searches lsqwork's grid. The folds differ, so the fits are compared at the λ that the peer chooses."""
    command = "fit", (data := inputs.write_csv(1000, predictor_count + 1)), f"--{penalty}=cv"
    candidates = run_as_json(*command)[0]["candidates"]
    strengths = [str(candidate["lambda"]["value"]) for candidate in candidates]

    def outputs_agree(_: str, printed: str) -> bool:
        index, *theirs = literal_eval(get_last_line(printed))
        return np.allclose([number["value"] for number in candidates[index]["coefficients"]], theirs, atol=1e-3)

    peer = make_peer_runner("sklearn_cv", data, penalty, *strengths)
    return Comparison(partial(time_process, LSQWORK, *command), [peer], outputs_agree)


def compare_logarithms() -> Comparison:
    command = "fit", (data := inputs.write_power_law_csv(MILLION)), "log(y) ~ log(x)"
    peer = make_peer_runner("pandas_power_law", data)
    return Comparison(partial(time_process, LSQWORK, *command), [peer], partial(coefficients_agree, command))


def compare_derive() -> Comparison:
    def outputs_agree(*_: str) -> bool:
        """Compare on three data points, since the formulas differ in form."""
        a, b, n, x, y, solution = attrgetter(*"abnxy", "solution")(sympy_line)
        points = {"x": np.array([1, 4, 9]), "y": np.array([4, 1, 7])}
        entries = {name[k + 1]: points[str(name)][k] for name in (x, y) for k in range(3)}
        results = run_as_json("derive", "line")[0]["results"]
        ours = [eval(results[name]["numpy"], {"np": np, "n": 3, **points}) for name in "ab"]
        return all_close(ours, [solution[name].subs(n, 3).doit().subs(entries) for name in (a, b)])

    return Comparison(partial(time_process, LSQWORK, "derive", "line"), [make_peer_runner("sympy_line")], outputs_agree)


def compare_check() -> Comparison:
    sheets = inputs.write_one_line_sheets()

    def outputs_agree(_: str, printed: str) -> bool:
        ours = [sheet["verdict"] for sheet in run_as_json("check", *sheets)]
        return ours == ["right" if same else "wrong" for same in literal_eval(get_last_line(printed))]

    return Comparison(
        partial(time_process, LSQWORK, "check", *sheets), [make_peer_runner("verify_lines", *sheets)], outputs_agree
    )


def prepare_wrong_lines(make_sheet: Callable[[int], str], line_count: int) -> Comparison:
    sheet = inputs.write_text_file("wrong.txt", make_sheet(line_count))
    command = "check", sheet, "--data", inputs.write_text_file("points.csv", inputs.POINTS)
    if [line["status"] for line in run_as_json(*command)[0]["lines"]].count("wrong") < line_count / 2:
        sys.exit(f"{sheet}: most lines are not marked wrong")
    return Comparison(partial(time_process, LSQWORK, *command), [], eq)


def compare_arrays(decimal_places: int | None) -> Comparison:
    data = np.loadtxt(inputs.write_csv(MILLION, 10, decimal_places), delimiter=",", skiprows=1)
    X, y = data[:, :-1].copy(), data[:, -1].copy()
    with_ones = np.column_stack([np.ones(len(X)), X])

    def fit_with_scikit_learn() -> list[float]:
        model = LinearRegression().fit(X, y)
        return [model.intercept_, *model.coef_]

    peers = [partial(time_call, lambda: np.linalg.lstsq(with_ones, y)[0]), partial(time_call, fit_with_scikit_learn)]
    return Comparison(partial(time_call, lambda: lsqwork.fit(data).coefficients), peers, all_close)


def compare_grad() -> Comparison:
    """Time one expression. Each round uses new symbols, so that neither side has cached results."""
    n = sp.Symbol("n", integer=True, positive=True)

    def build_cases(round_index: int) -> tuple[list[Any], list[tuple[str, Any, Any]]]:
        A, B, X = (sp.MatrixSymbol(f"{name}_{round_index}", n, n) for name in "ABX")
        a, b, x = (sp.MatrixSymbol(f"{name}_{round_index}", n, 1) for name in "abx")
        cases = [
            ("a^T x", a.T * x, x),
            ("x^T A x", x.T * A * x, x),
            ("(A x - b)^T (A x - b)", (A * x - b).T * (A * x - b), x),
            ("(A x - b)^T B (A x - b)", (A * x - b).T * B * (A * x - b), x),
            ("x^T A^T A x - 2 b^T A x + b^T b", x.T * A.T * A * x - 2 * b.T * A * x + b.T * b, x),
            ("a^T X b", a.T * X * b, X),
            ("a^T X^-1 b", a.T * X.I * b, X),
            ("tr(A X B)", sp.Trace(A * X * B), X),
            ("tr(X^T A X)", sp.Trace(X.T * A * X), X),
            ("tr((A X - B)^T (A X - B))", sp.Trace((A * X - B).T * (A * X - B)), X),
        ]
        return [A, B, X, a, b, x], [
            (re.sub(r"\b[ABXabx]\b", rf"\g<0>_{round_index}", text), *rest) for text, *rest in cases
        ]

    def time_cases(rounds: Iterator[int], differentiate: Callable[[str, Any, Any, str], Any]) -> Measurement:
        names, cases = build_cases(next(rounds))
        let = "{}, {}, {}: matrix n x n; {}, {}, {}: vector n".format(*names)
        run = time_call(lambda: [differentiate(*case, let) for case in cases])
        return run._replace(seconds=run.seconds / len(cases))

    def outputs_agree(ours: list[Any], theirs: list[Any]) -> bool:
        random = np.random.default_rng(0)
        values = {symbol: random.normal(size=(3, 3 if symbol.cols == n else 1)) for symbol in build_cases(1)[0]}
        names = {"np": np, **{symbol.name: value.squeeze() for symbol, value in values.items()}}
        return all(
            all_close(
                eval(our_result["gradient"].numpy, names).flat,
                sp.lambdify(list(values), peer_result)(*values.values()).flat,
            )
            for our_result, peer_result in zip(ours, theirs)
        )

    ours = partial(time_cases, count(1), lambda text, _, wrt, let: lsqwork.grad(text, wrt=wrt.name, let=let))
    return Comparison(
        ours, [partial(time_cases, count(1), lambda _, expression, wrt, let: expression.diff(wrt))], outputs_agree
    )


PANDAS, POLARS = "pandas + statsmodels", "polars + `lstsq`"
WALL_TIME_ROWS = {
    "fit": Row("`fit`, 10 rows, full solution", PANDAS, partial(compare_fit, "pandas_statsmodels", 10, 2), 7),
    "derive": Row("`derive line`", "A SymPy script for the answer alone", compare_derive, 1.3),
    "pdf": Row("`derive line data.csv -o x.pdf`", "That script + statsmodels + matplotlib + pdflatex",
               partial(compare_fit, "latex_handout", 10, 2, command=("derive", "line", "-o", "ours.pdf")), 3),
    "check": Row("`check`, 20 one-line sheets", "Math-Verify", compare_check, 4),
    "million": Row("`fit`, 1,000,000 × 10 CSV, 3 decimals", PANDAS,
                   partial(compare_fit, "pandas_statsmodels", MILLION, 10), 5),
    "million-polars": Row("The same", POLARS, partial(compare_fit, "polars_lstsq", MILLION, 10), 1.2),
    "million-text": Row("The same, with a text column", POLARS,
                        partial(compare_fit, "polars_lstsq", MILLION, 10, labelled=True), 1),
    "million-long": Row("The same, 17 digits and no text column", POLARS,
                        partial(compare_fit, "polars_lstsq", MILLION, 10, None)),
    "arrays": Row("`lsqwork.fit`, such an array, 3 decimals", "The faster of `lstsq` and scikit-learn",
                  partial(compare_arrays, 3), 2),
    "arrays-long": Row("The same, 17 digits", "The same", partial(compare_arrays, None)),
    "grad": Row("`lsqwork.grad`, one of 10 expressions", "SymPy's matrix `diff`", compare_grad, 2),
}  # fmt: skip
CPU_TIME_ROWS = {
    "ridge-cv": Row("`fit --ridge cv`, 1,000 rows × 100 predictors", "scikit-learn's `RidgeCV`",
                    partial(compare_cross_validation, "ridge", 100), 1),
    "ridge-cv-wide": Row("The same, 299 predictors", "The same",
                         partial(compare_cross_validation, "ridge", 299), max_seconds=10),
    "lasso-cv": Row("`fit --lasso cv`, 1,000 rows × 100 predictors", "scikit-learn's `LassoCV`",
                    partial(compare_cross_validation, "lasso", 100), 1),
    "lasso-cv-wide": Row("The same, 299 predictors", "The same",
                         partial(compare_cross_validation, "lasso", 299), max_seconds=10),
    "logarithms": Row('`fit "log(y) ~ log(x)"`, 1,000,000 rows', PANDAS, compare_logarithms, 2),
    "wrong-lines": Row("`check`, 100 wrong numeric lines", "",
                       partial(prepare_wrong_lines, inputs.make_wrong_predictions, 100), max_seconds=1),
    "wrong-lines-long": Row("The same, 200 lines", "",
                            partial(prepare_wrong_lines, inputs.make_wrong_predictions, 200), max_seconds=2),
    "wrong-statistics": Row("`check`, 100 wrong values of ten related statistics", "",
                            partial(prepare_wrong_lines, inputs.make_wrong_statistics, 100), max_seconds=1),
}  # fmt: skip


def run_after_pause(run: Callable[[], Measurement]) -> Measurement:
    sleep(0.3)  # BLAS's threads busy-wait after a call, which would slow the next run
    return run()


def run_row(name: str, round_count: int) -> None:
    row = (WALL_TIME_ROWS | CPU_TIME_ROWS)[name]
    get_seconds = attrgetter("seconds" if name in WALL_TIME_ROWS else "cpu_seconds")
    if name in CPU_TIME_ROWS:  # these rows run last; a peer's busy-waiting threads would count against it
        os.environ["OPENBLAS_NUM_THREADS"] = "1"

    def compute_median(runs: tuple[Measurement, ...]) -> float:
        return median(map(get_seconds, runs))

    def format_runs(runs: tuple[Measurement, ...]) -> str:
        seconds, peak = compute_median(runs), max(run.megabytes or 0 for run in runs)
        return (f"{seconds:.2f} s" if seconds > 0.1 else f"{1000 * seconds:.0f} ms") + f", {peak:.0f} MB" * bool(peak)

    comparison = row.prepare()
    output = comparison.ours().output
    if not all(comparison.outputs_agree(output, run().output) for run in comparison.peers):
        sys.exit(f"{name}: the answers differ")
    runners = comparison.ours, *comparison.peers
    ours, *peers = zip(*(list(map(run_after_pause, runners)) for _ in range(round_count)))
    ratio, peer_cells = 0.0, ["", ""]
    if theirs := min(peers, key=compute_median, default=()):
        ratio = median(get_seconds(peer_run) / get_seconds(our_run) for our_run, peer_run in zip(ours, theirs))
        peer_cells = [format_runs(theirs), f"{ratio:.2f}×" if ratio >= 1 else f"**{ratio:.2f}×**"]
    goal = f"{row.min_ratio}×" if row.min_ratio else f"{row.max_seconds} s" if row.max_seconds else ""
    is_missed = ratio < row.min_ratio or 0 < row.max_seconds < compute_median(ours)
    cells = [row.job, format_runs(ours), row.peer, *peer_cells, goal + ", missed" * is_missed]
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print("| Job | lsqwork | Peer | Peer time | Ratio | Goal |\n|---|---|---|---|---|---|")
    run_rows(WALL_TIME_ROWS | CPU_TIME_ROWS, 5, run_row)
