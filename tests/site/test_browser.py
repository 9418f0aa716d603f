"""The built site, in headless Chromium. `make test-site` builds it and runs these."""

import functools
import http.server
import re
import shutil
import threading
from urllib.parse import unquote, urldefrag

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

import densagg
from tests.site.pages import NOTEBOOKS, PAGES, ROOT, anchors

SITE = ROOT / "_build" / "html"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1300, "height": 900}
# Pages that Sphinx adds: the index, the search page and the listings of the source.
GENERATED = sorted(
    {path.relative_to(SITE).with_suffix("").as_posix() for path in SITE.glob("**/*.html")}
    - {path.relative_to(SITE).with_suffix("").as_posix() for path in SITE.glob("_static/**/*.html")}
    - {"index", *PAGES}
)

RAW_MARKUP = re.compile(
    r"\$|\\[(\[]|\\[a-zA-Z]{2,}|\?\?\?|:::|`|\*\*|\)=\s|@[A-Z]+@"
    r"|\{(prf:\w+|eq|ref|numref|doc|cite\S*|func|class)\}|:(label|name|class|math|ref|doc|func):"
)
TEXT_OUTSIDE_CODE = """() => {
    const article = document.querySelector('.bd-article, .bd-search-container').cloneNode(true);
    article.querySelectorAll('pre, code, script, style, mjx-container, .sig').forEach(
        element => element.remove());
    return article.textContent;
}"""
# The luminance, from 0 to 255, and the opacity of an image's corner, as the page shows it.
CORNER = """image => {
    const context = new OffscreenCanvas(1, 1).getContext('2d');
    context.filter = getComputedStyle(image).filter;
    context.drawImage(image, 0, 0);
    const [red, green, blue, alpha] = context.getImageData(0, 0, 1, 1).data;
    return [0.21 * red + 0.72 * green + 0.07 * blue, alpha];
}"""

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH"),
]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def address():
    assert SITE.is_dir(), "run `make book` first"
    handler = functools.partial(QuietHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser, address):
    """A phone in dark mode. A request to another host, or for a missing file, fails the test."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=address, viewport=PHONE, color_scheme="dark") as context:
        context.set_default_timeout(120_000)
        context.route(lambda url: not url.startswith(address), refuse)
        context.on("response", lambda reply: reply.status < 400 or faults.append(reply.url))
        yield context.new_page()
    assert not faults


@functools.cache
def ids(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text(encoding="utf-8")))


def exists(link):
    name, fragment = urldefrag(unquote(link))
    path = SITE / name
    return path.is_file() and (not fragment or fragment in ids(path))


def check_mathematics(tab):
    errors = tab.locator("mjx-merror").evaluate_all("all => all.map(e => e.dataset.mjxError)")
    assert not errors
    assert not tab.locator(".math:not(:has(mjx-container))").all_text_contents()


def check_markup(tab):
    text = tab.evaluate(TEXT_OUTSIDE_CODE)
    assert not [text[max(m.start() - 30, 0) : m.end() + 30] for m in RAW_MARKUP.finditer(text)]


def check_links(tab, address):
    links = set(tab.locator("a[href]").evaluate_all("all => all.map(a => a.href)"))
    inside = {link.removeprefix(address) for link in links if link.startswith(address)}
    assert inside
    assert not [link for link in inside if not exists(link)]


def check_figures(tab):
    assert tab.evaluate("document.documentElement.dataset.theme") == "dark"
    for image in tab.locator(".bd-article img").all():
        alt = image.get_attribute("alt")
        assert alt and not alt.endswith(".png")
        luminance, opacity = image.evaluate(CORNER)
        assert luminance > 180 and opacity == 255, f"black labels need a light ground: {alt}"


def check_sliders(tab):
    for slider in tab.locator(".densagg-slider").all():
        frames, control = slider.locator("img").all(), slider.get_by_role("slider")
        assert len({frame.get_attribute("src") for frame in frames}) > 1
        control.press("Home")
        for frame in frames:
            assert frame.is_visible() and slider.locator("img:visible").count() == 1
            assert slider.locator("output").inner_text() == frame.get_attribute("data-value")
            control.press("ArrowRight")


def check_width(tab):
    tab.evaluate("""() => {
        document.querySelectorAll('details').forEach(fold => fold.open = true);
        document.querySelectorAll('.toggle-hidden').forEach(
            fold => fold.classList.remove('toggle-hidden'));
    }""")
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@pytest.mark.parametrize("page", PAGES + GENERATED)
def test_page(tab, address, page):
    # One test for all the checks, since typesetting a page takes longer than they do.
    tab.goto(f"{page}.html")
    tab.evaluate("window.MathJax?.startup?.promise")
    tab.evaluate("document.fonts.ready")
    check_mathematics(tab)
    check_markup(tab)
    check_links(tab, address)
    check_figures(tab)
    check_sliders(tab)
    check_width(tab)


@pytest.mark.parametrize("page", PAGES)
def test_anchors_reach_the_site(page):
    assert exists(f"{page}.html")
    assert not [anchor for anchor in anchors(page) if not exists(anchor)]


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_download_is_the_notebook_that_nbval_runs(page):
    html = (SITE / f"{page}.html").read_text(encoding="utf-8")
    assert f'_sources/{page}.ipynb"' in html
    download = nbformat.read(SITE / "_sources" / f"{page}.ipynb", as_version=4)
    assert download == nbformat.read(ROOT / f"{page}.ipynb", as_version=4)


def test_api_page_has_every_function():
    functions = [name for name in densagg.__all__ if callable(getattr(densagg, name))]
    assert not [name for name in functions if not exists(f"book/manual/api.html#densagg.{name}")]


def test_root_leads_to_the_opening_page_with_the_version(tab):
    tab.goto("")
    tab.wait_for_url(f"**/{PAGES[0]}.html")
    expect(tab.locator(".bd-footer-content")).to_contain_text(f"Version {densagg.__version__}")


def test_menu_opens_on_a_phone(tab):
    tab.goto("book/manual/citing.html")
    link = tab.locator(".bd-docs-nav").get_by_role("link", name="Bibliography")
    tab.locator(".primary-toggle:visible").click()
    link.click()
    tab.wait_for_url("**/bibliography.html")
    expect(tab.locator(".bd-article")).to_contain_text("Samarov")


def test_search_finds_the_oracle_inequality(tab):
    tab.set_viewport_size(DESKTOP)
    tab.goto("search.html?q=oracle+inequality")
    result = tab.locator("#search-results a[href*='selection/theorem-1.html']").first
    expect(result).to_be_visible(timeout=60_000)
