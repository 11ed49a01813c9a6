"""A real Chromium for the pages' tests, which are skipped where there is none."""

import shutil

import pytest

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A new tab. An error in a script, or a breach of the page's own policy, fails the test."""
    permissions = ["clipboard-read", "clipboard-write"]
    context = browser.new_context(viewport={"width": 1300, "height": 900}, permissions=permissions)
    tab, errors = context.new_page(), []
    tab.on("pageerror", errors.append)
    tab.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    yield tab
    context.close()
    assert not errors, [getattr(error, "stack", error) for error in errors]


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")
