import shutil

import pytest

from verify.report.files import write_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="the page's tests need chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the page's tests need Playwright")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, and afterwards requires that it asked for nothing else and that nothing went wrong."""
    address = (tmp_path / "report.html").as_uri()
    faults = []

    def open_report(report, fragment="", **options):
        write_report(report, tmp_path)
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.on("pageerror", lambda event: faults.append(event))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address + fragment)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert faults == []


def test_the_first_screen_has_the_erratum_with_its_difference_marked(opened, report):
    first = opened(report, viewport={"width": 1280, "height": 800}).locator("#erratum-1")
    box = first.bounding_box()
    assert box["y"] + box["height"] < 800
    assert first.locator(".after math .changed").text_content() == "2"
    for part in "Section 3.1", "A factor of 2 is missing.", "At Δ = 2", "The SVM's sandwich":
        assert part in first.inner_text()


def test_the_filters_and_the_search(opened, report):
    page = opened(report)
    shown = page.locator("details.claim:visible")
    assert shown.count() == len(report.claims)
    page.select_option("[name=verdict]", "refuted")
    assert shown.count() == 3
    page.fill("[name=search]", "BOOSTING twice")
    assert shown.get_attribute("id") == "claim-paper/order"
    assert page.inner_text("#filters output") == "1 of 9"
    page.click("#erratum-1 h3 a")
    assert page.locator("[id='claim-paper/g'] .routes").is_visible()


def test_a_cell_opens_to_its_three_routes(opened, report):
    page = opened(report)
    assert page.inner_text(".cell.last_digit") == "0.763≈"
    page.click(".cell.last_digit")
    assert page.locator("dialog .routes th").all_inner_texts() == ["symbolic", "quadrature", "simulation"]
    assert "margin-verify show paper/table/SVM/delta=2.0" in page.inner_text("dialog")
    page.click("dialog .working summary")
    assert page.text_content("dialog .working .formula") == "ρ=1−s"
    page.click("dialog button")
    assert not page.is_visible("dialog")


def test_a_link_opens_its_claim_and_a_phone_does_not_scroll_sideways(opened, report):
    page = opened(report, "#claim-paper/v", viewport={"width": 375, "height": 700})
    assert page.locator("[id='claim-paper/v'] .routes").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_theme_follows_the_system_then_the_button_and_prints_light(opened, report):
    page = opened(report, color_scheme="dark")

    def is_dark():
        return int(page.evaluate("getComputedStyle(document.body).color")[4:].split(",")[0]) > 128

    assert is_dark()
    page.click("#theme")
    assert not is_dark()
    page.click("#theme")
    page.emulate_media(media="print")
    assert not is_dark()
    assert not page.is_visible("#filters")


def test_a_title_that_is_a_script_is_only_shown(opened, saying):
    page = opened(saying("<script>alert(1)</script>"))
    assert page.title() == page.inner_text("h1") == "<script>alert(1)</script>"
    page.click(".cell")
    assert "<script>alert(1)</script>" in page.inner_text("dialog h3")
