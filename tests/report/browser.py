"""The words of a page, Chromium, and what every report must pass in it."""

import html
import os
import re
import shutil
from contextlib import contextmanager

import pytest

SCREENS = 320, 390, 768, 1280
A4_INSIDE_MARGINS = 687  # in CSS pixels
# What sticks out of the page, other than inside a box that scrolls.
STICKING_OUT = """[...document.querySelectorAll('main *')]
    .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
    .filter(each => each.tagName == 'IMG' || getComputedStyle(each.closest('.scroll') ?? each).overflowX != 'auto')
    .map(each => each.outerHTML.slice(0, 80))"""


def words(page):
    return " ".join(html.unescape(re.sub(r"<style>.*</style>|<script>.*|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def answer_of(page):
    return words(re.search(r'<p class="answer.*?</p>', page, re.DOTALL)[0])


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def assert_fits_screens_and_paper(*reports):
    """Each page of HTML works offline, opens with its answer and a figure, and loses nothing at any width."""
    with chromium() as browser:
        for report in reports:
            page, errors = browser.new_page(offline=True), []
            page.on("pageerror", errors.append)
            page.on("console", errors.append)
            page.set_content(report)
            assert page.locator(".lead > :is(:first-child, .note:first-child + *).answer + figure img").count() == 1
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            targets = page.evaluate("[...document.links].map(link => link.getAttribute('href').slice(0, 80))")
            ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => '#' + each.id)")
            assert [target for target in targets if not target.startswith("data:") and target not in ids] == []

            page.emulate_media(media="print")
            page.set_viewport_size({"width": A4_INSIDE_MARGINS, "height": 1000})
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
            assert page.evaluate("[...document.querySelectorAll('td, img')].every(each => each.checkVisibility())")
            assert page.evaluate(STICKING_OUT) == []

            page.emulate_media(media="screen")
            for width in SCREENS:
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate(STICKING_OUT) == [], width
                assert page.evaluate("document.documentElement.scrollWidth") == width
            assert not errors
