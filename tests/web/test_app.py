import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

import lsqwork
from lsqwork import limits
from lsqwork.api.process_pool import PoolBusyError
from lsqwork.document import Document
from lsqwork.i18n import LANGUAGES, get_wording
from lsqwork.lessons import LESSONS
from lsqwork.notation import parse_with_inference
from lsqwork.options import Options
from lsqwork.web.app import create_app
from lsqwork.web.dataset import Dataset
from lsqwork.web.form import MODEL_FIELDS, Form, split_values
from lsqwork.web.handlers import TABS
from lsqwork.web.page import SIGNS

POINTS = "x\ty\r\n1\t3\r\n2\t4\r\n3\t9\r\n4\t8\r\n5\t11"


def run_inline(function, *arguments):
    return function(*arguments)


@pytest.fixture(scope="module")
def app():
    return create_app(run_inline, run_inline, Options(), ["LSQ.example.edu"])


@pytest.fixture
def client(app):
    return app.test_client()


@pytest.mark.parametrize(("lang", "word"), [("en", "Derive"), ("ja", "導出"), ("xx", "Derive")])
def test_the_page_is_translated_and_has_no_external_resources(client, lang, word):
    response = client.get(f"/?lang={lang}")
    assert word in response.text and '="http' not in response.text
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_sheet_is_checked_line_by_line_and_escaped(client):
    sheet = "# y = a + bx <img src=x>\r\nxbar = 3\r\nybar = 8\r\nb = (2"
    preview = client.post("/check?lang=ja", data={"sheet": sheet, "data": POINTS}).json
    assert preview["lines"] == {"2": "right", "3": "wrong", "4": "undecided"}
    assert "3 行目" in preview["summary"] and "<img" not in preview["html"]


def test_a_download_is_what_the_library_gives(client):
    response = client.post("/derive/latex", data={"job": "grad", "loss": "x^T B x", "wrt": "x"})
    assert response.text == lsqwork.grad("x^T B x", "x").render("latex")
    assert client.post("/check/pdf", data={"sheet": "1 + 1 = 2"}).data.startswith(b"%PDF")


def test_an_upload_is_fitted_and_its_figure_comes_with_the_markdown(client):
    upload = BytesIO("身長 (cm),体重 (kg)\n1,3\n2,4\n3,9\n".encode("cp932")), "測定.csv"
    response = client.post("/fit/markdown", data={"file": upload, "data": POINTS, "shape": "origin"})
    archive = ZipFile(BytesIO(response.data))
    assert archive.namelist() == ["fit.md", "fit-figure-1.png"]
    assert r"\frac{19}{7}" in archive.read("fit.md").decode()


@pytest.mark.parametrize(
    ("tab", "form", "field", "highlighted"),
    [
        ("derive", {"job": "minimize", "loss": "(a - 1)^2 ? 2", "wrt": "a"}, "loss", "?"),
        ("fit", {"data": POINTS, "formula": "y ~ z"}, "formula", "z"),
        ("fit", {"data": " "}, "data", None),
        ("derive", {"lesson": "../line"}, None, None),
        ("derive", {"job": "grad", "loss": "x^2", "wrt": ""}, "wrt", None),
        ("derive", {"job": "grad", "loss": "x^2", "wrt": "z"}, "wrt", None),
        ("fit", {"data": "x\ty\n1,200\t3\n2,400\t4\n3,100\t9"}, "decimal", None),
        ("fit", {"data": "x\ty\n1\t3\n2\t4\n3\t9\n4\t1O\n5\t3"}, "data", None),
        ("fit", {"data": POINTS, "penalty": "ridge", "strength": " "}, "strength", None),
        ("check", {"data": POINTS, "penalty": "lasso", "strength": "big"}, "strength", None),
        ("fit", {"data": POINTS, "penalty": "ridge", "strength": "1", "bayes": "2,25"}, None, None),
        ("fit", {"data": POINTS, "predict": "x=1,z=2"}, "predict", None),
        ("fit", {"data": POINTS, "weights": "w"}, "weights", "w"),
        ("fit", {"data": POINTS, "header": "first"}, "header", None),
        ("fit", {"data": POINTS, "rows": "all"}, "rows", None),
        ("fit", {"data": POINTS, "digits": "0"}, "digits", None),
        ("fit", {"data": POINTS, "columns": "y"}, "columns", None),
        ("fit", {"data": POINTS, "symbols": "x"}, "symbols", None),
        ("fit", {"data": POINTS, "symbols": "q=I"}, "symbols", None),
        ("fit", {"data": POINTS, "symbols": "x=y"}, "symbols", None),
        ("check", {"data": "x,y\n1,a"}, "data", None),
    ],
)
def test_an_error_has_its_field_and_position(client, tab, form, field, highlighted):
    for lang in LANGUAGES:
        response = client.post(f"/{tab}?lang={lang}", data=form)
        error = response.json["error"]
        assert (response.status_code, error["field"], error.get("excerpt", [0, None])[1]) == (422, field, highlighted)
        assert "--" not in error["message"]


