import datetime
import io
import re
import zipfile
from fractions import Fraction

import openpyxl
import pandas as pd
import pytest
import xlwt
from odf import table as odf_table
from odf.opendocument import OpenDocumentSpreadsheet

import lsqwork
from lsqwork import limits
from lsqwork.errors import InputError, LimitError
from lsqwork.tables import read_matrix_file, read_table


def build_xlsx(corner="A1", **sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for i, row in enumerate(rows):
            for j, value in enumerate(row):
                sheet[corner].offset(i, j).value = value
    workbook.save(file)
    return file.getvalue()


def build_ods(rows):
    file = io.BytesIO()
    pd.DataFrame(row + [None] * (3 - len(row)) for row in rows).to_excel(file, engine="odf", header=False, index=False)
    return file.getvalue()


DAY = datetime.date(2024, 1, 5)
ROWS = [["売上"], [], ["日", "x", "y"], [DAY, 1.228, "1,500"], [DAY, None, 3], [DAY, 0.1, "２"], ["合計", 1.328, 1505]]


@pytest.mark.parametrize(
    ("data", "top"), [(build_xlsx(a=ROWS), 0), (build_xlsx("C4", a=ROWS), 3), (build_ods(ROWS), 0)], ids="abc"
)
def test_lines_are_the_sheets_row_numbers(data, top):
    [block] = read_table(data).read_blocks(["x", "y"])
    assert block["x"].to_fractions() == [Fraction("1.228"), Fraction("0.1")]
    assert block["y"].to_fractions() == [1500, 2]
    assert (block.lines.tolist(), block.dropped_lines.tolist()) == ([top + 4, top + 6], [top + 5])


def test_choosing_a_sheet():
    data = build_xlsx(About=[["Read me"]], First=[["a", "b"], [1, 2], [3, 4]], Second=[["c", "d"], [5, 6]])
    table = read_table(data)
    assert table.columns == ("a", "b") and table.notes[0].values["name"] == "First"
    assert read_table(data, sheet="Second").columns == read_table(data, sheet=3).columns == ("c", "d")
    assert read_matrix_file(data) == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="About, First, Second"):
        read_table(data, sheet="Third")


def test_a_damaged_workbook():
    with pytest.raises(InputError, match="cannot be opened"):
        read_table(build_xlsx(a=ROWS)[:-100])


def replace_in_archive(data, pattern, replacement):
    original, file = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    with zipfile.ZipFile(file, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, re.sub(pattern, replacement, original.read(name)))
    return file.getvalue()


def test_repeated_rows_count_towards_the_limit():
    repeated = b'<table:table-row table:number-rows-repeated="9000000">'
    with pytest.raises(LimitError, match="cells"):
        read_table(replace_in_archive(build_ods([[1, 2, 3]]), b"<table:table-row>", repeated))


def test_limits(monkeypatch):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(file)
    with pytest.raises(LimitError, match="cells"):
        read_table(file.getvalue())
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(LimitError, match="Unpacked"):
        read_table(build_xlsx(a=ROWS))


def test_an_xls_is_measured_before_it_is_loaded(monkeypatch):
    workbook, near, far = xlwt.Workbook(), io.BytesIO(), io.BytesIO()
    sheet = workbook.add_sheet("a")
    for row, column in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        sheet.write(row, column, row + column)
    workbook.save(near)
    assert read_table(near.getvalue())
    sheet.write(65535, 255, 1)
    workbook.save(far)
    monkeypatch.delattr("lsqwork.tables.workbook.CalamineWorkbook")
    with pytest.raises(LimitError, match="cells"):
        read_table(far.getvalue())


def write_xlsx(rows, merged, hidden_rows, hidden_columns):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    sheet = workbook.active
    for row in rows:
        sheet.append(row)
    for top, bottom, left, right in merged:
        sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    for i in hidden_rows:
        sheet.row_dimensions[i + 1].hidden = True
    for j in hidden_columns:
        sheet.column_dimensions["ABCD"[j]].hidden = True
    workbook.save(file)
    return file.getvalue()


def write_xls(rows, merged, hidden_rows, hidden_columns):
    workbook, file = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("a", cell_overwrite_ok=True)
    for area in merged:
        sheet.merge(*area)
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            sheet.write(i, j, xlwt.Formula(value[1:]) if str(value).startswith("=") else value)
        sheet.row(i).hidden = i in hidden_rows
    for j in hidden_columns:
        sheet.col(j).hidden = True
    workbook.save(file)
    return file.getvalue()


