import base64
import html
import math
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader

from controlarm.report import numbers
from controlarm.report.figures import new_figure, plain_log_ticks, png_bytes, styled, svg_uri
from controlarm.report.page import render_page

AWKWARD = '<b>$5 & $\\frac</b> "猫" {{ 1 }}'


@styled()
def drawing(label):
    figure = new_figure(2)
    axes = figure.subplots()
    axes.barh([label], [2000], log=True)
    axes.set_xlim(1, 5000)
    plain_log_ticks(axes.xaxis)
    return figure


def texts_of(figure):
    svg = ElementTree.fromstring(base64.b64decode(svg_uri(figure).partition(",")[2]))
    return [element.text for element in svg.iterfind(".//{*}text")]


def test_a_label_in_a_figure_stays_text():
    assert texts_of(drawing(AWKWARD + "\x07")) == ["1", "10", "100", "1,000", AWKWARD + " "]


def test_figures_are_the_same_bytes_whatever_the_users_own_style():
    first = svg_uri(drawing("a")), png_bytes(drawing("a"))
    with matplotlib.rc_context({"font.size": 20, "axes.facecolor": "black", "savefig.transparent": True}):
        assert (svg_uri(drawing("a")), png_bytes(drawing("a"))) == first


def test_every_macro_escapes_and_the_contents_list_the_sections(monkeypatch):
    source = """{% extends "page.html" %}{% import "page_macros.html" as ui %}
        {% block title %}{{ text }}{% endblock %}
        {% block content %}{% call ui.section("Rows & audits") %}
        {{ ui.table([text, "n"], [[text, 1200], [text, none]], text) }} {{ ui.tiles([(text, text)]) }}
        {{ ui.evidence(text) }} {{ ui.figure(drawing, text) }} {{ ui.digest(text) }}
        {% endcall %}{% endblock %}"""
    monkeypatch.setattr(
        "controlarm.report.page.FileSystemLoader",
        lambda folder: ChoiceLoader([DictLoader({"trial.html": source}), FileSystemLoader(folder)]),
    )
    page = render_page("trial.html", text=AWKWARD, drawing=drawing("a"))
    assert page.startswith("<!doctype html>")
    assert "<b>" not in page
    assert AWKWARD in html.unescape(page)
    assert '<a href="#rows-&amp;-audits">Rows &amp; audits</a>' in page
    assert '<th scope="col" class="number">n</th>' in page
    assert '<td class="number">1,200</td>' in page


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (numbers.cell(np.int64(40504)), "40,504"),
        (numbers.cell(math.nan), "\N{EN DASH}"),
        (numbers.cell(True), "yes"),
        (numbers.signed(-1e-9), "+0.0000"),
        (numbers.interval((-math.inf, 0.02)), "\N{MINUS SIGN}\N{INFINITY} to +0.0200"),
        (numbers.signed(3.2e-5), "+0.000032"),
        (numbers.percent(1e-5), "< 0.1%"),
        (numbers.p_value(1e-6), "< 0.0001"),
        (numbers.percent(0.5093), "50.9%"),
    ],
)
def test_numbers(shown, expected):
    assert shown == expected
