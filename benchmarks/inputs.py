"""Seeded benchmark inputs. Each `write_` function writes to the working directory and returns the path."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random

lazy import pandas as pd

MILLION = 10**6
POINTS = "x,y\n1,3\n2,4\n3,9\n4,8\n5,11\n"
_DIALECTS = {
    "tsv": {"sep": "\t", "encoding": "utf-16"},
    "txt": {"sep": " ", "encoding": "cp932"},
    "csv": {"sep": ";", "decimal": ","},
}

# Each is true. With its last term's sign changed, it is false.
IDENTITIES = [
    r"(a+b)^2 = a^2 + 2ab + b^2",
    r"(y-a-bx)^2 = (y-a)^2 - 2bx(y-a) + b^2x^2",
    r"\frac{a}{b} + \frac{c}{d} = \frac{ad}{bd} + \frac{bc}{bd}",
    r"3a^2 - 12a + 17 = 3(a-2)^2 + 5",
    r"\frac{x^2-y^2}{x+y} = x - y",
    r"\frac{1}{2}(t-wx)^2 = \frac{t^2}{2} - twx + \frac{w^2x^2}{2}",
    r"(x-m)(y-k) = xy - kx - my + mk",
    r"\frac{369}{461} \cdot 922 = 700 + 38",
    r"\sqrt{8} + \sqrt{18} = 4\sqrt{2} + \sqrt{2}",
    r"\frac{b}{1+\lambda} = b - \frac{\lambda b}{1+\lambda}",
]


def generate_rows(row_count: int, column_count: int, decimal_places: int | None = 3) -> Iterator[list[float]]:
    """Yield predictors and a noisy linear response. `decimal_places=None` gives full precision."""
    random = Random(0)
    slopes = [random.uniform(-2, 2) for _ in range(column_count - 1)]
    for _ in range(row_count):
        x = [random.gauss(0, 10) for _ in slopes]
        y = 5 + sum(slope * value for slope, value in zip(slopes, x)) + random.gauss(0, 5)
        yield [*x, y] if decimal_places is None else [round(value, decimal_places) for value in (*x, y)]


def make_header(column_count: int) -> list[str]:
    return ["x", "y"] if column_count == 2 else [*(f"x{j}" for j in range(1, column_count)), "y"]


def write_csv(row_count: int, column_count: int, decimal_places: int | None = 3) -> str:
    """Write a CSV file unless it exists."""
    if not (path := Path(f"{row_count}x{column_count}-{decimal_places or 'full'}.csv")).exists():
        with (temporary_path := path.with_suffix(".partial")).open("w") as file:
            print(*make_header(column_count), sep=",", file=file)
            rows = generate_rows(row_count, column_count, decimal_places)
            file.writelines(",".join(map(str, row)) + "\n" for row in rows)
        temporary_path.rename(path)
    return str(path)


def write_power_law_csv(row_count: int) -> str:
    """Write a noisy power law, in which most values are distinct."""
    random = Random(0)
    xs = (random.uniform(1, 1000) for _ in range(row_count))
    rows = (f"{x:.3f},{3 * x**1.5 * random.lognormvariate(0, 0.2):.3f}\n" for x in xs)
    return write_text_file(f"power-law-{row_count}.csv", "x,y\n" + "".join(rows))


def write_labelled_csv(name: str) -> str:
    """Write a copy of a CSV file with a leading text column."""
    if not (path := Path(f"labelled-{name}")).exists():
        with open(name) as source, path.open("w") as file:
            file.write(f"site,{next(source)}")
            file.writelines(f"{site},{line}" for site, line in zip(cycle(["north", "south", "east"]), source))
    return str(path)


def write_text_file(name: str, content: str) -> str:
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content, "utf-8")
    return name


def write_one_line_sheets() -> list[str]:
    """Write 20 sheets, of which every second one is wrong."""

    def inject_error(line: str) -> str:
        last = max(line.rfind(" + "), line.rfind(" - "))
        return line[:last] + (" - " if line[last + 1] == "+" else " + ") + line[last + 3 :]

    lines = [line for identity in IDENTITIES for line in (identity, inject_error(identity))]
    return [write_text_file(f"one-line/{k:02}.txt", line + "\n") for k, line in enumerate(lines)]


def write_table_as(suffix: str, row_count: int) -> str:
    """Write two columns as a workbook or a non-default text dialect."""
    frame, name = pd.read_csv(write_csv(row_count, 2)), f"{row_count}.{suffix}"
    if suffix in ("xlsx", "ods"):
        frame.to_excel(name, index=False)
    else:
        frame.set_axis(["身長", "体重"], axis=1).to_csv(name, index=False, **_DIALECTS[suffix])
    return name


def make_matrix_literal(row_count: int, column_count: int) -> str:
    """Return a matrix literal of small integers."""
    random = Random(column_count)
    return str([[random.randint(-9, 9) for _ in range(column_count)] for _ in range(row_count)])


def make_calculation(line_count: int) -> str:
    """Return a sheet that fits a line to `POINTS` by hand and then evaluates it."""
    fitted = "y = a + b x; xbar = 15/5 = 3; ybar = 35/5 = 7; Sxx = 4 + 1 + 0 + 1 + 4 = 10; "
    fitted += "Sxy = 8 + 3 + 0 + 1 + 8 = 20; b = Sxy/Sxx = 20/10 = 2; a = ybar - b xbar = 7 - 2*3 = 1"
    values = [f"ŷ({x}) = 1 + 2*{x} = {1 + 2 * x}" for x in range(line_count - 7)]
    return "\n".join([*fitted.split("; "), *values])


def make_wrong_predictions(line_count: int) -> str:
    """Return a sheet on `POINTS` with an arithmetic error in every line."""
    return "\n".join(f"ŷ({x}) = 1 + 2*{x} = {4 + 2 * x}" for x in range(line_count))


def make_wrong_statistics(line_count: int) -> str:
    """Return a sheet on `POINTS` that gives wrong values, again and again, to ten related statistics."""
    names = cycle(["xbar", "ybar", "Sxx", "Sxy", "b", "a", "r", "R^2", "RSS", "Syy"])
    return "\n".join(f"{name} = {100 + 7 * k}.3" for k, name in zip(range(line_count), names))


def make_proof(line_count: int) -> str:
    steps = (
        f"||Ax - {k}b||^2 = (Ax - {k}b)^T (Ax - {k}b)\n  = x^T A^T A x - {2 * k} b^T A x + {k * k} b^T b"
        for k in range(2, line_count // 2 + 2)
    )
    return "\n".join(steps)


def write_submissions(sheet_count: int) -> str:
    """Write distinct sheets of 20 lines, each with one arithmetic error."""
    for k in range(sheet_count):
        write_text_file(f"class-{sheet_count}/{k}.txt", make_calculation(20).replace("8 = 20", f"8 = {21 + k}"))
    return f"class-{sheet_count}"


def write_lecture(section_count: int) -> str:
    section = "## Part {0}\n\nThe loss is $\\sum_i e_i^{0}$.\n\n```{{lsqwork}}\nfit {1}\n```\n"
    return write_text_file(
        f"lecture-{section_count}.md", "\n".join(section.format(k, write_csv(5 + k, 2)) for k in range(section_count))
    )
