"""Reading a file in chunks gives the same result as reading it whole."""

import random
from fractions import Fraction

import pytest

from lsqwork.errors import InputError
from lsqwork.tables import chunked, read_table, reader


@pytest.fixture
def read_chunked(monkeypatch):
    """A `read_table` with a tiny head and tiny chunks. `fast_batches` records each result of the fast reader."""
    read_regular_chunk = chunked.read_regular_chunk

    def record_batch(*arguments):
        open_table.fast_batches.append(batch := read_regular_chunk(*arguments))
        return batch

    def open_table(data, **options):
        with monkeypatch.context() as patch:
            patch.setattr(reader, "LARGE_FILE_BYTES", 0)
            return read_table(data, **options)

    sizes = {"HEAD_CHUNK_BYTES": 128, "HEAD_LINE_COUNT": 25, "MAX_CHUNK_BYTES": 700, "TAIL_LENGTH": 150}
    sizes["READ_BYTES"] = 2_000
    for name, value in sizes.items():
        monkeypatch.setattr(chunked, name, value)
    monkeypatch.setattr(chunked, "read_regular_chunk", record_batch)
    open_table.fast_batches = []
    return open_table


def get_result(open_table, data, names, **options):
    """Return the rows, the dropped lines and the notes, or the error message."""
    rows, dropped = [], []
    try:
        table = open_table(data, **options)
        for block in table.read_blocks(names):
            columns = [block[n].to_fractions() if table.is_numeric(n) else block[n] for n in names]
            rows += zip(block.lines.tolist(), *columns)
            dropped += block.dropped_lines.tolist()
    except InputError as error:
        return error.message()
    return rows, dropped, table.notes


NUMBER_GENERATORS = [
    lambda r: f"{r.gauss(0, 30):.{r.randrange(5)}f}",
    lambda r: str(r.randrange(-999, 999)),
    lambda r: repr(r.gauss(0, 1) * 10 ** r.randrange(-8, 8)),
    lambda r: f"{r.gauss(0, 1):.18e}",
    lambda r: f"{r.gauss(0, 1) * 10 ** r.randrange(-30, 30):.3E}",
    lambda r: str(r.randrange(10 ** r.randrange(13, 21))),
]
UNUSUAL_CELLS = ["", "NA", "nan", "***", "−3", "１２", "+4", "-.5", "7.", "-0.0", "1e-400", " 8", "9 ", '"6"', '""']
UNUSUAL_CELLS += ["007", "0.30000000000000001", "9007199254740993", "-9223372036854775808", "#N/A", "2*"]
INVALID_CELLS = ["5O", "inf", "1e999999", "0x10", "1_0", "1e", ".e1", "1 2", "+-1", "1.5f"]
LABELS = ["a", "b", '"c d"', '"e,f;g"', '"two\nlines"', '"a ""b""\n\n1,2"', "NA", '5"', "東京", " a"]


def generate_irregular_file(rng):
    delimiter = rng.choice(",,,;\t ")
    labels = rng.choice([[], [], LABELS[:3], LABELS[:7], LABELS])
    labels = labels[:3] if delimiter == " " else labels
    generators = [rng.choice(NUMBER_GENERATORS[: rng.choice([2, 2, 6])]) for _ in range(3)]
    separator = rng.choice(".,") if delimiter in ";\t" else "."
    names = ["g"] * bool(labels) + ["x", "y", "z"]
    lines = ["Title", delimiter.join(names), delimiter.join(["a"] * bool(labels) + [f"1{separator}5"] * 3)]
    invalid_index = rng.choice([0, 0, rng.randrange(60, 140)])
    for i in range(150):
        cells = [generate(rng).replace(".", separator) for generate in generators]
        if i == invalid_index > 0:
            cells = rng.choice([[rng.choice(INVALID_CELLS), *cells[1:]], [*cells, "1"], cells[:2]])
        elif rng.random() < 0.04:
            cells[rng.randrange(3)] = rng.choice(UNUSUAL_CELLS).replace(".", separator) or "NA" * (delimiter == " ")
        lines.append(delimiter.join(([rng.choice(labels)] if labels else []) + cells))
        if i > 40 and rng.random() < 0.02:
            total = delimiter.join(["Subtotal"] + ["1"] * (len(names) - 1))
            lines.append(rng.choice(["", "", "# note", lines[1], total, delimiter * 2, "#" + lines[2], "Part"]))
    lines += rng.choice([[], [""], ["", "Source: lab"]])
    text = "\n".join(lines).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), rng.sample(names, rng.randrange(2, 4))


