import shutil
from dataclasses import replace

import pytest

from verify.model.figure import Figure, Panel, Series
from verify.model.finding import Correction, Report, RouteFinding
from verify.report.files import write_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# WCAG's ratio of the luminances of a line and of the page behind it.
CONTRAST = """line => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(line);
    const paint = (colour, alpha) => {
        Object.assign(canvas, { fillStyle: colour, globalAlpha: alpha }).fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(value => (value / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ground = paint(getComputedStyle(document.body).backgroundColor, 1);
    return paint(style.stroke, style.opacity) / ground;
}"""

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
        if report is not None:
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


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def screen(request):
    return {"viewport": {"width": request.param, "height": 700}}


@pytest.fixture
def long(report):
    """With enough claims after the others for any of them to scroll to the top."""
    first = report.claims[0]
    more = (replace(first, claim=replace(first.claim, id=f"more/{n}", cell=None)) for n in range(60))
    return replace(report, claims=(*report.claims, *more))


def is_uncovered(element):
    return element.evaluate("""element => {
        const box = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(box.left + 4, box.top + 4));
    }""")


def test_the_search_finds_a_rule(opened, report, erratum, screen):
    claim = replace(erratum.claim, id="paper/h", loss="huberized_hinge(k=0)")
    page = opened(replace(report, claims=(*report.claims, replace(erratum, claim=claim))), **screen)
    page.select_option("[name=verdict]", "refuted")
    page.fill("[name=search]", "Huberized hinge")
    assert page.locator("details.claim:visible").get_attribute("id") == "claim-paper/h"


def test_back_returns_to_the_place_and_the_filter(opened, long, screen):
    page = opened(long, **screen)
    page.select_option("[name=verdict]", "confirmed")
    link = page.locator("#erratum-1 h3 a")
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    page.wait_for_selector("[id='claim-paper/g'] .routes")
    page.go_back()
    page.wait_for_selector("[id='claim-paper/g']", state="hidden")
    assert page.evaluate("new Promise(done => requestAnimationFrame(() => done(scrollY)))") == place
    for _ in range(2):
        assert page.input_value("[name=verdict]") == "confirmed"
        assert page.locator("details.claim:visible").count() == 64
        page.reload()
    page.go_forward()
    page.wait_for_selector("[id='claim-paper/g'] .routes")
    assert page.input_value("[name=verdict]") == ""


def test_a_filtered_list_prints_as_what_it_is(opened, report, screen):
    page = opened(report, **screen)
    page.select_option("[name=verdict]", "refuted")
    page.fill("[name=search]", "SVM")
    page.emulate_media(media="print")
    assert page.inner_text("#claims h2") == "2 of 9 claims: verdict refuted, matching “SVM”"


def test_neither_a_link_nor_the_focus_lands_under_the_filters(opened, long, screen):
    page = opened(long, "#claim-more/20", **screen)
    assert is_uncovered(page.locator("[id='claim-more/20'] > summary .badge"))
    page.focus("[id='claim-more/20'] > summary")
    for _ in range(8):
        page.keyboard.press("Shift+Tab")
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert is_uncovered(page.locator(":focus"))


def test_what_a_simulation_measured_fits_the_screen(opened, report, screen):
    estimate = {"value": "0.0067755", "se": "0.00021", "theory": "0.0067712"}
    route = RouteFinding(
        "agrees", "0.76", "It accepts V.", {"measured": {"excess_error_constant_of_LDA": estimate}}
    )
    page = opened(Report((replace(report.claims[0], routes={"simulation": route}),)), **screen)
    page.click("text=What it measured")
    box = page.locator(".routes .listing").bounding_box()
    assert box["x"] + box["width"] <= screen["viewport"]["width"]
    assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]


def test_the_contents_list_each_table(opened, long, screen):
    page = opened(long, **screen)
    page.click("nav >> text=Table 2: Efficiencies", timeout=2000)
    assert is_uncovered(page.locator("#tables .caption"))


def test_no_route_is_green_beside_a_refuted_value(opened, report, screen):
    alone = replace(report["paper/mean"], verdict="refuted", routes={"simulation": RouteFinding("agrees")})
    page = opened(Report((alone, replace(report.claims[0], verdict="refuted"))), **screen)
    cells = page.locator(".claim .routes td[class]")
    assert cells.all_text_contents() == ["not run", "not run", "only route", *["agrees"] * 3]
    assert len(set(cells.evaluate_all("cells => cells.map(cell => getComputedStyle(cell).color)"))) == 1


def test_a_long_formula_does_not_break_after_its_first_symbol(opened, erratum, screen):
    long = "*".join(["Phi(a_star + Delta)"] * 12)
    claim, correction = replace(erratum.claim, formula=long), Correction("edit", long, f"2*{long}")
    page = opened(Report((replace(erratum, claim=claim, correction=correction),)), **screen)
    name, function = (page.locator(f".before >> text={each}").first.bounding_box() for each in "GΦ")
    assert abs(name["y"] - function["y"]) < 8


def test_figures_share_colours_and_faint_lines_show_in_the_dark(opened, report, screen):
    def figure(name, *curves):
        return Figure(name, name, "", (Panel("", "n", "error", curves),))

    svm, other = Series("SVM", [1, 2], [1, 2]), Series("samples", [1, 2], [2, 1], "faint")
    report = replace(report, figures=(figure("a", svm), figure("b", other, svm)))
    page = opened(report, color_scheme="dark", **screen)
    strokes = page.locator(".panel > svg .line").evaluate_all(
        "all => all.map(e => getComputedStyle(e).stroke)"
    )
    assert len(strokes) == 2 and len(set(strokes)) == 1
    assert page.locator(".panel > svg .faint").evaluate(CONTRAST) >= 3


def test_the_loss_page_shows_who_wins(opened, cli, tmp_path, screen):
    cli("loss", "hinge", "exponential", "--delta", "1,3", "--routes", "symbolic", "--out", tmp_path)
    page = opened(None, **screen)
    assert page.locator("#section-1 th").first.inner_text() == "Δ"
    assert page.locator("#section-1 td strong").all_inner_texts() == ["0.973501", "0.540756"]
    assert page.locator("svg .name").all_text_contents() == ["Δ", "ARE"]
    assert "cross at Δ = 1.867" in page.locator(".panel > svg .reference").text_content()
    assert "**0.973501**" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_claim_is_found_as_a_reader_would_type_it(opened, report, erratum, screen):
    claim = replace(erratum.claim, id="eq:Δ/G[1]", title="Lee’s G[1, 1] at Δ = 2.5, k = −1")
    page = opened(Report((*report.claims, replace(erratum, claim=claim))), f"#claim-{claim.id}", **screen)
    assert claim.title in page.inner_text("details.claim[open] > summary")
    page.fill("[name=search]", "lee's G[1,1] delta=2.5 k = -1")
    assert page.locator("details.claim:visible").count() == 1
