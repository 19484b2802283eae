import json

import polars as pl
import pytest
import xlsxwriter

from controlarm.errors import UserError
from controlarm.tables import header, read
from controlarm.tables.read import read_table

LONG = "1234567890123456789"
ROWS = [("00123", 'A "dog", asleep;\n\nit snores.'), (LONG, None), ("NULL", "café")]
CLEAN = f'item_id,text\n00123,"A ""dog"", asleep;\n\nit snores."\n{LONG},\nNULL,café\n'


def rows_of(path, content=None, required=("item_id", "text"), optional=()):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(path, required, optional).rows()


def write_xlsx(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def separated_by(separator):
    return CLEAN.replace(",", separator).replace(f'"{separator} asleep', '", asleep')


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("item_id,text", " Item ID ,TEXT"),
        CLEAN.replace("NULL", "\n,\n  \nNULL") + "\n\n",
        CLEAN.replace(f"{LONG},", LONG).replace("café", "café,,"),
        '"My" table, 2026\n\n' + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,\n",
        "sep=;\n" + separated_by(";"),
        *map(separated_by, ["\t", "|", ", "]),
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    assert rows_of(tmp_path / "t.CSV", content) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("t.csv", 'item_id,text\n1,a 5" nail\n2,a 6" nail\n', ['a 5" nail', 'a 6" nail']),
        ("t.tsv", 'item_id\ttext\n1\t"Stop", he said\n2\tgo\n', ['"Stop", he said', "go"]),
    ],
)
def test_quotation_marks_in_cells_that_are_not_quoted(tmp_path, name, content, texts):
    assert [text for _, text in rows_of(tmp_path / name, content)] == texts


def test_a_folder_of_shards_must_be_one_whole_series(tmp_path):
    for name in ("train-1-of-2", "train-0-of-2", "test-0-of-2"):
        pl.DataFrame({"id": [name]}).write_parquet(tmp_path / f"{name}.parquet")
    assert rows_of(tmp_path / "train-*", None, ["id"]) == [("train-0-of-2",), ("train-1-of-2",)]
    for path, message in (tmp_path, "holds both"), (tmp_path / "test-*", "has 1 of its 2 shards"):
        with pytest.raises(UserError, match=message):
            rows_of(path, None, ["id"])


def test_every_format_gives_the_same(tmp_path):
    frame = pl.DataFrame(ROWS, ["Item ID", "text"], orient="row").with_columns(other=1)
    frame.write_parquet(tmp_path / "t[1].parquet")
    frame.write_ndjson(tmp_path / "t.jsonl")
    (tmp_path / "t.json").write_text(json.dumps(frame.to_dicts(), indent=1))
    write_xlsx(tmp_path / "t.xlsx", notes=[["hello"]], empty=[], data=[[], ["Title"], frame.columns, [], *frame.rows()])
    assert [rows_of(path) for path in tmp_path.iterdir()] == [ROWS] * 4


def test_only_optional_columns_that_exist_come_back(tmp_path):
    (tmp_path / "t.csv").write_text("c;id;b\n;;kept\n")
    assert read_table(tmp_path / "t.csv", ["id"], ["a", "c"]).to_dicts() == [{"id": None, "c": None}]


def test_numbers_keep_their_digits(tmp_path):
    lines = f'{{"id": {LONG}}}\n\n{{"ID": 99999999999999999999999}}\n{{"id": NaN}}\n{{"id": true}}'
    assert rows_of(tmp_path / "t.jsonl", lines, ["id"]) == [(LONG,), ("9" * 23,), (None,), ("true",)]
    pl.DataFrame({"id": [int(LONG), 1, 2], "x": [2.0**53 - 1, float("nan"), 0.5]}).write_parquet(tmp_path / "t.parquet")
    assert rows_of(tmp_path / "t.parquet", None, ["id", "x"]) == [(LONG, str(2**53 - 1)), ("1", None), ("2", "0.5")]
    sheet = write_xlsx(tmp_path / "t.xlsx", data=[["id"], [123456789012345], [7.0], [LONG], [2.5]])
    assert rows_of(sheet, None, ["id"]) == [("123456789012345",), ("7",), (LONG,), ("2.5",)]


def test_rounded_numbers_are_refused(tmp_path):
    pl.DataFrame({"id": [1.0, float(LONG)]}).write_parquet(tmp_path / "64.parquet")
    pl.DataFrame({"id": [16777217]}).cast(pl.Float32).write_parquet(tmp_path / "32.parquet")
    write_xlsx(tmp_path / "t.xlsx", data=[["id"], ["a"], [float(LONG)]])
    (tmp_path / "excel.csv").write_text("id\n1.23457E+18\n")
    (tmp_path / "date.csv").write_text("id\n4-Mar\n")
    (tmp_path / "german.tsv").write_text("id\n1,23457E+18\n")
    (tmp_path / "pandas.csv").write_text("id\n1234567890123456768.0\n")
    (tmp_path / "cut.csv").write_text("id\n" + "".join(f"12345678901234{digit}0000\n" for digit in range(5)))
    (tmp_path / "t.jsonl").write_text(json.dumps({"id": float(LONG)}))
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="from the original data"):
            rows_of(path, None, ["id"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no column named item_id and text"),
        ("t.csv", "title\nitem_id;txt\n", r"no column named text \(it has 'item_id', 'txt'\)"),
        ("t.csv", "item_id,text,Text\n", "more than one column named text"),
        ("t.csv", "item_id,text\n1,a\n2,b,c\n", "line 3: it has 3 cells"),
        ("t.csv", 'item_id,text\n1,a\n2,"open\n3,c\n', "line 3: unexpected end"),
        ("t.csv", CLEAN.encode("latin-1"), "not UTF-8"),
        ("t.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("t.jsonl", '{"item_id": 1, "text": "a"}\n{"item_id"', "line 2: not valid JSON"),
        ("t.jsonl", '{"item_id": 1, "text": ["a"]}', "text has more than one value"),
        ("t.jsonl", '{"item_id": 1, "text": "\\ud800"}', "not UTF-8"),
        ("t.jsonl", "3", "no object"),
        ("t.parquet", CLEAN, "cannot be read as Parquet"),
        ("t.parquet", "", "cannot be read as Parquet"),
        ("t.xlsx", CLEAN, "cannot be read as xlsx"),
        ("t.xls", CLEAN, "save it as one of"),
        ("t.csv", None, "there is no file"),
    ],
)
def test_refusals_name_the_cause_in_one_line(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message) as refusal:
        rows_of(tmp_path / name, content)
    assert "\n" not in str(refusal.value)


def test_two_sheets_that_fit_are_ambiguous(tmp_path):
    with pytest.raises(UserError, match="'old', 'new'"):
        rows_of(write_xlsx(tmp_path / "t.xlsx", old=[["id"], [1]], new=[["id"], [2]]), None, ["id"])


def test_limits(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", "x")
    with pytest.raises(UserError, match="reaches to XFD1048576"):
        rows_of(tmp_path / "stray.xlsx")
    monkeypatch.setattr(header, "MOST_ROWS", 2)
    frame = pl.DataFrame({"id": range(3)})
    for suffix in ("csv", "ndjson", "parquet"):
        getattr(frame, f"write_{suffix}")(tmp_path / f"t.{suffix}")
        with pytest.raises(UserError, match="more than 2 rows"):
            rows_of(tmp_path / f"t.{suffix}", None, ["id"])
    monkeypatch.setattr(read, "MOST_BYTES", 3)
    with pytest.raises(UserError, match="larger than the limit"):
        rows_of(tmp_path / "t.csv")