def test_irregular_files(read_chunked):
    results = []
    for seed in range(50):
        data, names = generate_irregular_file(random.Random(seed))
        results.append(get_result(read_table, data, names))
        assert get_result(read_chunked, data, names) == results[-1], seed
    assert 3 < sum(isinstance(result, str) for result in results) < 25
    assert 50 < sum(map(bool, read_chunked.fast_batches)) < len(read_chunked.fast_batches)


CELL_FORMATS = [
    "0",
    "{}",
    "{}",
    "-{}",
    "{},250",
    "{}.250",
    "{},5",
    "{}.5",
    "1.{}00,5",
    "({})",
    "${}",
    "{} kg",
    "",
    "w{}",
]
LABEL_FORMATS = ["Acme", "Acme", "firm{}", "Total", "SD", "#{}", "{}", "All"]


def generate_sorted_file(rng):
    """Every column changes its format after the head, and summary rows may follow each section."""
    delimiter = rng.choice(";\t,")
    rows = [["id", "x", "y"]]
    for _ in range(2):
        formats = [rng.choice(LABEL_FORMATS), rng.choice(["{}"] * 20 + CELL_FORMATS), rng.choice(CELL_FORMATS)]
        numbers = [[rng.randrange(1, 10) for _ in formats] for _ in range(rng.choice([60, 90]))]
        rows += [list(map(str.format, formats, row)) for row in numbers]
        if label := rng.choice(["", "", "Total", "All", "Japan"]):
            rows.append([label, *(str(sum(row[j] for row in numbers)) for j in (1, 2))])
    quoted = ([f'"{cell}"' if delimiter in cell else cell for cell in row] for row in rows)
    return "\n".join(map(delimiter.join, quoted)).encode()


def test_result_does_not_depend_on_the_head(read_chunked):
    results = []
    for seed in range(70):
        data = generate_sorted_file(random.Random(seed))
        results.append(get_result(read_table, data, ["x", "y"]))
        actual = get_result(read_chunked, data, ["x", "y"])
        # A file with several errors is rejected either way, but the error named may differ.
        assert actual == results[-1] or type(actual) is type(results[-1]) is str, seed
    assert 10 < sum(isinstance(result, str) for result in results) < 60


def test_late_ambiguous_separator_is_rejected(read_chunked):
    data = b"t;rain\n" + b"1;0\n" * 300 + b"2;1,250\n" * 300
    assert get_result(read_chunked, data, ["rain"]).startswith("<data>:302: “1,250” in column rain may have")


def test_last_row_decides_the_separator(read_chunked):
    rows, _, _ = get_result(read_chunked, b"t;rain\n" + b"1;0\n" * 300 + b"2;1,250\n" * 300 + b"3;0,5\n", ["rain"])
    assert sum(rain for _, rain in rows) == 375.5


def test_firm_named_total_is_data(read_chunked):
    data = b"firm,x,y\n" + b"Acme,10,21\nAcme,20,45\n" * 90 + b"Total,10,27\nTotal,30,58\n" * 30 + b"All,3900,8490\n"
    assert [line for line, _ in get_result(read_chunked, data, ["y"])[0]] == list(range(2, 242))


