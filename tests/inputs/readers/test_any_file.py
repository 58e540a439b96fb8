"""Whatever a file holds, reading it ends in the right result or in an InputError."""

import csv
import io
import json
from contextlib import suppress

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import read_corpus
from kensan.inputs.readers.tables import read_table

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
SCRAPS = st.sampled_from(
    [
        *',;\t|"\n\r\0 -.[]\\',
        "1",
        "1,5",
        "1.234",
        "1e400",
        "2024-01-31",
        "1/2/2024",
        "9:99",
        "word",
        "'a'",
        "NA",
    ]
)
CELLS = st.lists(SCRAPS | st.text(max_size=2), max_size=4).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | CELLS | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(CELLS, inner, max_size=2),
    max_leaves=3,
)


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def read_both_ways(path, n_rows=None):
    with suppress(InputError):
        table = read_table(path, "y")
        assert np.isfinite(table.x).all() and np.isfinite(table.y).all() and len(table.x) == len(table.y)
    with suppress(InputError):
        corpus = read_corpus(path)
        assert n_rows in (None, corpus.n_documents)


@given(st.lists(st.tuples(FLOATS, FLOATS), min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_numbers_come_back_exactly(write, rows, separator, commas):
    rows = [*rows, (0.5, 0.5)]
    spelled = [[repr(value).replace(".", "," if commas else ".") for value in row] for row in rows]
    table = read_table(write(as_csv([["x", "y"], *spelled], separator)), "y")
    assert list(zip(table.x[:, 0], table.y, strict=True)) == rows


@given(st.lists(CELLS, max_size=5))
def test_no_text_moves_a_row(write, texts):
    rows = [[number, f"{text} word", text] for number, text in enumerate([*texts, "last"])]
    corpus = read_corpus(write(as_csv([["id", "text", "note"], *rows])), tokenizer="spaces")
    assert corpus.ids == tuple(map(str, range(len(rows))))


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=3))
def test_any_cells(write, rows):
    read_both_ways(write(as_csv([["text", "tags", "y"], *rows])))


@given(st.lists(st.dictionaries(st.sampled_from(["text", "tags", "y", "Y", "id"]), VALUES), max_size=3))
def test_any_records(write, records):
    read_both_ways(write("\n".join(map(json.dumps, records)), "any.jsonl"), len(records))


@given(
    st.binary(max_size=20) | CELLS.map(str.encode), st.sampled_from(["csv", "json", "csv.gz"]), st.booleans()
)
def test_any_bytes(write, content, suffix, with_header):
    read_both_ways(write(b"text,y\n" * with_header + content, f"any.{suffix}"))


@given(st.data())
def test_damaged_parquet(write, data):
    content = bytearray(pd.DataFrame({"text": ["some words"], "x": [1.5], "y": [2]}).to_parquet())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    read_both_ways(write(bytes(content), "any.parquet"))
