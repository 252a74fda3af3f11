"""Browser tests: the Chromium on PATH, driven by Playwright."""

import json
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.03
_LOOPBACK = "127.0.0.1"


@contextmanager
def launch_chromium(**options):
    """Yield a browser context with these `options`, or skip the test if Chromium or Playwright is missing.

    A test module shares it, because a new context costs more than most tests. A thread can run only one at a time.
    """
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        arguments = ["--disable-gpu", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {_LOOPBACK}"]
        with playwright.chromium.launch(executable_path=executable, args=arguments) as browser:
            context = browser.new_context(**options)
            context.set_default_timeout(TIMEOUT_SECONDS * 1000)
            context.new_page().goto(Path(__file__).parent.as_uri())  # all local files share its localStorage
            yield context


@contextmanager
def isolate_test(context, allow_loopback=False):
    """Close the test's tabs and clear localStorage afterwards. A script error or a network request fails the test."""
    errors = []

    def record_error(error):
        errors.append(error.error)

    def check_request(request):
        is_allowed = allow_loopback and urlsplit(request.url).hostname == _LOOPBACK
        if request.url.startswith(("http", "ws")) and not is_allowed:
            errors.append(request.url)

    context.on("weberror", record_error)
    context.on("request", check_request)
    yield
    home_page, *test_pages = context.pages
    for page in test_pages:
        page.close()
    home_page.evaluate("localStorage.clear()")
    context.remove_listener("weberror", record_error)
    context.remove_listener("request", check_request)
    assert errors == []


def wait_until(condition):
    """Return the first truthy result of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after {TIMEOUT_SECONDS} s"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


class ReviewTab:
    """The review page at `address`, a path or a URL, in a new tab of `context`."""

    def __init__(self, context, address):
        self.page = context.new_page()
        self.page.goto(address.as_uri() if isinstance(address, Path) else address)
        self._wait_until_started()

    def _wait_until_started(self):
        wait_until(lambda: self.get_text("#progress"))

    def reload(self):
        self.page.reload()
        self._wait_until_started()

    def close(self):
        self.page.close()

    def evaluate(self, expression, argument=None):
        return self.page.evaluate(expression, argument)

    def click(self, selector):
        self.page.locator(selector).first.click()

    def double_click(self, selector):
        self.page.locator(selector).first.dblclick()

    def get_texts(self, selector):
        return self.page.locator(selector).all_inner_texts()

    def get_text(self, selector):
        """Return the text of the first match, or "" if it is absent or hidden."""
        script = "(s) => { const e = document.querySelector(s); return e?.checkVisibility() ? e.innerText : ''; }"
        return self.evaluate(script, selector)

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.get_text(selector))

    def press(self, *keys):
        """Each argument is a key name in capitals, such as END, or characters to type."""
        for key in keys:
            if len(key) > 1 and key.isalpha() and key.isupper():
                self.page.keyboard.press(key.capitalize())
            else:
                self.page.keyboard.type(key)

    def select_filter(self, name, caption):
        """Select an option, and return the focus to the list."""
        self.page.select_option(f"#{name}", label=caption)
        self.page.focus("main")

    def get_ids(self):
        return self.evaluate("[...document.querySelectorAll('article')].map((row) => row.dataset.id)")

    def get_current_id(self):
        return self.evaluate("document.querySelector('article.current').dataset.id")

    def save_corrections(self, path=None):
        """Click Save and return the downloaded rows. With `path`, keep the file there."""
        with self.page.expect_download() as download:
            self.click("#save")
        if path:
            download.value.save_as(path)
        return [json.loads(line) for line in download.value.path().read_bytes().splitlines()]

    def load_corrections(self, path):
        """Load the file at `path` and return the resulting notice."""
        self.evaluate("document.querySelector('#notice').replaceChildren()")
        self.page.set_input_files("#file", path)
        return wait_until(lambda: self.get_text("#notice"))
