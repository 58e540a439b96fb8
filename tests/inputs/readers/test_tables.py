import gzip
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from kensan.inputs import examples
from kensan.inputs.errors import InputError
from kensan.inputs.readers.formats import Source
from kensan.inputs.readers.tables import read_inputs, read_table

CLEAN = "a,b,y\n1.5,1013.25,10\n-2,998.5,2000.5\n"
X, Y = [[1.5, 1013.25], [-2, 998.5]], [10, 2000.5]


def new_rows(layout, path, **options):
    return read_inputs(Source(path), layout, **options)[0]


def seconds(*when):
    return (datetime(*when) - datetime(1970, 1, 1)).total_seconds()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1).rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n") + ",,,\n\n",
        CLEAN.replace("10\n", "10\n\n  \n,,\n"),
        CLEAN.upper(),
        "Y,,\n,,\n" + CLEAN,
        "# Exported: today; by: me\nsep=,\n" + CLEAN,
        "Inputs,,Output\n" + CLEAN,
        "a,b,y\n1.5,1013.25,10,\n-2,998.5,2000.5,\n",
        "a;b;y\n1,5;1013,25;10\n-2;998,5;2000,5\n",
        "a;b;y\n1,5;1.013,25;10\n-2;998,5;2\xa0000,5\n",
        'a,b,y\n"1.5","1,013.25","10"\n"-2","998.5","2,000.5"\n',
        "a,b,y\n１．５,1.01325E+03,+10\n−2,998.5,2'000.5\n",
        ",id,a,site,b,empty,y\n0,7,1.5,Oslo,1013.25,,10\n1,8,-2,Bern,998.5,,2000.5\n",
    ],
)
def test_spellings_of_one_table_read_alike(write, text):
    table = read_table(write(text), "y")
    assert (table.x.tolist(), table.y.tolist()) == (X, Y)
    assert [name.lower() for name in table.columns] == ["a", "b"]


def test_every_format_reads_alike(write, tmp_path):
    lines = '{"a": 1.5, "b": "1013.25", "y": 10}\n\n{"Y": 2000.5, "b": 998.5, "a": -2}\n'
    pd.DataFrame({"a": [Decimal("1.5"), Decimal(-2)], "b": [1013.25, 998.5], "y": Y}).set_index(
        "a"
    ).to_parquet(tmp_path / "t.parquet")
    for path in (
        write(gzip.compress(CLEAN.encode()), "t.CSV.GZ"),
        write(lines, "t.jsonl"),
        write(gzip.compress(lines.encode()), "t.jsonl.gz"),
        write("[" + lines.replace("\n\n", ",\n") + "]", "t.json"),
        tmp_path / "t.parquet",
    ):
        table = read_table(path, "y")
        assert (table.x.tolist(), table.y.tolist()) == (X, Y), path


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,4,5\n6,7,8\n9,1,2\n", r"line 3: '3,4,5' has 3 cell"),
        ("x,y\n1,5,2\n3,4\n", r"line 2: '1,5,2' has 3 cell"),
        ("x,y\n1,2\n3\n", r"line 3: '3' has 1 cell"),
        ("x,y\n1,2\n#3,4\n5,6\n", r"line 3, column 'x': '#3' is not a number"),
        ('x,y\n1,"2\n3,4\n', r"line 2: .*quotation mark"),
        ("x,y\nkg,m\n1,2\n3,4\n", r"line 2, column 'x': 'kg' is not a number"),
        ("x,z,y\n$1,1,2\n$3,2,4\n", r"line 2, column 'x': '\$1' is not a number"),
        ("x,y\n1,2\n10²,4\n", r"line 3, column 'x'.* is not a number"),
        ("x,y\n1,2\n(3),4\n", r"line 3, column 'x': '\(3\)' is not a number"),
        ("x,y\n1,2\n3,1e999\n", r"line 3, column 'y': '1e999' is not a finite number"),
        ("x,y\n1,2\n3,n/a\n", r"line 3, column 'y'.*--drop-missing"),
        ("site,x,y\na,1,2\nb,3,4\nTotal,4,6\n", r"line 4, column 'site': 'Total' marks a row of totals"),
        ("x;y\n1.234;2\n5;6\n", r"line 2, column 'x': '1.234'.*--decimal"),
        ('x,y\n"1,234",2\n5,6\n', r"line 2, column 'x': '1,234'.*--decimal"),
        ("x;y\n1,5;2\n2,5;2\n5.5;6\n", r"line 4, column 'x': '5.5' is not a number with a decimal comma"),
        ("x,y\n01/01/2024,1\n01/02/2024,2\n", r"line 3, column 'x': '01/02/2024'.*--date-order dmy or mdy"),
        (
            "x,y\n13/01/2024,1\n14/01/2024,1\n01/15/2024,2\n",
            r"line 4, column 'x': '01/15/2024' is not a date",
        ),
        ("x,y\n2024-01-31 10:00 GMT+0900,1\n", r"line 2.*not a date"),
        ("x,z,y\n2 marraskuuta 2024,1,2\n", r"line 2, column 'x'"),  # November, not March
        ("x,z,y\n2 марта 2024,1,2\n", r"line 2, column 'x'"),
        ("x,y\n1/31/58,1\n", r"line 2.*four digits"),
        ("x,y\n2024-01-01,1\n2024-01-02,1\nnow,2\n", r"line 4, column 'x': 'now' is not a date"),
        ("x,x,y\n1,2,3\n", r"2 columns named 'x'"),
        ("1,2\n3,4\n", r"no column 'y'. It has: '1', '2'"),
        ("name,y\nann,2\n", r"no column of numbers or dates"),
        ("x,y\n", r"no rows"),
        ("", r"no rows"),
        ("x,y\nZürich,1\n".encode("latin-1"), r"not UTF-8"),
    ],
)
def test_doubtful_files_get_a_message_that_names_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(text), "y")


