"""What pandas, csv and a spreadsheet library write reads back equal, or is refused if it is no default."""

import csv
from datetime import date, timedelta
from functools import partial
from random import Random

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kensan import InputError, read_corpus, read_table

WORDS = [
    *(
        "text",
        "tags",
        "id",
        "y",
        "Text",
        "Total",
        "mean",
        "NA",
        "wheat",
        "café",
        "価格",
        "1,250",
        "3.5",
        "#1",
    ),
    *(
        '"',
        '""',
        '12"',
        '"so"',
        "it's",
        ",",
        ",",
        ";",
        "|",
        "\t",
        "\n",
        "\n\n",
        "\r\n",
        "\\",
        "text,",
        ",text,",
    ),
]
TAGS = ["text", "tags", "id", "grain", "world trade", "NA", "007", "it's", "穀物"]


def with_csv(frame, path, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([frame.columns, *frame.itertuples(index=False)])


def with_openpyxl(frame, path):
    book = openpyxl.Workbook()
    for row in [frame.columns, *frame.itertuples(index=False)]:
        book.active.append([str(cell) if isinstance(cell, list) else cell for cell in row])
    book.save(path)


to_csv = partial(pd.DataFrame.to_csv, index=False)
to_json = partial(pd.DataFrame.to_json, date_format="iso")
DEFAULTS = {
    "pandas.csv": pd.DataFrame.to_csv,
    "no-index.csv": to_csv,
    "pandas.csv.gz": pd.DataFrame.to_csv,
    "pandas.json": to_json,
    "pandas.parquet": pd.DataFrame.to_parquet,
    "pandas.xlsx": partial(pd.DataFrame.to_excel, engine="openpyxl"),
    "module.csv": with_csv,
    "openpyxl.xlsx": with_openpyxl,
}
DIALECTS = {
    "tabs.tsv": partial(to_csv, sep="\t"),
    "bars.txt": partial(to_csv, sep="|"),
    "european.csv": partial(to_csv, sep=";", decimal=","),
    "marked.csv": partial(to_csv, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC),
    "unix.csv": partial(with_csv, dialect="unix"),
    "excel-tab.txt": partial(with_csv, dialect="excel-tab"),
    "lines.jsonl": partial(to_json, orient="records", lines=True),
    **{
        f"{form}.json": partial(to_json, orient=form, indent=1)
        for form in ("records", "index", "split", "table")
    },
}
SEEDS = [0, pytest.param(1, marks=pytest.mark.thorough)]


def some_text(random):
    words = [*random.choices(WORDS, k=random.randrange(6)), random.choice(WORDS[:5])]
    random.shuffle(words)
    return "".join(word + random.choice(["", " "]) for word in words)


def round_trips(name, seed, folder, make, check):
    """A dialect may be refused now and then, but not so often that nothing is tested."""
    random, n_files, refused = Random(f"{name} {seed}"), 60 if seed else 8, 0
    for _ in range(n_files):
        columns, truth = make(random, random.choice([1, 2, 3, 5, 20]))
        order = random.sample(list(columns), len(columns))
        (DEFAULTS | DIALECTS)[name](pd.DataFrame(columns)[order], folder / name)
        try:
            check(folder / name, truth)
        except InputError:
            if name in DEFAULTS:
                raise
            refused += 1
    assert refused <= 0.3 * n_files


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", DEFAULTS | DIALECTS)
def test_corpora(name, seed, tmp_path):
    def make(random, n):
        tags = [random.sample(TAGS, random.randrange(4)) for _ in range(n)]
        spell = random.choice([list, "|".join, "; ".join, ", ".join])
        optional = {"id": [f"d{i}" for i in range(n)], "tags": list(map(spell, tags))}
        columns = {"text": [some_text(random) for _ in range(n)]}
        columns |= {key: cells for key, cells in optional.items() if random.random() < 0.7}
        words = [text.split() for text in columns["text"]]
        return columns, (words, tags if "tags" in columns else [[]] * n, columns.get("id"))

    def check(path, truth):
        corpus = read_corpus(path, tokenizer="spaces")
        sides = [
            [[t.vocabulary[i] for i in ids] for ids in t.to_lists()] for t in (corpus.words, corpus.tags)
        ]
        assert (*sides, corpus.ids and list(corpus.ids)) == truth, path.read_bytes()[:2000]

    round_trips(name, seed, tmp_path, make, check)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", DEFAULTS | DIALECTS)
def test_tables(name, seed, tmp_path):
    def make(random, n):
        def numbers():
            scale, digits = 10 ** random.randrange(7), random.choice([None, 1, 3, 8])
            return [round(random.gauss() * scale, digits) for _ in range(n)]

        days = [random.randrange(-9000, 30_000) for _ in range(n)]
        columns = {
            "a, b": numbers(),
            "day": [date(1970, 1, 1) + timedelta(day) for day in days],
            "y": numbers(),
            "note": ["note " + some_text(random) for _ in range(n)],
        }
        return columns, {"a, b": columns["a, b"], "day": np.multiply(days, 86_400), "y": columns["y"]}

    def check(path, truth):
        table = read_table(path, "y")
        read = dict(zip(table.columns, table.x.T, strict=True)) | {"y": table.y}
        assert read.keys() - {"index"} == truth.keys()
        for column, values in truth.items():  # the writers of JSON and workbooks round the last digits
            np.testing.assert_allclose(read[column], values, rtol=1e-14, atol=1e-9 * ("json" in name))

    round_trips(name, seed, tmp_path, make, check)