def test_no_field_can_name_a_file_of_the_server(client, tmp_path, monkeypatch):
    (secret := tmp_path / "secret.csv").write_text("hidden,y\n1,2\n2,3\n4,4\n")
    forms = [("fit", {"data": str(secret)}), ("check", {"sheet": str(secret)})]
    forms += [("check", {"data": str(secret)}), ("fit", {"file": (BytesIO(b""), str(secret))})]
    forms += [("check", {"sheet": f"\\input{{{secret}}}\n\\[ 1 = 1 \\]"})]
    field_names = {*re.findall(r' name="(\w+)"', client.get("/").text), "templates"} - {"viewport"}
    forms += [("fit", {"data": POINTS, name: str(secret)}) for name in field_names]
    opened_paths = []
    monkeypatch.setattr(Path, "expanduser", lambda path: opened_paths.append(path) or path)  # precedes each read
    monkeypatch.setattr("lsqwork.FitResult.build_document", lambda *_: Document("", ()))  # figures are slow
    for tab, form in forms:
        assert "hidden" not in client.post(f"/{tab}", data=form).text.replace("aria-hidden", "")
    assert secret not in opened_paths
    lsqwork.fit(secret)
    assert secret in opened_paths
    assert client.get("/static/../layout/html.html").status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Host": "[localhost"},
        {"Host": "lsq.example.edu", "Origin": "https://www.example.edu"},
    ],
)
def test_a_foreign_host_or_origin_is_rejected(client, headers):
    assert client.post("/check", data={"sheet": "1 = 1"}, headers=headers).status_code == 403
    assert client.post("/check", data={"sheet": "1 = 1"}, headers={"Origin": "http://localhost"}).status_code == 200


def test_a_request_past_the_limit_is_explained(client):
    response = client.post("/fit", data={"file": (BytesIO(bytes(limits.REQUEST_BYTES)), "big.csv")})
    assert response.status_code == 413 and "MB" in response.json["error"]["message"]


def test_a_machine_with_no_japanese_font_is_given_one(client):
    assert "url(../japanese.ttf)" in client.get("/static/workbench.css").text
    assert b"IPAexGothic" in client.get("/japanese.ttf").data


@pytest.mark.parametrize(
    ("host", "scheme"), [("lsq.example.edu", "https"), ("lsq.example.edu:8642", "http"), ("[::1]:8642", "http")]
)
def test_an_allowed_host_is_accepted_directly_and_behind_a_tls_proxy(client, host, scheme):
    response = client.post("/check", data={"sheet": "1 = 1"}, headers={"Host": host, "Origin": f"{scheme}://{host}"})
    assert response.status_code == 200
    assert response.headers["Cache-Control"] == "no-store" and "Set-Cookie" not in response.headers


def test_a_full_report_queue_answers_503_and_does_not_affect_checks():
    def reject_call(*_):
        raise PoolBusyError

    client = create_app(run_inline, reject_call, Options()).test_client()
    for path in ("/fit", "/derive", "/check/pdf"):
        response = client.post(path)
        assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        assert "busy" in response.json["error"]["message"]
    assert client.post("/check", data={"sheet": "1 = 1"}).json["verdict"] == "right"


def test_the_page_lists_every_lesson_and_model_option(client):
    page = client.get("/").text
    assert [name for name in LESSONS if f'<option value="{name}"' not in page] == []
    assert [field.name for field in MODEL_FIELDS if f'name="{field.name}"' not in page] == []


@pytest.mark.parametrize("sign", SIGNS)
def test_both_spellings_of_a_sign_mean_the_same(sign):
    _, unicode_text, ascii_text = SIGNS[sign]
    assert sign in unicode_text and ascii_text.isascii()
    assert parse_with_inference(unicode_text).term == parse_with_inference(ascii_text).term


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ({}, "Checked without data."),
        ({"data": get_wording("web.example.points")}, "Checked against the example’s data, with the model y ~ x."),
        (
            {"data": POINTS + "0", "shape": "origin", "penalty": "ridge", "strength": "2"},
            "Checked against the data that you entered, with the model y ~ x - 1, ridge λ = 2.",
        ),
        (
            {"data": POINTS + "0", "sigma": "0.5"},
            "Checked against the data that you entered, with the model y ~ x, uncertainty σ = 0.5.",
        ),
    ],
)
def test_a_check_names_its_data_and_model(client, form, expected):
    form |= {"sheet": "xbar = 3"}
    assert client.post("/check", data=form).json["problem"] == expected
    assert ("Checked against" in client.post("/check/markdown", data=form).text) == ("data" in form)


NAMED_POINTS = "name\tx\tz (cm)\ty\nAnn\t1\t2.5\t3\nBo\t2\t1\t4\nCy\t3\tNA\t9\nDi\t4\t7\t8\nEd\t5\t2\t11\nFlo\t6\t9\t10"