def test_a_path_is_neither_a_pattern_nor_an_address(write):
    write("x,y\n7,8\n", "t1.csv")
    assert read_table(write("x,y\n1,2\n", "t[1].csv"), "y").y.tolist() == [2]
    for name in "t*.csv", "t*.parquet":
        with pytest.raises(InputError, match="No such file"):
            read_table(write("", "other").with_name(name), "y")
    with pytest.raises(InputError, match="No such file"):
        read_table(write(CLEAN).as_uri(), "y")


def test_more_content_than_memory_is_refused(write, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=100_000))
    text = "x,y\n" + "1,2\n" * 10_000
    parquet = pd.read_csv(write(text)).to_parquet()
    for path in write(text), write(gzip.compress(text.encode()), "t.csv.gz"), write(parquet, "t.parquet"):
        with pytest.raises(InputError, match="not free"):
            read_table(path, "y")
    assert len(read_table(write(CLEAN), "y").y) == 2


def test_other_columns_and_options_settle_the_decimal_mark(write):
    assert read_table(write("x;y\n1.234;2,5\n"), "y").x[0, 0] == 1234
    assert read_table(write("x;y\n1.234;2.5\n"), "y").x[0, 0] == 1.234
    assert read_table(write("x,y\n1.234,2\n"), "y").x[0, 0] == 1.234
    assert read_table(write("x;y\n1,234;2\n"), "y", decimal="point").x[0, 0] == 1234
    assert read_table(write("x;y\n1,234;2\n"), "y", decimal="comma").x[0, 0] == 1.234


