"""Summary rows are recognized by their labels and values."""

import pytest

from lsqwork.errors import InputError
from lsqwork.tables import read_table

DATA = "A,1,2\nB,2,4\nC,3,7\nD,6,9\nE,8,13\n"


def read_labels(text, **options):
    [block] = read_table(f"name,x,y\n{text}".encode(), **options).read_blocks(["name", "y"])
    return block["name"]


@pytest.mark.parametrize(
    "summary",
    [
        "All,20,35",
        "Overall,4,7",
        "All regions,20,35",
        "Japan,20,35",
        ",20,35",
        "Total,50,90",
        "Total (kg),20,35",
        "最大値,8,13\n最小値,1,2\n平均,4,7",
        "SD,2.92,4.30",
        "SD,2.61,3.85",
        "Min,1,2\nMax,8,13",
        "Median,3,7\nAverage,4.0,7.0\nN,5,5\nRange,7,11",
        "count,5,5\nmean,4,7\nstd,2.915,4.301\nmin,1,2\nmax,8,13",
        "Total,20,35\nchecked by,Sato,",
    ],
)
def test_trailing_summary_is_skipped(summary):
    assert read_labels(DATA + summary) == list("ABCDE")


@pytest.mark.parametrize("summary", ["All,20,35", "Japan,20,35", "全国,4.4,7.7", "Overall,4,7"])
def test_leading_summary_is_skipped(summary):
    assert read_labels(f"{summary}\n{DATA}") == list("ABCDE")


@pytest.mark.parametrize(
    "rows",
    [
        "A,1,2\nB,3,4\nMean,2,3\nC,3,7\nD,7,9\nMean,5,8\nOverall,3.5,5.5",
        "A,1,2\nB,3,4\nMean,2,3\nSD,1.41,1.41\nC,3,7\nD,7,9\nMean,5,8\nSD,2.83,1.41",
        "Total,4,6\nA,1,2\nB,3,4\nTotal,10,16\nC,3,7\nD,7,9",
        "A,1,2\nB,3,4\n1組平均,2,3\nC,3,7\nD,7,9\n2組平均,5,8",
    ],
)
def test_group_summaries_are_skipped(rows):
    assert read_labels(rows) == list("ABCD")


@pytest.mark.parametrize("label", ["Max", "Min", "SD", "N", "SE", "Range", "Average", "和紙"])
def test_name_that_resembles_a_statistic_is_data(label):
    assert read_labels(f"{DATA}{label},5,3") == [*"ABCDE", label]
    assert read_labels(f"{DATA}{label},10,1\nMean,5,6") == [*"ABCDE", label]


def test_sum_of_three_rows_is_a_total_only_at_the_top():
    assert read_labels("Japan,6,13\nA,1,2\nB,2,4\nC,3,7") == list("ABC")
    assert read_labels("A,1,2\nB,2,4\nC,3,7\nD,6,13") == list("ABCD")


def test_firm_named_total_is_data():
    rows = "".join(f"Acme,{year},{year % 7}\nTotal,{year},{year % 5 + 20}\n" for year in range(2000, 2005))
    assert read_labels(rows) == ["Acme", "Total"] * 5
    assert read_labels(f"{DATA}Total,5,3\nF,1,1") == [*"ABCDE", "Total", "F"]


def test_unverified_total_is_ambiguous():
    with pytest.raises(InputError, match="summary, add --rows 1-6; if it is data, add --rows 1-7"):
        read_labels(rows := f"{DATA}Total,5,3")
    assert read_labels(rows, rows="1-6") == list("ABCDE")
    assert read_labels(rows, rows="1-7") == [*"ABCDE", "Total"]
