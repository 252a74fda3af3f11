import pytest
from browsers import isolate_test, launch_chromium


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Open files in new tabs. A script error or a network request fails the test."""
    with isolate_test(browser):

        def open_file(path):
            page = browser.new_page()
            page.goto(path.as_uri())
            return page

        yield open_file


# Inlines each SVG image at its displayed width, where its text elements can be measured.
_FIND_TEXT_FAULTS = """minPixels => [...document.images].flatMap(image => {
  const container = document.body.appendChild(document.createElement("div"));
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), character => character.charCodeAt(0));
  container.innerHTML = new TextDecoder().decode(bytes);
  const svg = container.querySelector("svg"), frame = svg.getBoundingClientRect();
  const scale = image.width / svg.viewBox.baseVal.width;
  const texts = [...container.querySelectorAll("text")].map(element => ({
    text: element.textContent,
    box: element.getBoundingClientRect(),
    pixels: scale * parseFloat(getComputedStyle(element).fontSize),
  }));
  container.remove();
  const getOverlap = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
  const clipped = texts.filter(({box}) => box.left < frame.left - 1 || box.right > frame.right + 1);
  const collisions = texts.flatMap((first, index) => texts.slice(index + 1)
    .filter(({box}) => getOverlap(first.box, box, "left", "right") > 2)
    .filter(({box}) => getOverlap(first.box, box, "top", "bottom") > 3)
    .map(second => `${first.text} overlaps ${second.text}`));
  return [
    ...clipped.map(({text}) => `${text} is clipped`),
    ...texts.filter(({pixels}) => pixels < minPixels).map(({text, pixels}) => `${text} has ${pixels} px`),
    ...collisions,
  ].map(fault => `${image.alt}: ${fault}`);
})"""
_FIND_HIDDEN_CELLS = """() => [...document.querySelectorAll("td:not(:empty)")].filter(cell => {
  const box = cell.getBoundingClientRect(), frame = cell.closest(".table").getBoundingClientRect();
  return !box.height || box.bottom > frame.bottom + 1 || box.right > frame.right + 1;
}).map(cell => cell.textContent.slice(0, 40))"""
_PHONE_WIDTH_PIXELS = 360
_A4_WIDTH_PIXELS = 718  # between the margins
_MIN_TEXT_PIXELS = 11


@pytest.fixture
def open_report(open_page):
    """Open a report, expand it, and check that all cells and plot labels are legible on a phone and in print."""

    def open_and_check(path):
        page = open_page(path)
        page.evaluate("document.querySelectorAll('details').forEach(details => { details.open = true; })")
        page.set_viewport_size({"width": _PHONE_WIDTH_PIXELS, "height": 900})
        assert page.evaluate(_FIND_TEXT_FAULTS, _MIN_TEXT_PIXELS) == []
        for media, width in (("screen", _PHONE_WIDTH_PIXELS), ("print", _A4_WIDTH_PIXELS)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, media
            assert page.evaluate(_FIND_HIDDEN_CELLS) == [], media
        return page

    return open_and_check