@pytest.mark.parametrize(
    ("spelling", "hour"),
    [
        *[(s, 0) for s in ("2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/2024", "1/31/24")],
        *[(s, 0) for s in ("31.01.2024", "31 Jan 2024", "31-Jan-24", "January 31st, 2024", "2024年1月31日")],
        *[(s, 0) for s in ("31JAN2024", "Wednesday, January 31, 2024", "2024년 1월 31일")],
        *[(s, 18) for s in ("Wed, 31 Jan 2024 18:00:00 GMT", "Wed Jan 31 18:00:00 2024", "20240131T180000")],
        *[(s, 18) for s in ("2024-01-31T18:00:00Z", "2024-02-01T03:00+09:00", "1/31/2024 6:00 PM")],
    ],
)
def test_dates_become_seconds_since_1970(write, spelling, hour):
    table = read_table(write(f'when,y\n"{spelling}",1\n'), "y")
    assert table.x[0, 0] == seconds(2024, 1, 31, hour)


@pytest.mark.parametrize("form", ["%d %B %Y", "%b %d %Y"])
def test_every_month_is_known_by_name(write, form):
    rows = "".join(f"{date(2024, month, 1):{form}},1\n" for month in range(1, 13))
    assert read_table(write("x,y\n" + rows), "y").x[:, 0].tolist() == [
        seconds(2024, m, 1) for m in range(1, 13)
    ]


def test_dates_as_pandas_writes_them_in_json(write):
    path = write('{"day": {"0": 1706659200000}, "bytes": {"0": 1706659200000}, "y": {"0": 1}}', "t.json")
    assert read_table(path, "y").x.tolist() == [[seconds(2024, 1, 31), 1706659200000]]


def test_parquet_dates_and_booleans(tmp_path):
    stamps = pd.to_datetime(["2024-01-31 06:00", "1650-02-01 00:00"]).tz_localize("Etc/GMT-3")
    frame = pd.DataFrame(
        {"d": [date(2024, 1, 31), date(1, 2, 1)], "t": stamps, "b": [True, False], "y": [1, 2]}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", "y").x.tolist() == [
        [seconds(2024, 1, 31), seconds(2024, 1, 31, 3), 1],
        [seconds(1, 2, 1), seconds(1650, 1, 31, 21), 0],
    ]


def test_new_rows_are_read_as_the_fit_read_its_own(write):
    layout = read_table(write("When,a,y\n31/01/2024,1,2\n"), "y").layout
    x = new_rows(layout, write("A,note,when\n5,hello,01/02/2024\n,,\n6,,\n7,,2024-03-04\n"))
    assert x["When"].tolist() == [datetime(2024, 2, 1), pd.NaT, pd.NaT, datetime(2024, 3, 4)]
    np.testing.assert_array_equal(x["a"], [5, np.nan, 6, 7])
    with pytest.raises(InputError, match="'45000' is not a date"):
        new_rows(layout, write("when,a\n45000,1\n"))


def test_an_order_that_the_fit_never_needed_is_not_assumed(write):
    layout = read_table(write("when,y\n2024-01-31,2\n"), "y").layout
    with pytest.raises(InputError, match="--date-order"):
        new_rows(layout, write("when\n01/02/2024\n"))
    assert new_rows(layout, write("when\n01/02/2024\n"), date_order="mdy")["when"][0] == datetime(2024, 1, 2)


def test_a_single_column_keeps_its_gaps_and_its_decimal_commas(write):
    layout = read_table(write("x,y\n1,2\n"), "y").layout
    np.testing.assert_array_equal(new_rows(layout, write("x\n1,5\n\n3\n\n"))["x"], [1.5, np.nan, 3])


def test_what_is_left_out_is_reported(write, caplog):
    table = read_table(write("Report\nx,site,y\n1,a,2\n,b,4\n5,c,6\n"), "y", drop_missing=True)
    assert table.y.tolist() == [2, 6]
    for report in (
        "1 line(s) above the header",
        "['site']",
        "1 row(s) with a missing value, the first at line 4",
    ):
        assert report in caplog.text


def test_the_shipped_example():
    table = read_table(examples.CO2, "co2_ppm")
    assert table.x.shape == (521, 2)
    np.testing.assert_allclose(1970 + table.x[:, 0] / (365.25 * 86400), table.x[:, 1], atol=0.01)
