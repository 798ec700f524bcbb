"""The behaviour that depends on the browser (form restoration, history, files and MathML), in Firefox.

Playwright drives only its own build of Firefox, so these tests use Mozilla's Marionette.
"""

import shutil
import socket

import pytest

marionette_driver = pytest.importorskip("marionette_driver.marionette")
Wait = pytest.importorskip("marionette_driver.wait").Wait

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")]

TIMEOUT_SECONDS = 60


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        free_port = listener.getsockname()[1]
    log_path = tmp_path_factory.mktemp("firefox") / "gecko.log"
    driver = marionette_driver.Marionette(
        port=free_port, app="fxdesktop", bin=FIREFOX, headless=True, gecko_log=str(log_path)
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


@pytest.fixture
def page(firefox, server_url):
    firefox.switch_to_window(firefox.open(type="tab")["handle"])
    firefox.navigate(server_url)
    wait_for_text(firefox, ".verdict", "line 7")
    return firefox


def find_element(page, selector):
    return page.find_element("css selector", selector)


def wait_for_text(page, selector, expected):
    script = "return document.querySelector(arguments[0])?.textContent ?? ''"
    Wait(page, TIMEOUT_SECONDS).until(
        lambda _: expected in page.execute_script(script, [selector]),
        message=f"{selector} does not contain {expected!r}",
    )


def test_work_and_its_verdict_survive_reloading_history_and_a_change_of_language(page):
    sheet = find_element(page, "[name=sheet]")
    sheet.clear()
    sheet.send_keys("ybar = 7\n3 + 1 = ")
    find_element(page, "#check-panel .signs button:nth-child(2)").click()
    wait_for_text(page, ".verdict", "line 2")
    page.refresh()
    wait_for_text(page, ".verdict", "line 2")
    page.go_back()
    page.go_forward()
    wait_for_text(page, ".verdict", "line 2")
    find_element(page, "#language").click()
    wait_for_text(page, ".verdict", "2 行目")
    assert find_element(page, "[name=sheet]").get_property("value") == "ybar = 7\n3 + 1 = x̄"
    assert find_element(page, ".output .is-right math").rect["width"] > 0


def test_a_file_that_changed_on_disk_must_be_chosen_again(page, tmp_path):
    (path := tmp_path / "own.csv").write_text(content := "t,speed\n0,6\n1,0\n2,0\n")
    find_element(page, "#fit-tab").click()
    find_element(page, "#fit-panel [type=file]").send_keys(str(path))
    wait_for_text(page, "#fit-panel h1", "speed")
    path.write_text(f"{content}3,1\n")
    find_element(page, "#fit-panel [name=predict]").send_keys("3")
    wait_for_text(page, "#fit-data-problem", "Choose it again")
    find_element(page, "#fit-panel [type=file]").send_keys(str(path))
    wait_for_text(page, "#fit-panel .output", "4 rows")
