"""The review page in a browser, on pairs of plain colours."""

import json

import pytest
from PIL import Image

from controlarm.embeddings.image_files import list_images
from controlarm.leaks.decisions import read_decisions
from controlarm.leaks.review import Sampled
from controlarm.leaks.review_page import review_page
from tests.report.browser import chromium

pytestmark = pytest.mark.slow

SOURCE, PAIRS = "mine", 5


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    for number in range(2 * PAIRS):
        Image.new("RGB", (60, 40), (25 * number, 90, 200)).save(folder / f"{number}.png")
    files = list_images(folder)
    sample = [Sampled("phash", 0, f"p{pair}", tuple(files[2 * pair : 2 * pair + 2])) for pair in range(PAIRS)]
    (folder / "pairs.html").write_text(review_page(SOURCE, sample), "utf-8")
    return (folder / "pairs.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, address):
    page, errors = browser.new_page(offline=True, viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", errors.append)
    page.goto(address)
    yield page
    page.close()
    assert not errors


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def shown(page):
    return page.locator(".pair:visible").evaluate_all("pairs => pairs.map(pair => pair.id)")


def saved(page):
    with page.expect_download() as download:
        page.locator("#save").click()
    return download.value


def decisions(page):
    return read_decisions(saved(page).path()).decisions


def test_a_key_decides_the_one_pair_on_the_screen_and_no_other_key_decides(page):
    page.set_viewport_size({"width": 800, "height": 300})
    page.get_by_role("button", name="Same").click()
    page.mouse.wheel(0, 5000)
    press(page, "ArrowDown ArrowUp Space Enter PageDown End Control+3")
    assert shown(page) == ["p1"]
    press(page, "2 ArrowLeft ArrowDown ArrowDown ArrowRight ArrowRight")
    assert shown(page) == ["p3"]
    page.keyboard.down("3")
    page.keyboard.down("3")  # held
    assert decisions(page) == {"p0": "same", "p1": "different", "p3": "unsure"}


def test_a_double_click_decides_one_pair(page):
    page.get_by_role("button", name="Different").dblclick()
    assert decisions(page) == {"p0": "different"}


def test_undo_clear_and_the_ways_to_what_is_left(page):
    press(page, "1 3 ArrowRight 2 1 s")
    assert shown(page) == ["p1"]
    assert page.locator("[aria-pressed=true]").get_attribute("id") == "unsure"
    press(page, "1 u")
    assert (shown(page), decisions(page)["p1"]) == (["p1"], "unsure")
    press(page, "0 n")
    assert shown(page) == ["p2"]
    press(page, "n")
    assert shown(page) == ["p1"]
    before = decisions(page)
    assert before == {"p0": "same", "p3": "different", "p4": "same"}

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Clear all").click()
    assert decisions(page) == before
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Clear all").click()
    assert page.locator("#save").is_disabled()
    press(page, "u")
    page.reload()
    assert (shown(page), decisions(page)) == (["p1"], before)


def test_a_partial_review_says_so_and_a_whole_one_ends(page):
    press(page, "1 ArrowRight 2 2 3 1")
    assert "1 of 5 still undecided" in page.locator("#end").inner_text()
    assert saved(page).suggested_filename == "decisions-mine-partial.json"
    assert "partial review" in page.locator("#message").inner_text()
    press(page, "n 1 ArrowRight ArrowRight ArrowRight")
    assert page.locator("#end").inner_text().split("\n")[:3] == [
        "Every pair is decided",
        "",
        "2 same, 2 different, 1 unsure",
    ]
    file = saved(page)
    assert file.suggested_filename == "decisions-mine.json"
    verdicts = dict(p0="same", p1="same", p2="different", p3="different", p4="unsure")  # noqa: C408
    assert json.loads(file.path().read_text()) == {"format_version": 1, "source": SOURCE, "decisions": verdicts}


def test_answers_that_the_released_page_remembered_are_kept(page):
    page.evaluate("localStorage.setItem('controlarm mine p0', 'different')")
    page.reload()
    assert (shown(page), decisions(page)) == (["p1"], {"p0": "different"})


def test_a_browser_without_storage_still_decides_and_says_so(page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('denied') } })")
    page.reload()
    press(page, "1")
    assert page.get_by_text("does not keep your answers").is_visible()
    assert decisions(page) == {"p0": "same"}


def test_flip_shows_each_image_in_one_place_and_zoom_enlarges(page):
    def boxes():
        return {image.get_attribute("alt"): image.bounding_box() for image in page.locator("img:visible").all()}

    both = boxes()
    press(page, "f")
    first = boxes()
    press(page, "f")
    assert boxes() == {"Second image": first["First image"]}
    press(page, "f z")
    assert [box["width"] for box in boxes().values()] == [3 * box["width"] for box in both.values()]


@pytest.mark.parametrize("size", [(360, 740), (768, 1024), (1280, 620)])
def test_the_pair_and_its_buttons_fit_the_window(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == list(size)