@pytest.mark.parametrize(
    ("form", "expected_formula"),
    [
        ({"shape": "origin"}, "y ~ x + `z (cm)` - 1"),
        ({"shape": "quadratic", "columns": "z (cm)\r\nx"}, "`z (cm)` ~ poly(x, 2)"),
        ({"shape": "quadratic", "formula": "y ~ log(x)"}, "y ~ log(x)"),
        ({"shape": "origin", "formula": "y ~ x"}, "y ~ x"),
        ({"shape": "exponential", "columns": "z (cm)\nx"}, "log(`z (cm)`) ~ x"),
        ({"shape": "power"}, "log(y) ~ log(x) + log(`z (cm)`)"),
        ({"columns": "weight\r\nheight"}, "y ~ x + `z (cm)`"),
    ],
)
def test_the_model_is_the_typed_formula_or_else_that_of_the_menus(form, expected_formula):
    data = NAMED_POINTS.replace("Ann\t1", "Ann\t1.5")  # or x would be a row index
    form = Form({"data": data, **form})
    assert Dataset(form).formula == expected_formula
    assert TABS["fit"](form, Dataset(form)).coefficients == lsqwork.fit(data.encode(), expected_formula).coefficients


def test_the_preview_shows_the_values_as_parsed_even_if_the_fit_fails(client):
    dataset = client.post("/fit", data={"data": NAMED_POINTS.replace("2.5", "2,5"), "formula": "y ~"}).json["dataset"]
    assert dataset["preview"]["header"] == dataset["columns"] == ["name", "x", "z (cm)", "y"]
    rows = dataset["preview"]["rows"]
    assert (rows[0], rows[2], rows[-1]) == ([2, "Ann", "1", "2.5", "3"], [4, "Cy", "3", "", "9"], ["⋮"])


def test_each_sheet_of_a_workbook_can_be_selected(client):
    workbook = openpyxl.Workbook()
    for name, rows in {
        "1": [["a", "b"], [1, 2], [2, 5], [4, 6]],
        "Run 2": [["t", "v"], [1, 7], [2, 3], [5, 1]],
    }.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(file := BytesIO())

    def post_workbook(sheet):
        form = {"file": (BytesIO(file.getvalue()), "runs.xlsx"), "worksheet": sheet, "sheet": "1 = 1"}
        return client.post("/check", data=form).json

    assert post_workbook("")["dataset"]["sheet"] == post_workbook("Removed")["dataset"]["sheet"] == "1"
    assert post_workbook("Run 2")["problem"] == "Checked against the sheet “Run 2” of runs.xlsx, with the model v ~ t."
    empty_sheet = post_workbook("Sheet")
    assert "error" in empty_sheet and empty_sheet["dataset"] == {"sheets": ["Sheet", "1", "Run 2"], "sheet": "Sheet"}


def test_an_opened_sheet_is_decoded(client):
    text = "# 平均を求める。次に傾きを求める。\nxbar = 3"
    assert client.post("/text", data={"file": (BytesIO(text.encode("cp932")), "sheet.txt")}).json == {"text": text}


def test_every_kind_of_option_field_reaches_the_fit():
    options = {"robust": "hc1", "compare": "y ~ 1", "diagnostics": True, "derived": ["g = 2/slope", "h = slope^2"]}
    test_data = "x\ty\n6\t12\n7\t16"
    form = Form(
        options | {"data": POINTS, "diagnostics": "on", "derived": "g = 2/slope; h = slope^2", "test_data": test_data}
    )
    expected = lsqwork.fit(POINTS.encode(), test_data=test_data.encode(), **options)
    assert TABS["fit"](form, Dataset(form)).render("json") == expected.render("json")


def test_symbols_and_vectors_are_set_as_the_library_sets_them(client):
    options = {"symbols": "x=u, b=v", "vectors": "arrow"}
    response = client.post("/derive/markdown", data={"job": "grad", "loss": "||Ax - b||^2", "wrt": "x", **options})
    assert response.text == lsqwork.grad("||Ax - b||^2", "x", **options).output("markdown").content.decode()
    assert r"\vec{u}" in response.text


def test_a_column_of_uncertainties_is_not_a_predictor():
    form = Form({"data": "t,v,s\n1,3,1\n2,4,2\n4,9,1\n7,8,3", "sigma": "s"})
    assert Dataset(form).formula == "v ~ t"


def test_constraints_are_split_at_semicolons_outside_matrices(client):
    assert split_values("[1 0; 1 1] x = d； a = 1;") == ["[1 0; 1 1] x = d", "a = 1"]
    form = {"job": "minimize", "loss": "a^2 + b^2", "wrt": "a, b", "subject_to": "a + b = 2"}
    expected = lsqwork.minimize("a^2 + b^2", "a, b", subject_to="a + b = 2")
    assert client.post("/derive/latex", data=form).text == expected.render("latex")
