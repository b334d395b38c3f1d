"""The report in Chromium."""

import json
import random
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FITS = """document.documentElement.scrollWidth <= innerWidth
    && [...document.querySelectorAll('.table')].every(table => table.scrollWidth <= table.clientWidth + 1)"""
ONE_POOL = ["autoscaled", "fixed", "nightly"]
CELLS_WITHOUT_A_HEADING = """[...document.querySelectorAll('td:not(:empty)')].filter(cell => cell.checkVisibility() &&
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


def roomy_lab(folder):
    """A made-up week of six fixed machines, whose jobs go to the one that has been free the longest."""
    chance, free, at, rows = random.Random(1), [0.0] * 6, 0.0, ["pool,task_id,worker_id,scheduled,started,resolved"]
    for task in range(2000):
        at += chance.expovariate(1 / 300)
        box = free.index(min(free))
        start = max(at, free[box])
        free[box] = start + chance.uniform(200, 700)
        times = ",".join(str(1704067200 + round(time)) for time in (at, start, free[box]))
        rows.append(f"lab,t{task},box-{box},{times}")
    (folder / "runs.csv").write_text("\n".join(rows) + "\n")
    return folder / "runs.csv"


@pytest.fixture(scope="module")
def reports(idlewise, tmp_path_factory):
    """Each report's JSON and address."""

    def made(*arguments):
        out = tmp_path_factory.mktemp("report")
        return idlewise.json("report", *arguments, "--out", out), (out / "report.html").as_uri()

    one_pool = [idlewise.fleet, "--pool", "demo/linux-build", "--price", "0.4"]
    return {
        "autoscaled": made(*one_pool),
        "nightly": made(*one_pool, "--since", "2025-03-04"),
        "fixed": made(roomy_lab(tmp_path_factory.mktemp("lab")), "--price", "0.4"),
        "fleet": made(idlewise.fleet, "--since", "2025-03-04", "--price", "0.4"),
        "hostile": made(hostile_logs(tmp_path_factory.mktemp("logs"))),
    }


def unfolded(page, address):
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [390, 660, 1280])
@pytest.mark.parametrize("name", ["fleet", "hostile", "fixed"])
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


def without_script(browser, address):
    phone = browser.new_context(viewport={"width": 390, "height": 664}, java_script_enabled=False)
    page = phone.new_page()
    page.goto(address)
    return page


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus").count():
            return page.locator(":focus")
    raise AssertionError(f"no {selector} can be reached by keyboard")


@pytest.mark.parametrize("name", ONE_POOL)
def test_arrow_keys_move_through_every_option_without_script(browser, reports, name):
    report, address = reports[name]
    advice, page = report["pools"][0]["advice"], without_script(browser, address)
    tab_to(page, "[type=radio]")
    seen = {}
    for _ in range(page.locator("[type=radio]").count()):
        (panel,) = page.locator(".panel:visible").all()
        fields = [field.input_value() for field in panel.locator("input, textarea").all()]
        seen[page.locator(":checked + label").inner_text()] = "\n".join([panel.inner_text(), *fields])
        page.keyboard.press("ArrowRight")

    assert "advised" in next(iter(seen))
    assert len(set(seen.values())) == page.locator("[type=radio]").count() >= 3
    for point in filter(lambda point: point["changes"], advice.get("sizing", {}).get("curve", [])):
        (shown,) = [text for label, text in seen.items() if label.startswith(f"{point['machines']} machine")]
        assert f"{point['saved_percent']:.1f}%" in shown and "--set 'machines." in shown
    for option in filter(lambda option: option["changes"], advice["options"]):
        (shown,) = [text for label, text in seen.items() if option["name"] in label]
        assert f"{option['candidate']['wait_p95_s'] + 1e-9:.0f} s" in shown
        for change in option["changes"]:
            assert re.search(f"{re.escape(change['key'])}(: |=){change['to']}\\b", shown)


@pytest.mark.parametrize("name", ONE_POOL)
def test_the_keyboard_copies_the_new_line_and_nothing_round_it(browser, reports, name):
    report, address = reports[name]
    page = without_script(browser, address)
    tab_to(page, "[readonly]")
    page.keyboard.press("Control+C")
    page.goto("data:text/html,<textarea></textarea>")
    page.locator("textarea").press("Control+V")
    changes = report["pools"][0]["advice"]["changes"]
    flags = " ".join(f"--set '{change['key']}={change['to']}'" for change in changes)
    right = flags if name == "fixed" else "{key}: {to}".format(**changes[0])
    assert page.locator("textarea").input_value() == right


@pytest.mark.parametrize("name", ONE_POOL)
def test_a_phone_s_first_screen_has_the_change_the_saving_and_the_p95_once(browser, reports, name):
    report, address = reports[name]
    advice, page = report["pools"][0]["advice"], without_script(browser, address)
    tops = [(part, part.bounding_box()) for part in page.locator("main > *").all()]
    screen = "\n".join(part.inner_text() for part, box in tops if box and box["y"] < 664)
    waits = " → ".join(f"{advice[side]['wait_p95_s'] + 1e-9:.0f} s" for side in ("baseline", "candidate"))
    assert page.locator("#wait_p95_s").inner_text() == waits
    assert screen.count(f"{advice['saved_percent']:.1f}%") == 1
    for key in ("change", "recoverable_hours", "wait_p95_s"):
        box = page.locator(f"#{key}").bounding_box()
        assert box["y"] + box["height"] < 664
        assert screen.count(page.locator(f"#{key}").inner_text()) == 1
    assert "What was assumed" in page.locator("#evidence h3").first.inner_text()
