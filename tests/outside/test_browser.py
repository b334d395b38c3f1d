"""The report in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FITS = """document.documentElement.scrollWidth <= innerWidth
    && [...document.querySelectorAll('.table')].every(table => table.scrollWidth <= table.clientWidth + 1)"""
CELLS_WITHOUT_A_HEADING = """[...document.querySelectorAll('td:not(:empty)')].filter(cell =>
    !cell.closest('table').tHead.checkVisibility() && getComputedStyle(cell, '::before').content == 'none').length"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def hostile_logs(folder):
    name = "<script>alert(1)</script><img src=x>" + "long" * 30
    steps = [("instanceBoot", 0), ("workerReady", 60), ("instanceShutdown", 900)]
    events = ({"eventType": k, "timestamp": 1704067200 + at, "workerId": name, "workerPoolId": name} for k, at in steps)
    (folder / "worker.log").write_text("".join(f"WORKER_METRICS {json.dumps(event)}\n" for event in events))
    return folder / "worker.log"


@pytest.fixture(scope="module")
def reports(idlewise, tmp_path_factory):
    """Each report's JSON and address."""

    def made(*arguments):
        out = tmp_path_factory.mktemp("report")
        return idlewise.json("report", *arguments, "--out", out), (out / "report.html").as_uri()

    return {
        "fleet": made(idlewise.fleet, "--since", "2025-03-04", "--price", "0.4"),
        "hostile": made(hostile_logs(tmp_path_factory.mktemp("logs"))),
    }


def unfolded(page, address):
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 660, 1280])
@pytest.mark.parametrize("name", ["fleet", "hostile"])
def test_the_report_stands_alone_fits_the_screen_and_shows_the_json(browser, reports, name, width, scheme):
    report, address = reports[name]
    page = browser.new_page(viewport={"width": width, "height": 844}, color_scheme=scheme)
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: requests.append(request.url))
    unfolded(page, address)

    assert (complaints, requests) == ([], [address])
    assert page.locator("script, img").count() == 0
    assert page.evaluate(FITS)
    for key in ("billed_hours", "overhead_hours", "recoverable_hours"):
        shown = page.locator(f"#{key}").inner_text().removesuffix(" h").replace(",", "")
        assert float(shown) == round(report["totals"][key], len(shown.partition(".")[2]))
    assert page.evaluate(CELLS_WITHOUT_A_HEADING) == 0


def test_nothing_overflows_beside_any_width_at_which_the_layout_changes(browser, reports):
    page = browser.new_page()
    unfolded(page, reports["fleet"][1])
    for width in (320, 640, 641, 700, 800, 960, 961, 1024):
        page.set_viewport_size({"width": width, "height": 844})
        assert page.evaluate(FITS), width


def test_one_click_selects_a_snippet_as_it_is_to_be_pasted(browser, reports):
    report, address = reports["fleet"]
    page = browser.new_page(viewport={"width": 390, "height": 844})
    unfolded(page, address)
    page.locator("pre").first.click()
    snippets = [pool["advice"]["snippet"]["text"].strip() for pool in report["pools"] if pool["advice"]["snippet"]]
    assert page.evaluate("getSelection().toString()").strip() in snippets
