import base64
import csv
import html
import io
import math
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader

from controlarm.report import numbers
from controlarm.report.figures import new_figure, pdf_bytes, plain_log_ticks, png_bytes, styled, svg_bytes
from controlarm.report.forest import ForestRow, draw_forest
from controlarm.report.page import render_page
from tests.report.browser import assert_fits_screens_and_paper, chromium

AWKWARD = '<b id="a_1" 0.12345>$5 & $\\frac</b> "猫" {{ 1 }}'
WIDE = """{% block lead %}{% call ui.answer() %}It held.{% endcall %}
    {{ ui.figure(wide, "A caption.", "The effect", narrow) }}{% endblock %}
    {% block content %}{% call ui.details("Folded") %}
    {{ ui.table(["A heading of some length"] * 9, [["random_drop_validation_size_matched-1000"] + [0.123456] * 6
      + [(-0.1, 0.2) | interval, ui.badge("no known overlap")]], title="Audit") }}
    {% endcall %}{% endblock %}"""


@styled()
def drawing(label):
    figure = new_figure(2)
    axes = figure.subplots()
    axes.barh([label], [2000], log=True)
    axes.set_xlim(1, 5000)
    plain_log_ticks(axes.xaxis)
    return figure


def texts_of(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def files_of(page):
    links = re.findall(r'<a download="([^"]*)" href="data:[^,]*,([^"]*)"', page)
    return {name: base64.b64decode(content) for name, content in links}


@pytest.fixture
def render(monkeypatch):
    def render(blocks, **context):
        source = '{% extends "page.html" %}{% import "page_macros.html" as ui %}' + blocks
        monkeypatch.setattr(
            "controlarm.report.page.FileSystemLoader",
            lambda folder: ChoiceLoader([DictLoader({"trial.html": source}), FileSystemLoader(folder)]),
        )
        return render_page("trial.html", "synthetic, pilot", **context)

    return render


@pytest.fixture
def wide_page(render):
    rows = {"": [ForestRow("A row", (0.1, 0.05, 0.2), verdict="a loss")]}
    return render(WIDE, wide=draw_forest(rows, "Loss"), narrow=draw_forest(rows, "Loss", narrow=True))


def test_a_label_in_a_figure_stays_text_and_gets_no_pdf_of_empty_boxes():
    svg = svg_bytes(drawing(AWKWARD + "\x07"), "$a$", "pilot")
    assert texts_of(svg) == ["1", "10", "100", "1,000", AWKWARD + " ", "Evidence: pilot", "$a$"]
    assert pdf_bytes(drawing(AWKWARD)) is None


def test_figures_are_the_same_bytes_whatever_the_users_own_style_or_the_date(monkeypatch):
    first = [save(drawing("é"), "Title", "pilot") for save in (svg_bytes, png_bytes, pdf_bytes)]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 20, "axes.facecolor": "black", "savefig.transparent": True}):
        assert [save(drawing("é"), "Title", "pilot") for save in (svg_bytes, png_bytes, pdf_bytes)] == first
    assert first[2].startswith(b"%PDF")


def test_every_macro_escapes_and_the_contents_list_the_sections(render):
    blocks = """{% block title %}{{ text }}{% endblock %}
        {% block content %}{% call ui.section("Rows & audits") %}
        {{ ui.table([text, "n"], [[text, 1200], [text, none]], text, title=text) }} {{ ui.tiles([(text, text)]) }}
        {{ ui.evidence(text) }} {{ ui.figure(drawing, text, text) }} {{ ui.digest(text) }}
        {% call ui.answer() %}{{ text }}{% endcall %} {{ ui.terms([(text, text)]) }}
        {% endcall %}{% endblock %}"""
    page = render(blocks, text=AWKWARD, drawing=drawing("a"))
    assert page.startswith("<!doctype html>")
    assert "<b " not in page
    assert AWKWARD in html.unescape(page)
    assert '<a href="#rows-&amp;-audits">Rows &amp; audits</a>' in page
    assert '<th scope="col" class="number">n</th>' in page
    assert '<td class="number">1,200</td>' in page


