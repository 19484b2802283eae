import csv

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from controlarm.tables.read import read_table
from controlarm.tables.write import latex_bytes, write_csv

CELLS = st.text("'=+-@0129.e/,;|\t\"\n aé", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, st.none() | CELLS), max_size=20))
def test_what_is_written_reads_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    write_csv(pl.DataFrame(rows, {"a": pl.String, "b": pl.String}, orient="row"), path)
    assert read_table(path, ["a", "b"]).rows() == rows


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+a", "-a", "@a", "\t=a", "007", "1234567890123456789", "1e5", "3-4", "1.10", "'=a"]
    names = pl.Series("=name", [*risky, "12", "'tis", "é"], pl.Categorical)
    write_csv(names.to_frame().with_columns(effect=-0.5), tmp_path / "t.csv")
    content = (tmp_path / "t.csv").read_text(encoding="utf-8")
    header, *rows = csv.reader(content.removeprefix("\ufeff").splitlines())
    assert content.startswith("\ufeff")
    assert header == ["'=name", "effect"]
    assert rows == [[name, "-0.5"] for name in [*(f"'{cell}" for cell in risky), "12", "'tis", "é"]]


def test_latex():
    names = ["[a]\n\n\\input{x} 5% & $^~", "a--b", None]
    table = latex_bytes(pl.DataFrame({"arm_1": names, "p": [-0.123456, 2e-7, 12345.6], "n": [1, -2, None]}))
    assert table.decode().splitlines() == [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"arm\_1 & p & n \\",
        r"\midrule",
        r"{[}a{]} \textbackslash{}input\{x\} 5\% \& \$\textasciicircum{}\textasciitilde{} & $-0.1235$ & $1$ \\",
        r"a-{}-b & $2 \times 10^{-7}$ & $-2$ \\",
        r"-- & $12346$ & -- \\",
        r"\bottomrule",
        r"\end{tabular}%",
        "}",
    ]


def test_a_caption_is_text_too():
    lines = latex_bytes(pl.DataFrame({"a": [1]}), "95% of a_b").decode().splitlines()
    assert [*lines[:3], lines[-1]] == [r"\begin{table}", r"\centering", r"\caption{95\% of a\_b}", r"\end{table}"]
