"""The dashboard in a real browser. No page may log an error or call another host."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fishladder_storage.run_folder import RunFolder
from running import new_run, served, status_of

PAGES = ["", "generation?n=0", "games", "play", "system", "steer", "docs"]
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
    assert faults == []


@pytest.fixture
def url(run_copy, page):
    with served(run_copy) as url:
        yield url
        page.close()


@pytest.mark.parametrize("is_empty", [True, False])
def test_every_page_fits_a_phone(page, finished_run, tmp_path, is_empty):
    page.set_viewport_size({"width": 360, "height": 700})
    with served(new_run(tmp_path).root if is_empty else finished_run) as url:
        for path in PAGES:
            page.goto(f"{url}/{path}")
            expect(page.locator("#state")).to_have_text("stopped")
            page.wait_for_timeout(200)
            expect(page.locator("#problem")).to_be_hidden()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        page.close()


def test_the_overview_is_live_and_text_stays_text(page, url, run_copy):
    page.goto(url)
    expect(page.locator("#generations tr")).to_have_count(4)
    expect(page.locator("#strength")).to_contain_text("material")
    expect(page.locator("#pull")).to_have_text(f"fishladder pull {url}")
    page.select_option("#axis", "cpu")
    expect(page.locator("#strength")).to_contain_text("CPU-hours")

    with RunFolder(run_copy).ledger(writable=True) as ledger, ledger.transaction():
        ledger.set_fact("champion", 1)
        ledger.set_fact("regressions", {"1": [MARKUP]})
        ledger.set_fact("anchors", [{"name": "<b>x</b>", "rating": 50, "rating_error": 5}])
        ledger.query("UPDATE generations SET note = ?", MARKUP)
        ledger.add_event(MARKUP)
    expect(page.locator("#warnings")).to_contain_text(MARKUP)
    expect(page.locator("#strength")).to_contain_text("<b>x</b>")
    page.click("#champion")
    expect(page.locator("#facts")).to_contain_text(MARKUP)
    expect(page.locator("#llr")).to_contain_text("promote")
    expect(page.locator("#losses")).to_contain_text("validation")
    page.click("nav >> text=System")
    expect(page.locator("#log")).to_contain_text(MARKUP)
    expect(page.locator("#workers")).to_contain_text("Positions/s")


def test_a_game_is_replayed(page, url):
    page.goto(f"{url}/games?n=1")
    expect(page.locator("#game option")).to_have_count(10)
    page.locator("#moves button").nth(2).click()
    page.click("#forward")
    expect(page.locator("#moves button").nth(3)).to_have_attribute("aria-current", "step")
    expect(page.locator("#board .marked")).to_have_count(2)
    with page.expect_download() as download:
        page.click("#pgn")
    assert download.value.path().read_text().count("[Event ") == 10


def test_a_visitor_plays_and_analyses(page, url):
    page.goto(f"{url}/play")
    expect(page.locator("#turn")).to_have_text("White to move")
    expect(page.locator("#generation")).not_to_have_value("")
    page.get_by_label("e2").click()
    page.get_by_label("e4").click()
    expect(page.locator("#analysis")).to_contain_text("Best line")
    expect(page.locator("#turn")).to_have_text("White to move")
    assert len(page.locator("#history").inner_text().split()) == 3
    page.fill("#fen", "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1")
    page.click("text=Analyse")
    expect(page.locator("#analysis")).to_contain_text("White mates in 1")


def test_steering_from_the_page(page, url, run_copy):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{url}/steer")
    page.fill("#token", (run_copy / "token").read_text())
    page.click("#pause")
    expect(page.locator("#receipt")).to_contain_text("Paused")
    page.fill("[name='gate.bounds']", "0,25")
    page.click("text=Apply changes")
    expect(page.locator("#queued li")).to_have_count(1)
    page.fill("#generation", "1")
    page.click("#rollback button")
    expect(page.locator("#queued li")).to_have_count(2)
    page.set_input_files("#net", next(run_copy.glob("nets/*")))
    page.click("#submit button")
    expect(page.locator("#queued li")).to_have_count(3)
    assert status_of(run_copy)["queued"][:2] == [
        "set gate.bounds = [0.0, 25.0]",
        "roll back to generation 1",
    ]


def test_logging_in_and_out(page, run_copy):
    with served(run_copy, host="0.0.0.0") as url:
        page.goto(url)
        expect(page).to_have_url(f"{url}/login")
        page.fill("#token", (run_copy / "read-token").read_text())
        page.click("#login button")
        expect(page.locator("#generations tr")).to_have_count(4)
        page.click("#log-out")
        expect(page).to_have_url(f"{url}/login")
        page.goto(f"{url}/system")
        expect(page).to_have_url(f"{url}/login")
        page.close()