def test_a_saved_table_has_real_numbers_text_that_stays_text_and_the_label(render):
    blocks = """{% block content %}{% for _ in range(2) %}
        {{ ui.table(["Name", "Rows", "Share", "95% interval", "p", "p"],
          [["=1+1", 1200, 0.50931 | percent, (-0.123456, inf) | interval, 1e-6 | p_value, ui.badge("a & <b>")],
           ["<i>é</i>", none, none, none, 0.5, none]], "5% more.", title="My table") }}
        {% endfor %}{% endblock %}"""
    files = files_of(render(blocks, inf=math.inf))
    assert list(files) == ["my-table.csv", "my-table.tex", "my-table-2.csv", "my-table-2.tex"]
    assert list(csv.reader(io.StringIO(files["my-table.csv"].decode("utf-8-sig")))) == [
        ["Name", "Rows", "Share", "95% interval, from", "95% interval, to", "p", "p 2", "Evidence"],
        ["'=1+1", "1200", "0.50931", "-0.123456", "inf", "1e-6", "a & <b>", "synthetic, pilot"],
        ["<i>é</i>", "", "", "", "", "0.5", "", "synthetic, pilot"],
    ]
    latex = files["my-table.tex"].decode()
    assert r"\caption{My table. 5\% more. Evidence: synthetic, pilot.}" in latex
    assert r"\begin{tabular}{lrrrrl}" in latex
    assert r"=1+1 & 1,200 & 50.9\% & $-$0.1235 to +$\infty$ & \textless{} 0.0001 & a \& \textless{}b" in latex


@pytest.mark.slow
def test_a_wide_table_and_a_folded_one_fit_every_screen_and_paper(wide_page):
    assert_fits_screens_and_paper(wide_page)


@pytest.mark.slow
def test_in_a_browser_each_link_saves_its_file_a_phone_gets_the_narrow_figure_and_print_has_every_word(wide_page):
    with chromium() as browser:
        page, files = browser.new_page(offline=True), {}
        page.set_content(wide_page)
        printed = page.pdf(format="A4")
        assert not page.locator("table").is_visible()
        page.get_by_text("Folded").click()
        for link in page.locator(".save a").all():
            with page.expect_download() as download:
                link.click()
            files[download.value.suggested_filename] = download.value.path().read_bytes()
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_selector("img >> visible=true")
        page.locator("img").evaluate("image => image.decode().catch(() => image.decode())")
        assert page.locator("img").evaluate("image => image.width / image.naturalWidth") > 0.85
    assert list(files) == ["the-effect.svg", "the-effect.pdf", "audit.csv", "audit.tex"]
    assert {"The effect", "Evidence: synthetic, pilot", "a loss"} <= set(texts_of(files["the-effect.svg"]))
    if not shutil.which("pdftotext"):
        pytest.skip("reading the PDFs needs pdftotext")
    figure, paper = (
        subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
        for pdf in (files["the-effect.pdf"], printed)
    )
    assert "Evidence: synthetic, pilot" in figure
    assert paper.count("0.1235") == 6
    assert {"no", "known", "overlap"} <= set(paper.split())


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (numbers.cell(np.int64(40504)), "40,504"),
        (numbers.cell(math.nan), "\N{EN DASH}"),
        (numbers.cell(True), "yes"),
        (numbers.signed(-1e-9), "+0.0000"),
        (numbers.interval((-math.inf, 0.02)), "\N{MINUS SIGN}\N{INFINITY} to +0.0200"),
        (numbers.signed(3.2e-5), "+0.000032"),
        (numbers.interval((0.0, 8e-6)), "+0.000000 to +0.000008"),
        (numbers.percent(1e-5), "< 0.1%"),
        (numbers.p_value(1e-6), "< 0.0001"),
        (numbers.percent(0.5093), "50.9%"),
    ],
)
def test_numbers(shown, expected):
    assert shown == expected
