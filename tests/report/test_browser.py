"""The page and the email's body, in a real browser."""

import shutil

import pytest

from pipeline_eval.report.page import to_html, to_mail

playwright = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")
pytestmark = pytest.mark.xdist_group("browser")

PHONE, DESKTOP = {"width": 360, "height": 640}, {"width": 1280, "height": 800}
QUIET = "gpu quic background-networking component-update sync"
layouts = pytest.mark.parametrize("layout", [to_html, lambda result: to_mail(result).html], ids=["page", "mail"])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET.split())]
        yield (launched := driver.chromium.launch(executable_path=chromium, args=flags))
        launched.close()


@pytest.fixture
def tab(browser):
    """A phone's tab that lets no request out, and fails if one was made. The page's own policy would hide them."""
    page, requests = browser.new_page(viewport=PHONE, bypass_csp=True), []
    page.route("**/*", lambda route: (requests.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert requests == []


@layouts
def test_it_never_scrolls_sideways(tab, any_result, layout):
    tab.set_content(layout(any_result))
    for width in 360, 640, 1280:
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


@layouts
@pytest.mark.parametrize("name", ["fraud", "inconclusive", "error", "hpc", "weighted", "per class", "band"])
def test_it_is_accessible(tab, case, name, layout):
    tab.set_content(layout(case(name)))
    for size, scheme in (PHONE, "dark"), (DESKTOP, "light"):
        tab.set_viewport_size(size)
        tab.emulate_media(color_scheme=scheme)
        found = axe.Axe().run(tab).response["violations"]
        assert [(flaw["id"], flaw["nodes"][0]) for flaw in found if flaw["impact"] in ("serious", "critical")] == []


@layouts
def test_hostile_labels_are_text(tab, case, layout):
    tab.set_content(layout(case("hostile")))
    assert tab.locator("script, img, a:not([href^='#'])").count() == 0
    text = tab.inner_text("body")
    assert "<script>document.title='x'</script>" in text
    assert '"><img src=x onerror=alert(1)>' in text
    assert "</style></table>{{ 7*7 }} &amp;" in text
    assert "\u202e" not in text


@layouts
def test_a_phone_shows_the_verdict_and_its_cause_without_scrolling(tab, case, layout):
    tab.set_content(layout(case("spam")))
    for text in (
        "failed its gate",
        "1,000 rows",
        "release is blocked",
        "23.5%, above the maximum of 5%",
        "40 of 170 spam missed",
    ):
        box = tab.get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] <= PHONE["height"]


def test_a_phone_shows_each_rate_of_a_slice(tab, case):
    tab.set_content(to_html(case("fraud")))
    box = tab.get_by_role("columnheader", name="False alarm rate").first.bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"] - 16


@pytest.mark.parametrize("name", ["per class", "tagged"])
def test_a_phone_shows_every_digit_of_each_f1(tab, case, name):
    tab.set_content(to_html(case(name)))
    box = tab.get_by_role("columnheader", name="F1").bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"] - 16


@layouts
@pytest.mark.parametrize(("name", "text"), [("band", "did not answer 139 of"), ("reversed", "of the other class")])
def test_a_phone_shows_a_caution_without_scrolling(tab, case, layout, name, text):
    tab.set_content(layout(case(name)))
    box = tab.get_by_text(text).first.bounding_box()
    assert box["y"] + box["height"] <= PHONE["height"]


@layouts
def test_it_follows_the_colour_scheme(tab, case, layout):
    tab.set_content(layout(case("spam")))
    seen = {}
    for scheme in "light", "dark":
        tab.emulate_media(color_scheme=scheme)
        seen[scheme] = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert seen == {"light": "rgb(255, 255, 255)", "dark": "rgb(17, 21, 28)"}


def test_print_is_light_and_cuts_nothing_off(tab, case):
    tab.set_viewport_size({"width": 720, "height": 1000})  # A4, less its margins.
    tab.emulate_media(media="print", color_scheme="dark")
    for name in "fraud", "imagenet":
        tab.set_content(to_html(case(name)))
        assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert tab.evaluate("document.documentElement.scrollWidth") <= 720


def test_a_notebook_and_its_report_do_not_restyle_each_other(tab, case):
    notebook = "<style>h1 { color: rgb(1, 2, 3) }</style><h1 class='title' id='own'>Notebook</h1>"
    styles = "[document.body, own].map(e => [...getComputedStyle(e)].filter(n => /font|color/.test(n))"
    styles += ".map(n => getComputedStyle(e).getPropertyValue(n)))"
    tab.set_content(notebook)
    before = tab.evaluate(styles)
    tab.set_content(notebook + case("spam")._repr_html_())
    assert tab.evaluate(styles) == before
    heading = tab.frame_locator("iframe").locator("h1")
    assert heading.inner_text() == "spam-filter failed its gate"
    assert heading.evaluate("e => getComputedStyle(e).color") != "rgb(1, 2, 3)"


def test_a_link_in_a_notebook_stays_in_the_report(tab, case):
    tab.set_content('<base href="http://localhost/notebook">' + case("fraud")._repr_html_())
    frame = tab.frame_locator("iframe")
    frame.get_by_role("link", name="Costs").click()
    assert frame.locator(":target h2").inner_text() == "Costs"
