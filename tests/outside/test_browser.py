"""The report in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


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


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("hostile", [False, True])
def test_the_report_stands_alone_fits_a_phone_and_shows_the_json(browser, idlewise, tmp_path, scheme, hostile):
    report = idlewise.json("report", hostile_logs(tmp_path) if hostile else idlewise.fleet, "--out", tmp_path / "out")
    page = browser.new_page(viewport={"width": 390, "height": 844}, color_scheme=scheme)
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.on("request", lambda request: requests.append(request.url))
    address = (tmp_path / "out/report.html").as_uri()
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")

    assert (complaints, requests) == ([], [address])
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("[...document.querySelectorAll('.table')].every(t => t.scrollWidth <= t.clientWidth + 1)")
    for key in ("billed_hours", "overhead_hours", "recoverable_hours"):
        shown = page.locator(f"#{key}").inner_text().removesuffix(" h").replace(",", "")
        assert float(shown) == round(report["totals"][key], len(shown.partition(".")[2]))
