"""Each variant of a file gives the values of the clean file, or an error that names the cause."""

import io
from fractions import Fraction

import pytest

from lsqwork.errors import InputError, LimitError
from lsqwork.tables import read_matrix_file, read_table
from lsqwork.textio import read_text

X = [Fraction("1.5"), Fraction(-2), Fraction("3.25")]
Y = [Fraction(980), Fraction("1228.5"), Fraction(12410)]
BODY = "1.5,980\n-2,1228.5\n3.25,12410\n"
SPACE_DELIMITED = BODY.replace(",", " ")
LABELED = "a,1.5,980\nb,-2,1228.5\nc,3.25,12410\n"


def read_columns(text, *names, **options):
    table = read_table(text if isinstance(text, bytes) else text.encode(), name="a.csv", **options)
    [block] = table.read_blocks(names)
    return [block[n].to_fractions() if table.is_numeric(n) else block[n] for n in names]


def get_notes(text, *names):
    table = read_table(text.encode())
    for block in table.read_blocks(names):
        dropped = [table.create_dropped_note(block.dropped_lines)] if len(block.dropped_lines) else []
    return [str(InputError(note.key, **note.values)) for note in table.notes + dropped]


FORMATS = {
    "no header": BODY,
    "no final line feed": "x,y\n" + BODY.strip(),
    "carriage returns": ("x,y\n" + BODY).replace("\n", "\r"),
    "doubled carriage returns": ("x,y\n" + BODY).replace("\n", "\r\r\n"),
    "end-of-file mark": "x,y\n" + BODY + "\n" * 100 + "\x1a",
    "spaces around commas": ("x,y\n" + BODY).replace(",", " , "),
    "all quoted": '"x", "y"\n"1.5", "980"\n"-2", "1,228.5"\n"3.25", "12,410"\n',
    "whole lines quoted": '"x,y"\n"1.5,980"\n"-2,1228.5"\n"3.25,12410"\n',
    "trailing commas": ("x,y\n" + BODY).replace("\n", ",,\n"),
    "trailing commas on data alone": "x,y\n" + BODY.replace("\n", ",\n"),
    "margins": ",,\n,My data,\n,,\n,x,y\n,1.5,980\n,-2,1228.5\n,,\n,3.25,12410\n,,\n",
    "margins and no header": ",1.5,980\n,-2,1228.5\n,3.25,12410\n",
    "delimiter hint": "sep=;\nx;y\n1,5;980\n-2;1228,5\n3,25;12410\n",
    "German": "x;y\n1,5;980\n-2;1.228,5\n3,25;12.410\n",
    "French": "x;y\n1,5;980\n-2;1\u202f228,5\n3,25;12 410\n",
    "Swiss": "x;y\n1.5;980\n-2;1'228.5\n3.25;12’410\n",
    "quoted decimal commas": 'x,y\n"1,5",980\n-2,"1228,5"\n"3,25",12410\n',
    "decimal commas and spaces": "1,5 980,0\n-2,0 1228,5\n3,25 12410,0\n",
    "full width": "ｘ，ｙ\n１．５，９８０\n－２，１２２８．５\n３．２５，１２４１０\n",
    "ideographic comma": "x、y\n1.5、980\nー2、1228.5\n3.25、12410\n",
    "ideographic space": "x\u3000y\n1.5\u3000980\n−2\u30001228.5\n3.25\u300012410\n",
    "triangle for minus": "x,y\n1.5,980\n△ 2,1228.5\n3.25,12410\n",
    "exponents": "x,y\n15e-1,9.8×10²\n-2.,1.2285D+03\n+.325E1,1.241x10^4\n",
    "currency": 'x,y\n$1.50,"¥980"\n($2.00),"¥1,228.5"\n$3.25,"¥12,410"\n',
    "percent and units": "x,y\n1.5%,980円\n-2%,1228.5円\n3.25 %,12410円\n",
    "footnote marks": "x,y\n1.5*,980\n-2,1228.5 )\n3.25,12410[a]\n* provisional\n",
    "text guards": 'x,y\n\'1.5,="980"\n\'-2,="1228.5"\n\'3.25,="12410"\n',
    "tabs for alignment": "x\t\ty\n1.5\t\t980\n-2\t1228.5\n3.25\t\t12410\n",
    "tabs and spaces": "x y\n1.5\t980\n-2   1228.5\n 3.25 \t12410\n",
    "Markdown": "| x | y |\n|--:|:-:|\n| 1.5 | 980 |\n| -2 | 1228.5 |\n| 3.25 | 12410 |\n",
    "LaTeX": "\\begin{tabular}{rr}\n$x$ & $y$ \\\\ \\hline\n"
    "1.5 & 980 \\\\\n$-2$ & 1228.5 \\\\\n3.25 & 12410\n\\end{tabular}",
    "underlined header": "x    y\n---- ----\n" + SPACE_DELIMITED,
    "title with a comma": "Sales, by temperature\nx,y\n" + BODY,
    "title with a year": "Results 2024\n" + SPACE_DELIMITED,
    "title of two words": "Lab notes\n\nx y\n" + SPACE_DELIMITED,
    "title and no header": "My measurements\n" + BODY,
    "settings": "Operator,Sato\nRate,100\nGain,2.5\nPoints,3\nRange,10\n\nx,y\n" + BODY,
    "settings without a gap": "Rate,100\nGain,2.5\nx,y\n" + BODY,
    "settings and no header": "Rate,100\nGain,2.5\n\n" + BODY,
    "counts above the header": "3,2\nx,y\n" + BODY,
    "comments everywhere": "# run 3\nx,y\n# first\n1.5,980\n#9,9\n-2,1228.5 # checked\n3.25,12410\n# end\n",
    "NumPy's header": "# x y\n" + BODY,
    "comment that is no header": "% my data\n" + SPACE_DELIMITED,
    "header in a comment, with units": "# run 3\n# x [V]    y [mA]\n" + SPACE_DELIMITED.replace(" ", " \t "),
    "units in the names": "x (cm),y［g］\n" + BODY,
    "units in spaced names": "x (cm) y (g)\n" + SPACE_DELIMITED,
    "bare units": "x,y\ncm,g\n" + BODY,
    "two languages": "気温,売上\nx,y\n（℃）,（円）\n" + BODY,
    "a line break in a name": '"x\n(cm)",y\n' + BODY,
    "repeated header": "x,y\n1.5,980\n\nx,y\n-2,1228.5\n3.25,12410\n",
    "section headings": "x,y\nMorning\n1.5,980\nEvening,\n-2,1228.5\n3.25,12410\n",
    "remarks beside rows": "x,y\n1.5,980,redone\n-2,1228.5\n3.25,12410\n",
    "remarks beside all rows": "x,y\n1.5,980,ok\n-2,1228.5,ok\n3.25,12410,odd\n",
    "missing marks": "x,y\nNA,1\n" + BODY + "4,\n5,-\n6,…\n7,#DIV/0!\n8,欠測\n9\n",
    "pandas index": ",x,y\n0,1.5,980\n1,-2,1228.5\n2,3.25,12410\n",
    "R with commas": '"x","y"\n"1",1.5,980\n"2",-2,1228.5\n"3",3.25,12410\n',
    "R with tabs": "x\ty\n1\t1.5\t980\n2\t-2\t1228.5\n3\t3.25\t12410\n",
    "R with text last": '"x" "y" "g"\n"4" 1.5 980 "a b"\n"7" -2 1228.5 "c"\n"9" 3.25 12410 "c"\n',
    "R's print": "      x       y\n1  1.50   980.0\n2 -2.00  1228.5\n3  3.25 12410.0\n",
    "names with spaces": "city x y\nNew York 1.5 980\nOsaka -2 1228.5\nRio de Janeiro 3.25 12410\n",
    "names with spaces in most rows": "city x y\nNew York 1.5 980\nOsaka -2 1228.5\nSan Jose 3.25 12410\n",
    "aligned with a gap": "   x    z       y\n 1.5    7     980\n  -2       1228.5\n3.25    8   12410\n",
    "numbered labels": "#,x,y\n#1,1.5,980\n#2,-2,1228.5\n#3,3.25,12410\n",
    "timestamps": "t,x,y\n2024-01-05 10:00,1.5,980\n2024-01-05 11:00,-2,1228.5\n2024-01-06 9:00,3.25,12410\n",
    "a fault in an unused column": "z,x,y\n5O,1.5,980\n1e999999999,-2,1228.5\n3,3.25,12410\n",
    "total and mean": "g,x,y\n" + LABELED + "合計,2.75,14618.5\n平均,0.92,4872.8\n標準偏差,2,5\n",
    "mean alone": "g,x,y\n" + LABELED + "Mean,0.917,4872.83\n",
    "total first": "g,x,y\n全国,2.75,14618.5\n" + LABELED,
    "total in a numeric column": "x,y\n" + BODY + "Total,14618.5\n",
    "total without a label": "g,x,y\n" + LABELED + ",2.75,14618.5\n",
    "subtotals": "g,x,y\na,1.5,980\nb,-2,1228.5\nEast total,-0.5,2208.5\nc,3.25,12410\nSubtotal,3.25,12410\n",
    "identifiers with a hash": "id,x,y\n#1,1.5,980\n2,-2,1228.5\n# checked\n#3,3.25,12410\n",
    "labels with a hash": "g,x,y\n#1,1.5,980\nb,-2,1228.5\n#c,9,9\nd,3.25,12410\n",
    "assignments": "x = 1.5, -2, 3.25\ny = 980, 1228.5, 12410\n",
    "assignments without spaces": "Exercise 3\nx=1.5,-2,3.25\ny=980,1228.5,12410\n",
    "assignments in R": "x <- c(1.5, -2, 3.25)\ny <- c(980, 1228.5, 12410)\n",
    "assignments in MATLAB": "x = [1.5 -2 3.25];\ny = [980 1228.5 12410];\n",
    "assignments with colons": "x: 1,5; -2; 3,25\ny: 980; 1228,5; 12410\n",
    "numeric codes above names": "0,101,102\ng,x,y\n" + LABELED,
    "codes above names": "code,A1101,A1102\ng,x,y\n全国,2.75,14618.5\n" + LABELED,
    "codes and years above names": "area,A1101,A1102\nyear,2020,2020\ng,x,y\n全国,2.75,14618.5\n" + LABELED,
    "names above codes": "g,x,y\ncode,A1101,A1102\nTotal,2.75,14618.5\n" + LABELED,
    "footnotes": "x,y\n" + BODY + "\nSource: survey, 2024\n注1) 速報値,\n",
    "footnote with a year": "x y\n" + SPACE_DELIMITED + "Source: 2024\n",
    "prose below": "x y\n" + SPACE_DELIMITED + "Measured on 3 May by the lab\n",
    "numbered footnote": "x,y\n" + BODY + "1) Provisional figures\n",
    "date below": "x,y\n" + BODY + "\n2024-05-01 10:00\n",
    "results below": "x,y\n" + BODY + "\nslope,2.5\nintercept,3\n",
    "points": "(1.5,980)\n(-2,1228.5), (3.25, 12410)\n",
    "a header with its own delimiter": "y x\n980,1.5\n1228.5,-2\n12410,3.25\n",
    "an empty row inside the header": ",東京,東京,東京\n年月,x,x,y\n,,,\n,,品質,\n"
    "2023/1,1.5,8,980\n2023/2,-2,8,1228.5\n2023/3,3.25,8,12410\n",
    "a unit on the first line alone": "x,y\n1.5年,$980\n-2,1228.5\n3.25,12410\n",
    "written across": "x,1.5,-2,3.25\ny,980,1228.5,12410\n",
    "written across, with pupils": "生徒,A,B,C,計\nx,1.5,-2,3.25,2.75\ny,980,1228.5,12410,14618.5\n",
    "official statistics": (
        '第1表 都道府県別,,,\n,,,（単位：千円）\n地域,コード,x,y\n,,1),2)\n総数,00,2.75,"14,618.5"\n'
        '北海道,01,1.5,980\n青森県,02,▲2,"1,228.5"\n岩手県,03,3.25,"12,410"\n宮城県,04,4,X\n資料：統計調査,,,\n'
    ),
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_format_variant_gives_clean_values(format_name):
    assert read_columns(FORMATS[format_name], "x", "y") == [X, Y]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932"])
def test_encodings(encoding):
    assert read_columns(("気温,売上\n" + BODY).encode(encoding), "気温", "売上") == [X, Y]


@pytest.mark.parametrize(
    ("text", "key", "line"),
    [
        ("x,y\n5O,1\n" + BODY, "cell.typo", 2),
        ("x,y\nabc,1\n" + BODY, "cell.typo", 2),
        ("x,y\n5O,6O\n" + BODY, "cell.typo", 2),
        ("5O,1\n" + BODY, "cell.typo", 1),
        ("x,y\n" + BODY + "4,5O\n", "cell.typo", 5),
        ("x,y\n" + BODY + "l,5\n", "cell.typo", 5),
        ("x,y\n" + BODY + "\n5O,5\n", "cell.typo", 6),
        ("x,y\n" + BODY + "4 5\n", "cell.typo", 5),
        ("x,y\n1,5O\n2,6O\n3,70\n", "cell.typo", 2),
        ("x,y\n1,five\n2,six\n3,7\n4,8\n", "cell.typo", 2),
        ("x,y\na,five\nb,6\nc,7\nd,8\n", "row.header-or-data", 2),
        ("x,y\nfive,6O\n" + BODY, "cell.typo", 2),
        *((f"x,y\n{BODY}4,{cell}\n5,6\n", "cell.typo", 5) for cell in ["1.2.3", "10²", "<0.1", "inf", "1/2", "5m"]),
        *((f"x,y\n{BODY}4,{cell}\n5,6\n", "cell.typo", 5) for cell in ["1_0", "--1", "1 2", "5%", "x", "####"]),
        ("x\ty\n1\t1.5\n2\t2.5\n3\t3,5\n", "cell.mixed-marks", 4),
        ("x,y\n1,5%\n2,6%\n3,0.07\n", "cell.mixed-units", 4),
        ("x,y\n1,5cm\n2,6cm\n3,7mm\n", "cell.mixed-units", 4),
        ("x\ty\n1\t1,228\n2\t980\n", "cell.ambiguous", 2),
        ("x;y\n1;980\n2;1.228\n", "cell.ambiguous", 3),
        ("x,y\n2024/1,1\n2024/2,2\n2024/3,4\n", "cell.dates", 2),
        ("x,y\n平成30年,1\n令和元年,2\n", "cell.dates", 2),
        ("x,y\n1,abs\n2,abs\n3,abs\n4,5\n5,6\n", "cell.typo", 2),
        ("x,y\n1,5 lbs\n2,6 lbs\n3,8 lbs\n", "cell.unread", 2),
        ("x,y\n1,9672+-98\n2,9000+-90\n", "cell.uncertainty", 2),
        ("x,y\n1+-1,9672+-98\n2+-1,9000+-90\n", "cell.uncertainty", 2),
        ("x,y\n" + BODY + "4,9672 ± 98\n", "cell.uncertainty", 5),
        ("x = 1, 2, 3\ny = 4, 5, 6, 7\n", "memory.lengths", 2),
        ("x,y\n1,980\n2,1,228\n3,990\n", "row.long", 3),
        ("x,y\n1,1,228\n2,1,410\n3,1,835\n", "row.few-names", 1),
        ("x,y\n1,980\n2,1,410\n3,1,835\n", "row.long", 3),
        ("x y z\n1 22 3\n44 5\n6 7 88\n10 1 2\n", "row.short", 3),
        ('x,y,note\n1,2,"a\n3,4,b\n5,6,"c"\n', "row.quote", 2),
        ('x,y,note\n1,2,a\n3,4,"b\n5,6,c', "row.quote", 3),
        ("x,y\n" + BODY + "\nu,v\n1,2\n3,4\n", "row.second-table", 6),
        ("abc,1\n" + BODY, "row.header-or-data", 1),
        ("x,y\n" + BODY + "4,1\n6.75,14619.5\n", "row.bare-total", 6),
        ("", "file.empty", None),
        ("x,y\n", "file.no-numbers", None),
        ("x,x,y\n1,2,3\n4,5,6\n", "name.ambiguous", None),
    ],
)
def test_error_names_file_and_line(text, key, line):
    with pytest.raises(InputError) as error_info:
        read_columns(text, "x", "y")
    error = error_info.value
    assert (error.detail.key, error.file, error.line) == (f"tables.{key}", "a.csv", line)
    assert error.message("ja") != error.message("en")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x\ty\n1\t1,228\n2\t980\n", {"decimal": "point"}, [1228, 980]),
        ("x\ty\n1\t1,228\n2\t980\n", {"decimal": "comma"}, [Fraction("1.228"), 980]),
        ("年\ty\n1\t1,228\n2\t980\n", {}, [1228, 980]),
        ("x:y\n1:5\n2:6\n", {"delimiter": ":"}, [5, 6]),
        ("x,y\n" + BODY + "\nu,y\n1,2\n3,4\n", {"rows": "7-"}, [2, 4]),
        ("x,y\n" + BODY + "\nu,y\n1,2\n3,4\n", {"rows": "1-4"}, Y),
        ("x,y\n" + BODY, {"rows": "3-4"}, Y[1:]),
        ("x,y\n" + BODY + "4,1\n6.75,14619.5\n", {"rows": "1-6"}, [*Y, 1, Fraction("14619.5")]),
        ("7,y\n" + BODY, {"header": 1}, Y),
        ("abc,1\n" + BODY, {"header": 0}, Y),
        ("ｷｵﾝ,y\n1,2\n".encode("euc-jp"), {"encoding": "euc-jp"}, [2]),
    ],
)
def test_option_resolves_ambiguity(text, options, expected):
    assert read_columns(text, "y", **options) == [expected]


