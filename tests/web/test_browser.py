"""The real command, in Chromium."""

import re
import shutil
from pathlib import Path

import openpyxl
import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

CHROMIUM = shutil.which("chromium")
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")]

OWN_SHEET, OWN_DATA = "xbar = 2\nybar = 9", "x\ty\n1\t5\n2\t6\n3\t10"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, server_url):
    context = browser.new_context(viewport={"width": 1360, "height": 860})
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda r: r.url.startswith((server_url, "data:", "blob:")) or errors.append(r.url))
    page.goto(server_url)
    yield page
    context.close()
    assert not errors


def test_a_student_corrects_a_sheet_switches_language_and_downloads_it(page):
    sheet, verdict = page.get_by_label("Your working"), page.get_by_role("status")
    expect(verdict).to_have_text("The first wrong line is line 7.")
    sheet.fill("# y = a + bx\nb = 2\na = (7 - 2")
    expect(page.locator(".output .is-undecided")).to_contain_text("^")
    sheet.fill("# y = a + bx\nb = 2\na = 7 - 2")
    page.get_by_role("button", name="x̄").click()
    expect(verdict).to_have_text("Every line holds.")
    expect(page.locator(".gutter .right")).to_have_count(2)
    expect(page.locator(".output .is-right math").first).to_be_visible()
    page.get_by_role("button", name="日本語").click()
    expect(verdict).to_have_text("すべての行が成り立ちます。")
    expect(page.locator("[name=sheet]")).to_have_value("# y = a + bx\nb = 2\na = 7 - 2x̄")
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").click()
    assert download.value.suggested_filename == "check.pdf"
    assert Path(download.value.path()).read_bytes().startswith(b"%PDF")
    page.get_by_role("button", name="式変形").click()
    expect(page.locator(".gutter .right")).to_have_count(3)


def test_the_other_tabs_by_keyboard_with_an_upload_and_an_error(page):
    page.get_by_role("tab", name="Check").press("ArrowRight")
    fit, derive = page.locator("#fit-panel"), page.locator("#derive-panel")
    expect(fit.locator("figure img")).to_be_visible()
    upload = {"name": "own.csv", "mimeType": "text/csv", "buffer": b"t,speed\n0,6\n1,0\n2,0\n"}
    fit.locator("[type=file]").set_input_files(upload)
    expect(fit.locator("h1")).to_contain_text("speed")
    page.get_by_role("button", name="日本語").click()
    expect(fit.locator("h1")).to_contain_text(re.compile("による.*speed"))
    page.get_by_role("tab", name="あてはめ").press("ArrowRight")
    expect(derive.locator(".result").first).to_be_visible()
    page.get_by_label("最小化").check()
    derive.get_by_label("関数").fill("(x - 1)^2 ? 2")
    expect(page.locator("#derive-loss-problem mark")).to_have_text("?")