def write_ods(rows, merged, hidden_rows, hidden_columns):
    document, file, sheet = OpenDocumentSpreadsheet(), io.BytesIO(), odf_table.Table(name="a")
    spans = {(top, left): (bottom - top + 1, right - left + 1) for top, bottom, left, right in merged}
    for j in range(4):
        sheet.addElement(odf_table.TableColumn(visibility="collapse" if j in hidden_columns else "visible"))
    for i, values in enumerate(rows):
        sheet.addElement(row := odf_table.TableRow(visibility="filter" if i in hidden_rows else "visible"))
        for j, value in enumerate(values):
            if isinstance(value, int):
                attributes = {"valuetype": "float", "value": value}
            elif value and value.startswith("="):
                attributes = {"formula": f"of:{value}"}
            else:
                attributes = {"valuetype": "string", "stringvalue": value} if value else {}
            height, width = spans.get((i, j), (1, 1))
            row.addElement(odf_table.TableCell(numberrowsspanned=height, numbercolumnsspanned=width, **attributes))
    document.spreadsheet.addElement(sheet)
    document.write(file)
    return file.getvalue()


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def write_workbook(request):
    return lambda rows, merged=(), hidden_rows=(), hidden_columns=(): request.param(
        rows, merged, hidden_rows, hidden_columns
    )


def assert_same_fit(data, csv, formula=None):
    actual, expected = lsqwork.fit(data, formula), lsqwork.fit(csv.encode(), formula)
    assert (actual.n, actual.coefficients) == (expected.n, expected.coefficients)
    return " ".join(actual.render().split())


def test_a_merged_value_applies_to_each_row(write_workbook):
    rows = [["Trial"], ["g", "x", "y"], ["p", 1, 2], [None, None, 3], [None, 2, 7], ["q", 4, None], [None, 5, 9]]
    data = write_workbook(rows, [(0, 0, 0, 2), (2, 4, 0, 0), (5, 6, 0, 0), (2, 3, 1, 1), (5, 5, 1, 2)])
    assert_same_fit(data, "g,x,y\np,1,2\np,1,3\np,2,7\nq,4,4\nq,5,9\n", "y ~ g + x")


def test_cells_merged_for_layout_duplicate_nothing(write_workbook):
    rows = [["x", None, "y"], [], [1, None, 2], [], [2, None, 5], [], [4, None, 6], []]
    merged = [(i, i + 1, j, j + 1) for i in (0, 2, 4, 6) for j in (0, 2)]
    assert_same_fit(write_workbook(rows, merged), "x,y\n1,2\n2,5\n4,6\n")


def test_a_merged_numeric_heading_is_not_a_data_point(write_workbook):
    rows = [["x", "y"], [1, 2], [2, 5], [2024], [4, 6]]
    assert_same_fit(write_workbook(rows, [(3, 3, 0, 1)]), "x,y\n1,2\n2,5\n4,6\n")


def test_hidden_rows_and_columns_are_skipped_and_listed(write_workbook):
    rows = [["u", "v", "old"], [1, 2, 7], [9, 90, 1], [8, 80, 1], [2, 5, 3], [4, 6, 8]]
    report = assert_same_fit(write_workbook(rows, hidden_rows=[0, 2, 3], hidden_columns=[2]), "u,v\n1,2\n2,5\n4,6\n")
    assert "hidden in the sheet: rows 3–4." in report and "hidden in the sheet: columns C." in report


FORMULA_ROWS = [["u", "v", "w"], [1, 2, "=A2*2"], [2, 5, "=A3*2"], [4, 6, "=A4*2"]]


@pytest.mark.parametrize("formula", [None, "w ~ u", "v ~ .", "v ~ C(w)"])
def test_a_formula_without_a_cached_value_is_refused(write_workbook, formula):
    with pytest.raises(InputError, match=r":2: .*no stored result"):
        lsqwork.fit(write_workbook(FORMULA_ROWS), formula)


def test_a_matrix_with_an_uncalculated_formula_is_refused(write_workbook):
    with pytest.raises(InputError, match="no stored result"):
        read_matrix_file(write_workbook(FORMULA_ROWS[1:]))


def test_an_unused_formula_needs_no_cached_value(write_workbook):
    data = write_workbook([*FORMULA_ROWS, ["Total", "=SUM(B2:B4)", "=SUM(C2:C4)"]])
    assert_same_fit(data, "u,v\n1,2\n2,5\n4,6\n", "v ~ u")


def test_cached_results_are_read_but_placeholder_zeros_are_not():
    def cache_result(value):
        return replace_in_archive(build_xlsx(a=FORMULA_ROWS), rb"<v ?/>|<v></v>", b"<v>%d</v>" % value)

    assert lsqwork.fit(cache_result(3), "w ~ u").coefficients == [3, 0]
    with pytest.raises(InputError, match="no stored result"):
        lsqwork.fit(cache_result(0), "w ~ u")


@pytest.mark.parametrize(
    ("name", "cover"),
    [
        ("Sheet1", [["Survey"], ["Year", 2024], ["Version", 3], ["Pupils", 40]]),
        ("Sheet1", [["Issued"], [2024, 4, 1]]),
        ("Sheet1", [[2024], [4], [1]]),
        ("目次", [[1, "Data", 2], [2, "Notes", 5]]),
    ],
)
def test_a_cover_sheet_is_not_selected(name, cover):
    assert read_table(build_xlsx(**{name: cover}, Data=[["a", "b"], [1, 2], [3, 4]])).columns == ("a", "b")