@pytest.mark.parametrize("option", ["encoding", "delimiter", "decimal", "rows"])
def test_invalid_option_is_named(option):
    with pytest.raises(InputError, match=f"--{option}"):
        read_table(BODY.encode(), **{option: "zlib"})


@pytest.mark.parametrize(
    "levels",
    [
        ["Good", "Poor", "Good", "Average"],
        ["total", "partial", "partial", "total"],
        ["None", "Some", "-", "+"],
        ["1st", "2nd", "1st", "2nd"],
        ["NY", "CA", "ND", "SD"],
        ["A", "B", "1", "A"],
        ["注射器", "備品", "資料", "和紙"],
    ],
)
def test_levels_are_not_summaries_missing_values_or_typos(levels):
    text = "g,y\n" + "".join(f"{level},{y}\n" for level, y in zip(levels, [5, 9, 4, 1]))
    assert read_columns(text, "g", "y") == [levels, [5, 9, 4, 1]]


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ("1,2,3\n4,5,6\n", ("x1", "x2", "y")),
        ("0,1\n1.5,2.5\n2.5,3.5\n", ("x", "y")),
        ("0,1,2\n0.5,1.5,2.5\n1.5,2.5,3.5\n", ("0", "1", "2")),
        (",0,1\n0,5,7\n1,6,9\n", ("0", "1")),
        ("Unnamed: 0,a,b,empty\n0,5,7,\n1,6,9,\n", ("a", "b")),
        ("country,2019,2020\nJP,1.5,2\nFR,3,4\n", ("country", "2019", "2020")),
        ("t,10cm,20cm\n1,5,6\n2,7,8\n", ("t", "10cm", "20cm")),
        (
            ",男,,女,\n年,身長,体重,身長,体重\n1,2,3,4,5\n2,3,4,5,7\n",
            ("年", "男 身長", "男 体重", "女 身長", "女 体重"),
        ),
        ("a,a,a_1\n1,2,3\n", ("a_2", "a_3", "a_1")),
        ("t,m\ns,kg\n1,2\n3,5\n", ("t", "m")),
        ("time,distance\n(s),(m)\n1,2\n3,5\n", ("time", "distance")),
        ("body mass  wing span\n1.5        2\n3          5\n", ("body mass", "wing span")),
        ("sum,total\n1,2\n3,5\n", ("sum", "total")),
        ("y\n1\n2\n", ("y",)),
        ("O2,O3\n1,2\n3,5\n", ("O2", "O3")),
        ("g,O2\na,2\nb,5\n", ("g", "O2")),
        ("g,Na\na,2\nb,5\n", ("g", "Na")),
        ("1回目,2回目\n1,2\n3,5\n", ("1回目", "2回目")),
        ("t,1,2\n0.5,2,3\n1.5,5,6\n", ("t", "1", "2")),
        ("x,y\n-2,-4\n-1,-1\n1,1\n2,4\n0,0\n", ("x", "y")),
    ],
)
def test_column_names(text, variables):
    assert read_table(text.encode()).variables == variables