def test_no_tab_overflows_a_narrow_viewport(page):
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".note.wrong")).to_be_visible()
    for tab in ("check", "fit", "derive"):
        page.locator(f"#{tab}-tab").click()
        expect(page.locator(f"#{tab}-panel .output h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def enter_own_work(page):
    page.get_by_label("Your working").fill(OWN_SHEET)
    page.locator("#check-panel [name=data]").fill(OWN_DATA)
    expect_own_work(page)


def expect_own_work(page):
    expect(page.locator("[name=sheet]")).to_have_value(OWN_SHEET)
    expect(page.locator("#check-panel [name=data]")).to_have_value(OWN_DATA)
    expect(page.get_by_role("status")).to_have_text("The first wrong line is line 2.")
    expect(page.locator(".gutter :is(.right, .wrong)")).to_have_text(["1✓", "2✗"])


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_work_survives_reloading_and_history_but_stays_in_its_tab(page, server_url):
    enter_own_work(page)
    page.reload()
    expect_own_work(page)
    page.go_back()
    page.go_forward()
    expect_own_work(page)
    other_tab = page.context.new_page()
    other_tab.goto(server_url)
    expect(other_tab.get_by_role("status")).to_have_text("The first wrong line is line 7.")
    assert page.evaluate("localStorage.length") == 0 and page.context.cookies() == []


def test_work_is_saved_to_a_file_and_opened(page, tmp_path):
    enter_own_work(page)
    for button, name in (("Save", "work.json"), ("My text", "sheet.txt")):
        with page.expect_download() as download:
            click_button(page, button)
        download.value.save_as(tmp_path / name)
    click_button(page, "Clear")
    page.get_by_label("Open", exact=True).set_input_files(tmp_path / "work.json")
    expect_own_work(page)
    page.get_by_label("Your working").fill("1 = 1")
    page.get_by_label("Open", exact=True).set_input_files(tmp_path / "sheet.txt")
    expect_own_work(page)
    (tmp_path / "other.json").write_text('{"forms": 1}')
    page.get_by_label("Open", exact=True).set_input_files(tmp_path / "other.json")
    expect(page.locator("#notice")).to_contain_text("not saved by this page")
    expect_own_work(page)


def test_work_is_restored_after_examples_and_clearing(page):
    enter_own_work(page)
    for name in ("In letters", "Clear", "On numbers"):
        click_button(page, name)
    page.reload()
    click_button(page, "Restore my work")
    expect_own_work(page)
    expect(page.get_by_role("button", name="Restore my work")).to_be_hidden()


def test_switching_language_keeps_the_columns_of_a_typed_formula(page):
    page.get_by_role("tab", name="Fit").click()
    fit = page.locator("#fit-panel")
    fit.locator("[name=shape]").select_option("quadratic")
    fit.locator("[name=formula]").fill("height ~ weight")
    expect(fit.locator("[name=shape]")).to_be_disabled()
    click_button(page, "日本語")
    expect(fit.locator("h1")).to_contain_text(re.compile("による.*height"))
    expect(fit.locator("[name=data]")).to_have_value(re.compile("^height"))


def test_the_verdict_names_the_example_data_until_it_is_removed(page):
    page.get_by_label("Your working").fill("xbar = 12/3 = 4")
    expect(page.locator(".basis")).to_contain_text("the example’s data, with the model y ~ x")
    click_button(page, "Remove this data")
    expect(page.locator(".basis span")).to_have_text("Checked without data.")


def test_every_sign_is_reachable_by_keyboard(page):
    sheet = page.get_by_label("Your working")
    sheet.fill("")
    signs = page.locator("#check-panel .signs button").all_text_contents()
    for index in range(len(signs)):
        for key in ("Tab", *["ArrowRight"] * bool(index), "Enter"):
            page.keyboard.press(key)
    expect(sheet).to_have_value("".join(signs))
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#check-panel .help").get_by_text("sum x_i y_i")).to_be_visible()


def test_the_sheet_and_columns_of_a_workbook_are_picked(page, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [2, 5], [4, 6]):
        workbook.active.append(row)
    second_sheet = workbook.create_sheet("Run 2")
    for row in (["load", "heat", "length"], [3, 7, 1], [2, 3, 5], [5, 1, 4], [7, 2, 9], [8, 8, 2]):
        second_sheet.append(row)
    workbook.save(tmp_path / "runs.xlsx")
    page.get_by_role("tab", name="Fit").click()
    fit = page.locator("#fit-panel")
    fit.locator("[type=file]").set_input_files(tmp_path / "runs.xlsx")
    fit.locator("[data-picker=sheet]").select_option("Run 2")
    expect(fit.locator(".preview th")).to_have_text(["Line", "load", "heat", "length"])
    formula = fit.locator("[name=formula]")
    fit.locator("[data-picker=response]").select_option("heat")
    expect(formula).to_have_attribute("placeholder", "heat ~ load + length")
    fit.get_by_label("load", exact=True).uncheck()
    expect(formula).to_have_attribute("placeholder", "heat ~ length")
    page.reload()
    expect(fit.locator("h1")).to_contain_text("heat")
    expect(formula).to_have_attribute("placeholder", "heat ~ length")


def test_an_ambiguous_number_and_an_empty_penalty_are_explained_at_their_fields(page):
    page.get_by_role("tab", name="Fit").click()
    fit = page.locator("#fit-panel")
    fit.locator("[name=data]").fill("x\ty\n1,200\t3\n2,400\t4\n3,100\t9")
    expect(page.locator("#fit-decimal-problem")).to_be_in_viewport()
    fit.locator("[name=decimal]").select_option("point")
    expect(fit.locator(".preview td").nth(1)).to_have_text("1200")
    fit.get_by_text("More options").click()
    fit.locator("[name=penalty]").select_option("ridge")
    fit.locator("[name=strength]").fill("")
    expect(page.locator("#fit-strength-problem")).to_contain_text("Enter λ")
    expect(fit.locator("button.problem")).to_be_in_viewport()


def test_a_file_that_changed_on_disk_must_be_chosen_again(page, tmp_path):
    (path := tmp_path / "own.csv").write_text("t,speed\n0,6\n1,0\n2,0\n")
    page.get_by_role("tab", name="Fit").click()
    fit = page.locator("#fit-panel")
    fit.locator("[type=file]").set_input_files(path)
    expect(fit.locator("h1")).to_contain_text("speed")
    path.write_text("t,distance\n0,1\n1,5\n2,7\n")
    click_button(page, "PDF")
    expect(page.locator("#fit-data-problem")).to_contain_text("Choose it again")
    fit.locator("[name=predict]").fill("3")
    expect(fit).to_have_class("stale")
    expect(page.locator("#fit-data-problem")).to_contain_text("Choose it again")
    fit.locator("[type=file]").set_input_files(path)
    expect(fit.locator("h1")).to_contain_text("distance")


@pytest.mark.parametrize("width", [1360, 360])
def test_the_message_of_a_distant_line_is_beside_it(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.get_by_label("Your working").fill("1 + 1 = 2\n" * 26 + "2 + 2 = 5" + "\n1 + 1 = 2" * 30)
    expect(page.get_by_role("status")).to_have_text("The first wrong line is line 27.")
    click_button(page, "Go to the line")
    note, line = page.locator(".note"), page.locator(".gutter .wrong")
    expect(note).to_be_in_viewport(ratio=1)
    assert -1 <= note.bounding_box()["y"] - line.bounding_box()["y"] <= line.bounding_box()["height"] + 1


def test_a_clipped_table_is_labelled_on_a_phone_only(page):
    page.get_by_role("tab", name="Fit").click()
    expect(page.locator("#fit-panel figure img").first).to_be_visible()
    hinted_tables = page.locator("#fit-panel .output .scroll-hint + .scrolls")
    expect(hinted_tables).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 740})
    expect(hinted_tables.first).to_be_visible()


def test_a_clipped_line_of_the_editor_is_labelled(page):
    hint = page.locator(".editor-hint")
    expect(page.locator(".note.wrong")).to_be_visible()
    expect(hint).to_be_hidden()
    page.set_viewport_size({"width": 360, "height": 740})
    expect(hint).to_be_visible()
    page.get_by_label("Your working").fill("b = 2")
    expect(hint).to_be_hidden()


def test_clearing_the_data_clears_its_report(page):
    page.get_by_role("tab", name="Fit").click()
    expect(page.locator("#fit-panel h1")).to_be_visible()
    click_button(page, "Clear")
    expect(page.locator("#fit-data-problem")).to_be_visible()
    expect(page.locator("#fit-panel .output")).to_be_empty()


def test_a_busy_server_is_retried(page):
    busy = {"status": 503, "headers": {"Retry-After": "1"}, "json": {"error": {"message": "Busy"}}}
    expect(page.get_by_role("status")).to_contain_text("line 7")
    page.route("**/check?*", lambda route: route.fulfill(**busy), times=1)
    page.get_by_label("Your working").fill("1 = 1")
    expect(page.get_by_text("Busy")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Every line holds.")
