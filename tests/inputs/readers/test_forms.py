"""Workbooks, folders, lines, counts and encodings."""

import gzip
from datetime import datetime

import openpyxl
import pytest

from kensan import InputError, read_corpus, read_table

LINES = "At last, wheat rose\n\nImages, text, and video\nZinc, lead\n"
WORDS = [["last", "wheat", "rose"], ["images", "text", "video"], ["zinc", "lead"]]
UCI, LDAC = "3\n3\n3\n1 1 2\n1 3 1\n3 2 1\n", "2 0:2 2:1\n0\n1 1:1\n"


def words_of(corpus):
    return [[corpus.words.vocabulary[i] for i in document] for document in corpus.words.to_lists()]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_keeps_the_types_of_its_cells(tmp_path):
    rows = [["Sales"], [], [None, "Day", "Dose", "Sales"], [None, datetime(1970, 1, 2), 1.234, "2,5"], []]
    table = read_table(workbook(tmp_path / "t.xlsx", data=[*rows, [None, "1970-01-03", "1,5", 3]]), "sales")
    assert (table.x.tolist(), table.y.tolist()) == ([[86_400, 1.234], [172_800, 1.5]], [2.5, 3])


def test_a_workbook_in_doubt_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", old=[["x", "y"], [1, 2]], new=[["x", "y"], [3, 4]])
    assert read_table(path, "y", sheet="new").y.tolist() == [4]
    with pytest.raises(InputError, match=r"\['old', 'new'\].*--sheet"):
        read_table(path, "y")
    for cell, message in ("#DIV/0!", "row 3.*#DIV/0!"), ("=A3*2", "B3 holds a formula"):
        with pytest.raises(InputError, match=message):
            read_table(workbook(path, data=[["x", "y"], [1, 2], [3, cell]]), "y", drop_missing=True)
    path.write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a workbook"):
        read_table(path, "y")


def test_one_document_a_line(write):
    corpus = read_corpus(write(LINES, "c.txt"))
    assert (words_of(corpus), corpus.ids) == (WORDS, ("1", "3", "4"))
    assert words_of(read_corpus(write(LINES, "c.csv"), format="lines")) == WORDS
    assert read_corpus(write("Images, text, and video\nZinc, lead, tin\n", "c.txt")).n_documents == 2


def test_a_table_may_be_named_txt(write):
    for content in "Report\nid\ttext\n1\tWheat\n", "text\nWheat\n", "text, tags\nWheat, a\n":
        assert words_of(read_corpus(write(content, "c.txt"))) == [["wheat"]]
    with pytest.raises(InputError, match="no column 'text'"):
        read_corpus(write("<p>Wheat</p>\n", "c.html"))
    for content in '{"text": "Wheat"}\n', "id,body\n1,Wheat\n", "d1\tnews\tWheat\nd2\tnews\tOats\n":
        with pytest.raises(InputError, match="no column 'text'"):
            read_corpus(write(content, "c.txt"))


def test_a_folder_of_documents(tmp_path, caplog):
    (tmp_path / "metal").mkdir()
    for name, text in {
        "a.txt": "Wheat\nrose",
        "metal/b.TXT": "Zinc",
        "._a.txt": "junk",
        "c.pdf": "junk",
    }.items():
        (tmp_path / name).write_text(text)
    corpus = read_corpus(tmp_path, tags="folder")
    assert (words_of(corpus), corpus.ids) == ([["wheat", "rose"], ["zinc"]], ("a.txt", "metal/b.TXT"))
    assert corpus.tags.vocabulary == ("metal",) and "c.pdf" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "beside"),
    [("docword.kos.txt.gz", UCI, "vocab.kos.txt"), ("ap.dat", LDAC, "vocab.txt")],
)
def test_counts(tmp_path, name, content, beside):
    (tmp_path / name).write_bytes(
        gzip.compress(content.encode()) if name.endswith("gz") else content.encode()
    )
    assert words_of(read_corpus(tmp_path / name))[0] == [0, 0, 2]
    (tmp_path / beside).write_text("the\nNew York\noil\n")
    expected = [["the", "the", "oil"], [], ["New York"]]
    assert words_of(read_corpus(tmp_path / name)) == expected
    assert (
        words_of(read_corpus(tmp_path / name, vocabulary=(tmp_path / beside).rename(tmp_path / "v")))
        == expected
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (UCI.removesuffix("3 2 1\n"), "line 3.*number of entries that follow, 2"),
        (UCI.replace("3 2 1", "3 0 1"), "line 6.*outside"),
        (UCI.replace("3 2 1", "3 2 0.5"), "line 6.*a count"),
        (LDAC.replace("1 1:1", "2 1:1"), "line 3.*number of its pairs"),
        (LDAC.replace("1 1:1", "1 3:1"), "line 3.*outside"),
    ],
)
def test_broken_counts_are_refused_by_line(write, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(content, "counts"), vocabulary=write("a\nb\nc\n", "words"))


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(write, encoding):
    path = write("text,tags,x,y\nWheat rose,穀物;価格,1,2\n".encode(encoding))
    assert read_corpus(path, encoding=encoding).tags.vocabulary == ("穀物", "価格")
    assert read_table(path, "y", encoding=encoding).y.tolist() == [2]
    for wrong, message in (None, "not UTF-8.*--encoding"), ("klingon", "no encoding"), ("hex", "no encoding"):
        with pytest.raises(InputError, match=message):
            read_corpus(path, encoding=wrong)