def test_a_mistyped_name_suggests_the_nearest():
    table = read_table(b"height (cm),Weight\n1,2\n")
    assert "weight" not in table and table.resolve_column("height") == "height (cm)"
    with pytest.raises(InputError, match="Did you mean “Weight”"):
        table.resolve_column("wieght")


def test_any_header_row_names_a_column():
    assert read_columns("Run 3,Sato\nV,A\n1,2\n3,5\n", "V", "A") == [[1, 3], [2, 5]]
    assert read_columns("% fat,weight\n1,2\n3,5\n", "% fat") == [[1, 3]]


def test_notes_list_skipped_rows():
    text = "Sales\n\nday,x,y\n,(C),(yen)\na,1,5%\nb,,6%\nc,NA,7%\nd,2,8%\nTotal,3,26%\nSource: shop\n"
    assert get_notes(text, "x", "y") == [
        "Skipped above the data: line 1 (“Sales”).",
        "Skipped as units: line 4 (“(C) (yen)”).",
        "Skipped as a total or other summary: line 9 (“Total 3 26%”).",
        "Skipped below the data: line 10 (“Source: shop”).",
        "Column y is in %: “5%” is read as the number written.",
        "Dropped for a missing value: lines 6–7.",
    ]


def test_values_never_pass_through_floats():
    digits = "0.12345678901234567890123456789"
    assert read_columns(f"x,y\n{digits},1e-400\n1,1e400\n", "x", "y") == [
        [Fraction(digits), 1],
        [Fraction(1, 10**400), 10**400],
    ]