def test_fast_reader_handles_text_quotes_and_missing_values(read_chunked):
    data = b"g,x,y\n" + b'"a\n""b""",0.10000000000000001,1e-5\n\nc,2,\n c ,"3", 4\n' * 100
    rows, dropped, _ = get_result(read_chunked, data, ["g", "x", "y"])
    assert rows[-2:] == [(497, 'a\n"b"', Fraction("0.10000000000000001"), Fraction("1e-5")), (501, "c", 3, 4)]
    assert dropped == list(range(5, 502, 5))
    assert read_chunked.fast_batches and all(read_chunked.fast_batches)


@pytest.mark.parametrize("rows", ["1,2,3\n4\n", "1\n2,3,4\n", ",\n", "NA,NA\n", "\n1,2,3\n", "#N/A,1\n", "1\n2\n"])
def test_ragged_rows_with_a_regular_cell_count(read_chunked, rows):
    data = ("x,y\n" + "5,6\n" * 300 + rows + "7,8\n" * 300).encode()
    assert get_result(read_chunked, data, ["x", "y"]) == get_result(read_table, data, ["x", "y"])


def test_repeated_numeric_header(read_chunked):
    data = (b"2019,2020\n" + b"5.5,6\n" * 200) * 3
    assert len(get_result(read_chunked, data, ["2019"])[0]) == 600


def test_first_error_is_reported(read_chunked):
    data = b"x,y\n" + b"5,6\n" * 300 + (b"5O,6\n" + b"5,6\n" * 99) * 40
    assert "302" in get_result(read_chunked, data, ["x", "y"])


@pytest.mark.parametrize("label", ["", ",a"])
def test_no_cell_is_rounded(read_chunked, label):
    rng = random.Random(0)
    rows = [f"{rng.gauss(0, 1):.17f},{i}{label}\n" for i in range(90)]
    extremes = ["1e-19", "1E-020", "3e-37", "1e30", "9" * 20, "-0." + "0" * 30 + "1"]
    for cell in extremes + UNUSUAL_CELLS + INVALID_CELLS:
        data = "".join([f"x,y{label and ',g'}\n", *rows[:50], f"{cell},1{label}\n", *rows[50:]]).encode()
        assert get_result(read_chunked, data, ["x", "y"]) == get_result(read_table, data, ["x", "y"]), cell


NUMERIC_FILE = "x,y\n" + "".join(f"{i},{i % 7}\n" for i in range(1000))


def test_progress_and_second_pass(read_chunked):
    table, fractions = read_chunked(NUMERIC_FILE.encode()), []
    assert table.is_large and sum(map(len, table.read_blocks(["y"], progress=fractions.append))) == 1000
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[-1] == 1
    assert {*block["y"] for block in table.read_blocks(["y"], text=["y"])} == set("0123456")


def test_explicit_row_range(read_chunked):
    rows, _, _ = get_result(read_chunked, NUMERIC_FILE.encode(), ["x"], rows="300-800")
    assert rows == [(line, line - 2) for line in range(300, 801)]


def test_unlabeled_total_is_rejected(read_chunked):
    assert "--rows 1-1001" in get_result(read_chunked, f"{NUMERIC_FILE}499500,2997\n".encode(), ["x", "y"])


def test_long_preamble_and_initially_empty_column(read_chunked):
    table = read_chunked(b"# note\n" * 300 + b"x,g,empty\n" + b"1,,\n" * 500 + b"2,a,\n3,b,\n" * 50)
    assert table.variables == ("x", "g") and not table.is_numeric("g")
    assert {*block["g"] for block in table.read_blocks(["g"])} == {"a", "b"}


@pytest.mark.parametrize(
    "text", ['"x,y"\n' + '"1,2"\n"3,5"\n' * 200, f"x = {'1, ' * 500}2\ny = {'3, ' * 500}5\n"], ids=len
)
def test_formats_that_are_read_whole(read_chunked, text):
    assert get_result(read_chunked, text.encode(), ["x", "y"]) == get_result(read_table, text.encode(), ["x", "y"])
