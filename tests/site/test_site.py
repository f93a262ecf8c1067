"""Serve the built book on this machine, and read every page in Chromium."""

import doctest
import io
import re
import shutil
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import pypdf
import pytest
from playwright.sync_api import sync_playwright
from sphinx_external_toc.parsing import parse_toc_yaml

from tlcore.study.output import DPI

PAGES = [f"{name}.html" for name in parse_toc_yaml(Path(__file__).parents[2] / "_toc.yml")]
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    article.querySelectorAll('pre, code, .sig, script, mjx-container').forEach(n => n.remove());
    return article.textContent;
}"""

# What is wider than its box with no cue, and what sticks out of the screen.
CUT_OFF = """() => [...document.querySelectorAll('article *')].filter(element => {
    const box = element.getBoundingClientRect();
    if (box.width < 3 || !element.checkVisibility() || element.closest('mjx-container *')) return;
    const inner = e => e && e.tagName != 'ARTICLE' && (getComputedStyle(e).overflowX != 'visible'
        && e.scrollWidth > e.clientWidth + 2 ? e : inner(e.parentElement));
    const clipped = inner(element);
    if (!clipped) return box.right > innerWidth + 1;
    const before = (clipped.closest('div.highlight') ?? clipped).previousElementSibling;
    return clipped == element && !before?.matches('.scroll-cue');
}).map(element => element.outerHTML.slice(0, 200))"""
SMALLEST_TYPE = 8.8  # pixels on a phone, for a legend of 8.5 points


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@cache
def text_of(path):
    return path.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def address(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, address):
    """A dark phone screen, which fails its test on any outside request, error or missing file."""
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "color_scheme": "dark"}
    page = browser.new_page(**phone, permissions=["clipboard-read", "clipboard-write"])
    page.set_default_timeout(15_000)
    faults = []

    def block(route):
        faults.append(f"outside request to {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), block)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize("name", PAGES)
def test_page(page, address, folder, name):
    page.goto(address + name)
    page.evaluate("() => window.MathJax?.startup?.promise")
    assert page.locator(".math:not(:has(mjx-container))").all_text_contents() == []
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").all_text_contents() == []
    assert not re.findall(
        r".{0,30}(?:\\[a-zA-Z]{2,}|\{cite|:::|\bnan\b).{0,30}", page.evaluate(PROSE)
    )

    images = "images => images.map(image => [image.alt, image.width, image.naturalWidth])"
    for alt, shown, pixels in page.eval_on_selector_all("article img", images):
        assert len(alt) > 20
        assert 8.5 / 72 * shown / (pixels / DPI) >= SMALLEST_TYPE, alt
    assert page.locator("article figure:not(:has(a[href$='.svg']))").count() == 0
    assert page.locator("article caption:not(:has(a[href$='.csv']))").count() == 0

    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        if link.startswith(address):
            target = folder / unquote(urlsplit(link).path[1:])
            anchor = unquote(urlsplit(link).fragment)
            assert target.is_file(), link
            assert not anchor or f'id="{anchor}"' in text_of(target), link

    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.evaluate("document.fonts.ready.then(() => new Promise(done => setTimeout(done, 100)))")
    assert page.evaluate(CUT_OFF) == []
    cued = page.locator(".scroll-cue + span.math mjx-math")
    assert all(width > 150 for width in cued.evaluate_all("all => all.map(m => m.offsetWidth)"))
    starts = "all => all.map(m => m.getBoundingClientRect().left)"
    assert min(page.locator("div.math mjx-math").evaluate_all(starts), default=0) >= 0


def test_a_formula_keeps_its_punctuation_on_its_line(page, address):
    page.goto(f"{address}chapters/other_classes.html")
    page.evaluate("() => window.MathJax.startup.promise")
    stranded = """formulas => formulas.filter(formula => {
        const [last, next] = [formula.previousSibling, formula.nextSibling];
        const left = (node, place) => {
            const mark = new Range();
            mark.setStart(node, place);
            mark.setEnd(node, place + 1);
            return mark.getBoundingClientRect().left - formula.getBoundingClientRect().left;
        };
        return /^[.,?)]/.test(next?.data) && left(next, 0) < 0
            || last?.data?.endsWith('(') && left(last, last.length - 1) > 0;
    }).length"""
    for width in range(320, 430, 10):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.eval_on_selector_all("span.math", stranded) == 0


def test_a_full_line_of_code_fits_on_a_desktop(page, address):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}chapters/strip_testing.html")
    page.eval_on_selector_all("details", "folds => folds.forEach(fold => fold.open = true)")
    spare = """boxes => boxes.map(box => {
        box.textContent = 'x'.repeat(100);
        return box.clientWidth - box.scrollWidth;
    })"""
    assert min(page.eval_on_selector_all(".cell_input pre, .listing pre", spare)) == 0


def test_phone_menu_opens(page, address):
    page.goto(address + PAGES[0])
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("a:visible", has_text="Bibliography").first.click()
    page.wait_for_url("**/bibliography.html")


def first_result(page, address, query):
    page.goto(f"{address}search.html?q={query}")
    return page.locator("ul.search li").first


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("strip testing", "strip_testing.html#"),
        ("sandwiching polynomials", "sandwiching_soundness.html#"),
        ("spectral tester", "tolerant_spectral_testing.html#"),
        ("distribution shift", "distribution_shift.html#"),
        ("StripTester", "api.html#tlcore.StripTester"),
        ("strip-soundness", "strip_testing.html#strip-soundness"),
    ],
)
def test_search_lands_on_the_right_section(page, address, query, target):
    assert target in first_result(page, address, query).locator("a").get_attribute("href")


def test_search_highlights_and_shows_no_code(page, address, folder):
    result = first_result(page, address, "hypercube")
    result.locator(".highlighted").first.wait_for()
    result.locator("a").first.click()
    page.locator("article .highlighted").first.wait_for(state="attached")
    assert not re.findall(r"study\.run\(|import numpy|>>>", text_of(folder / "_static/sections.js"))


@pytest.mark.parametrize(
    "name", ["index", "sandwiching_soundness", "strip_testing", "tolerant_spectral_testing"]
)
def test_slider_moves_by_keyboard_and_touch(page, address, folder, name):
    page.goto(f"{address}chapters/{name}.html")
    figure = page.locator("figure:has(.slider)").first
    knob, frames = figure.get_by_role("slider"), figure.locator("a.frame").all_text_contents()

    def shown():
        svg = figure.get_by_text("SVG").evaluate("link => link.href")
        assert figure.locator("img").get_attribute("src") == svg.replace(".svg", ".png")
        return figure.locator("output").text_content(), text_of(folder / svg.removeprefix(address))

    knob.press("Home")
    first = shown()
    knob.press("ArrowRight")
    second = shown()
    knob.tap(position={"x": knob.bounding_box()["width"] - 3, "y": 15})
    last = shown()
    assert [first[0], second[0], last[0]] == [frames[0], frames[1], frames[-1]]
    assert len({first[1], second[1], last[1]}) == 3


def test_a_chapter_prints_cleanly_from_dark_mode(page, address):
    page.goto(f"{address}chapters/strip_testing.html")
    page.evaluate("() => window.MathJax.startup.promise")
    captions = page.locator("figure").count()
    page.evaluate("""addEventListener('beforeprint', () => window.ink =
        getComputedStyle(document.querySelector('article p')).color)""")
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf())).pages
    text = "\n".join(sheet.extract_text() for sheet in sheets)
    assert max(map(int, re.findall(r"\d+", page.evaluate("ink"))[:3])) < 80
    assert page.evaluate("document.documentElement.dataset.theme") == "dark"
    assert not re.findall("Show code|Show parameters|Reproduce and cite|Scroll sideways", text)
    assert "References" in text and "Vasilyan" in text.split("References")[-1]
    beside_image = [
        len(re.findall(r"^Fig\. \d", s.extract_text(), re.M)) for s in sheets if s.images
    ]
    assert sum(beside_image) == captions > 0


def test_a_copied_example_runs(page, address):
    page.goto(f"{address}chapters/api.html")
    assert page.locator("div.highlight:not(:has(button.copybtn))").count() == 0
    example = page.locator("dl:has(> dt[id='tlcore.AveragingClassifier']) div.highlight").first
    shown = example.locator("pre").text_content()
    example.locator("button.copybtn").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    typed = "".join(part.source for part in doctest.DocTestParser().get_examples(shown))
    assert copied.split() == typed.split()
    exec(copied, {})


def test_code_is_folded_and_listings_are_not(page, address):
    page.goto(f"{address}chapters/strip_testing.html")
    assert page.locator(".cell_input").count() > 0 == page.locator(".cell_input:visible").count()
    assert page.locator(".listing pre").first.is_visible()
    page.locator(".listing a[href*='api.html#']").first.click()
    entry = page.locator("dl:has(> dt:target)")
    entry.locator("a[href*='strip_testing.html']").first.wait_for()
    entry.locator(".viewcode-link").first.click()
    page.wait_for_url("**/_modules/tlcore/**")