@pytest.mark.parametrize("cell", ["1e999999999", "1e-" + "9" * 5000, "7" * 5000, "1," * 30_000], ids=len)
def test_limits(cell):
    with pytest.raises(LimitError) as error_info:
        read_columns(f"x,y\n1,2\n2,{cell}\n", "x", "y")
    assert error_info.value.line == 3


@pytest.mark.parametrize(
    "text", ["x,y\n1," + "1" * 200_000 + "x\n2,3\n", "x y\n1 2\n3 4" + " " * 200_000 + "( 5\n6 7\n"], ids=len
)
def test_long_cells_cause_no_catastrophic_backtracking(text):
    with pytest.raises(InputError):
        read_columns(text, "x", "y")


def test_paths_and_standard_input(tmp_path, monkeypatch):
    path = tmp_path / "測定 1.csv"
    path.write_bytes("気温,売上\r\n1,2\r\n".encode("cp932"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read_table(path).columns == read_table("-").columns == ("気温", "売上")
    assert read_text(path) == "気温,売上\n1,2\n"
    for source, message in [(tmp_path, "directory"), (tmp_path / "none", "no such"), (b"data.csv", "No table")]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_binary_file_is_rejected():
    with pytest.raises(InputError, match="not text"):
        read_table(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))


@pytest.mark.parametrize(
    "text",
    [
        "1,0\n1/2,-2\n",
        "# A\n1 0\n0.5 −2\n",
        "1;0;\n0,5;-2;\n",
        "a,b\n1,0\n.5,-2\n",
        ",0,1\n0,1,0\n1,.5,-2\n",
        '"V1" "V2"\n"1" 1 0\n"2" 0.5 -2\n',
        "[[1, 0],\n [0.5, -2]]\n",
    ],
)
def test_matrix_formats(text):
    assert read_matrix_file(text.encode()) == [[1, 0], [Fraction(1, 2), -2]]


def test_a_vector():
    assert read_matrix_file(b"6\n0\n1.5\n") == [[6], [0], [1.5]]
    assert read_matrix_file(b"6,0,1.5") == [[6, 0, 1.5]]


@pytest.mark.parametrize("text", ["1,2\n3\n", "1,2\n3,NA\n", "1,2\n3,5O\n", "1 2\n3 4 5\n6 7\n"])
def test_matrix_rejects_missing_entries(text):
    with pytest.raises(InputError) as error_info:
        read_matrix_file(text.encode())
    assert error_info.value.line == 2


@pytest.mark.parametrize(
    "text",
    [
        "i,-2i\n0.5+i,3\n",
        "i,j\n1i,0-2i\n1/2 + 1*i,3+0i\n",
        "j;−2j\n0,5+j;3\n",
        " (0.0e+00+1.0e+00j)  (-0.0e+00-2.0e+00j)\n (5.0e-01+1.0e+00j)  (3.0e+00+0.0e+00j)\n",
        ",u,v\ni,1j,-2j\nj,(0.5+1j),(3+0j)\n",
    ],
)
def test_a_complex_matrix(text):
    assert read_matrix_file(text.encode()) == [[(0, 1), (0, -2)], [(0.5, 1), 3]]
