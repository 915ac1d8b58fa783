"""Opening pages in a real browser."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
NAME = "<img src=x onerror=alert(1)>'\"&amp;{{7}}"
"""It is legal as a folder's name."""
PHONE, PAPER = {"width": 360, "height": 740}, {"width": 680, "height": 1000}


@contextmanager
def chromium():
    if (program := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def opened(browser, path, motion="reduce"):
    """The page. While it is open it must say nothing in the console, and fetch nothing but itself."""
    address, noise, fetched = Path(path).resolve().as_uri(), [], []
    with browser.new_context(reduced_motion=motion, offline=True) as context:
        page = context.new_page()
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(address)
        yield page
    assert (noise, [url for url in fetched if not url.startswith("data:")]) == ([], [address])


def check_page(browser, path, text):
    """It shows the user's `text` as it is, and is no wider than a phone or a sheet of A4."""
    with opened(browser, path) as page:
        assert text in page.inner_text("body")
        assert page.title().startswith("Turncoat: ")
        assert page.locator("[onerror]").count() == 0
        for media, size in (("screen", PHONE), ("print", PAPER)):
            page.emulate_media(media=media)
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"], media
