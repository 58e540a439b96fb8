"""Every row of a file is data, the header, a title or blank, or is refused by number."""

import json

import pandas as pd
import pytest

from kensan import InputError, read_corpus, read_table

SHOPS = "shop,staff,sales\nNorth,4,120\nSouth,7,205\nEast,3,98\nWest,9,260\nQuay,5,151\n"


def tags_of(corpus):
    return [[corpus.tags.vocabulary[i] for i in document] for document in corpus.tags.to_lists()]


@pytest.mark.parametrize(
    ("name", "content", "n_documents"),
    [
        (
            "c.tsv",
            "id\ttext\n1\tWheat rose\n2\tImages, audio, text, video, graphs\n3\tZinc, lead, tin, iron, gold",
            3,
        ),
        ("c.csv", "text\nWheat rose\nimages; text; video\nzinc; lead; tin\n", 3),
        ("c.csv", "text\nWheat rose\n\ntext\n\nOats fell\n", 3),
        ("c.csv", "Text\nwheat; text\noats; tin\n", 2),
        ("c.csv", "Text\nid,text\n1,Wheat rose\n2,Oats fell\n", 2),
        ("c.csv", "Column,text\n\nid,text,tags\n1,Wheat rose,a\n2,Oats fell,b\n", 2),
        ("c.csv", "Details,Labels\ntext,tags\nWheat rose,a\n", 1),
        ("c.csv", "id,text\r\r\n1,Wheat rose\r\r\n,\r\r\n2,Oats fell\r\r\n,\n", 2),
        ("c.csv", 'id, "text"\n1, "Wheat, oats"\n2, "Tin\nfell" \n', 2),
        ("c.json", '{"text": {"0": "Wheat rose", "1": "Tin fell", "2": null}}', 3),
        ("c.json", '{"text": ["Wheat rose", "Tin fell"]}', 2),
        ("c.json", '{\n "data": [{"text": "Wheat rose"}, {"text": "Tin fell"}]\n}', 2),
        ("c.json", '{\n "text": "Wheat rose"\n}', 1),
    ],
)
def test_no_document_is_lost_or_made_up(write, name, content, n_documents):
    assert read_corpus(write(content, name)).n_documents == n_documents


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "text,tags", "no rows"),
        ("c.csv", "id,text\n1,Wheat\n2,images,text,video\n3,zinc,lead,tin\n", "line 3.*has 4 cell"),
        ("c.csv", "body,kind\nWheat rose,news\nOats fell,text\nTin fell,news\n", "line 1.*--text"),
        (
            "c.tsv",
            'tags\ttext\na\tWheat\nb\t"Copper\nc\tBarley\nd\tPipe of 12"\ne\tOats\n',
            "line 3.*to line 5",
        ),
        ("c.csv", 'tags;text\na;"Copper\nb;Pipe of 12"\n', "line 2.*to line 3"),
        ("c.csv", 'text,tags\n"one\ntwo",a\n"Copper,b\n"Tin",c\n', "line 4.*quotation mark"),
        ("c.csv", 'text,tags\n"one\ntwo",a\nCopper\n', "line 4.*has 1 cell"),
        ("c.csv", "id,text,tags\n1,Wheat,a\nid,text,tags\n2,Oats,b\n", "line 3 repeats the header"),
        ("c.json", '{"text": {"0": "Wheat"}, "tags": {"0": "a", "1": "b"}}', "the row '1'"),
        ("c.jsonl", '{"text": "Wheat"}\n{"body": "Oats"}', "line 2 has 'body' but no 'text'"),
        ("c.jsonl", '{"text": {"en": "Wheat"}}\n{"text": "Oats"}', "line 1.*neither text nor"),
        ("c.jsonl", '{"text": ["A", "b"]}\n{"text": ["c", "d"]}\n{"text": "Oats"}', "line 3.*among lists"),
        ("c.csv", "text,tags\nWheat,a\n\ufeffText,Tags\nOats,b\n", "line 3 repeats the header"),
        ("c.csv", 'tags,text\na,Wheat\nb,"Copper\nc,Barley\nd,Pipe of 12"\n', "line 3.*to line 5"),
        ("c.csv", 'id,text,tags\n1,Wheat,a\n2,"Copper,a\n3,Tin",b\n', "line 3.*to line 4"),
        ("c.tsv", 'text\nWheat\n"Copper\nPipe of 12"\n', "line 3.*to line 4"),
        ("c.tsv", "1\tWheat\n2\tAudio, text, video\n3\tZinc, lead, tin\n", "line 1.*--text"),
        ("c.txt", '"text" "tags"\n"1" "Wheat" "a"\n', "no column 'text'"),
        ("c.tsv", "text\ttags\nWheat\ta, b\nTin\tc、d\nOats\te, f\n", "line 3.*--tag-separator"),
        ("c.tsv", "text\ttags\nWheat\ta|b\nTin\tb|c\nOats\ta;c\n", "line 4.*--tag-separator"),
        ("c.tsv", "text\ttags\nWheat\t['a' 'b' ... 'z']\n", "line 2.*not a whole one"),
    ],
)
def test_a_doubtful_row_is_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(content, name))


@pytest.mark.parametrize(
    "text", ["Dear Ann\nWheat rose, oats fell\nyours, Bob", "Sold\n1,250", "a\nb\nPage 12"]
)
def test_lines_of_prose_are_one_cell(write, text):
    assert read_corpus(write(f'id,text\n0,Tin\n1,"{text}"\n')).n_documents == 2
    assert read_corpus(write(f'text\nTin\n"{text}"\n')).n_documents == 2


@pytest.mark.parametrize("cells", [("a, b", "c, d;"), ("a, b;", "c, d;"), ("|a, b", "c, d")])
def test_a_separator_at_the_end_of_a_cell_separates_nothing(write, cells):
    path = write("text\ttags\n" + "".join(f"Wheat\t{cell}\n" for cell in cells), "c.tsv")
    assert tags_of(read_corpus(path)) == [["a", "b"], ["c", "d"]]


def test_tables_as_r_writes_them(write):
    corpus = read_corpus(write('"text"\t"tags"\n"1"\t"Wheat"\t"NA"\n"2"\t"Tin"\tNA\n', "c.tsv"))
    assert tags_of(corpus) == [["NA"], []]
    assert read_table(write('"x"\t"y"\n"1"\t5\t6\n"2"\t7\t8\n', "t.tsv"), "y").x.tolist() == [[5], [7]]


def test_the_index_of_pandas_is_an_input_only_if_it_is_the_lone_date(write):
    assert read_table(write(",y\n1970-01-02,1\n"), "y").x.tolist() == [[86_400]]
    assert read_table(
        write(pd.DataFrame({"x": [5], "y": [6]}).to_json(orient="table"), "t.json"), "y"
    ).columns == ("x",)
    rows = pd.DataFrame({"text": "Wheat", "tags": ["a", "b"]}, ["text", "other"]).to_json(orient="index")
    assert tags_of(read_corpus(write(rows, "c.json"))) == [["a"], ["b"]]


@pytest.mark.parametrize(
    "cell",
    [
        *("('a', 'b c')", "{'a', 'b c'}", 'c("a", "b c")', '{a,"b c"}', "[a, b c]", "[u'a', u'b c', nan]"),
        *("[np.str_('a'), np.str_('b c')]", "array(['a', 'b c'], dtype=object)"),
        *("a、b c", "a，b c", "a؛ b c", "a\nb c", "a\tb c", "a､b c"),
        *(
            '"a", "b c"',
            "'a', 'b c'",
            "<a><b c>",
            "List(a, b c)",
            "(a, b c)",
            'String["a", "b c"]',
            "[a; b c]",
        ),
    ],
)
def test_lists_as_other_programs_and_scripts_write_them(write, cell):
    assert tags_of(read_corpus(write(json.dumps({"text": "Wheat", "tags": cell}), "c.jsonl"))) == [
        ["a", "b c"]
    ]


def test_tags_that_are_nearly_the_same_are_reported(write, caplog):
    assert read_corpus(write("text,tags\nWheat,grain\nOats,Grain.\n")).tags.n_types == 2
    assert "'grain' and 'Grain.'" in caplog.text


def test_a_tag_may_hold_a_lesser_separator(write):
    corpus = read_corpus(write("text\ttags\nWheat\tSmith, J; Doe, A\nTin\tSmith, J\nOats\t(1990)\n", "c.tsv"))
    assert tags_of(corpus) == [["Smith, J", "Doe, A"], ["Smith, J"], ["(1990)"]]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        *(
            (SHOPS + row, 7)
            for row in ("Total of all shops,28,834", "Yhteensä,28,834", ",28,834", "合計,,834")
        ),
        *((SHOPS + row, 7) for row in ("Average,5.6,166.8", "Mean (5 shops),6,167", "TOTAL:,30,900")),
        (SHOPS.replace("North", "Company,28,834\nNorth"), 2),
        (SHOPS.replace("East", "Subtotal,11,325\nEast"), 4),
        (SHOPS.replace("East", "Toplam,28,834\nEast"), 4),
        (SHOPS.replace("East", "Välisumma,11,325\nEast"), 4),
        (SHOPS.replace("East", "Ara toplam,11,325\nEast"), 4),
        *(
            (SHOPS + rows, 7)
            for rows in ("Keskiarvo,5.6,166.8", "Razem,5.6,834", "Razem,28,834\nŚrednia,6,167")
        ),
        (SHOPS + "Razem,28,835", 7),
        ("staff,sales\n4,120\n7,205\n3,98\n14,423\n", 5),
        (SHOPS + "Company,28,834\n,,\nLater,,\n", 7),
    ],
)
def test_a_summary_row_is_refused(write, content, line):
    with pytest.raises(InputError, match=f"line {line}.*(totals|sum or mean of other rows)"):
        read_table(write(content), "sales", drop_missing=True)


@pytest.mark.parametrize(
    "row", ["Total Fitness,6,170", "average,2,60", "Mall,28,500", "Total,2,400", "Mean,9,167"]
)
def test_a_row_that_only_resembles_a_summary_is_data(write, row):
    assert len(read_table(write(SHOPS + row), "sales").y) == 6


@pytest.mark.parametrize(
    "x", [range(1, 4), range(-3, 9), [10, 20, 30], [1, 1, 2, 3, 5], [2**k for k in range(20)]]
)
def test_a_regular_series_has_no_summary(write, x):
    assert len(read_table(write("name,x,y\n" + "".join(f"a,{n},{7 * n}\n" for n in x)), "y").y) == len(x)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n02.03.2024,1\n07.04.2024,2\n04.21.2024,3\n", {"date_order": "dmy"}, "line 4.*order dmy"),
        ("x,y\n02.03.2024,1\n07.04.2024,2\n04/21/2024,3\n", {}, "line 2.*--date-order"),
        ("x;y\n1,250;1\n2.5;2\n", {"decimal": "comma"}, "line 3.*decimal comma"),
        ("x;y\n1,5;1\n2,5;2\n", {"decimal": "point"}, "line 2.*decimal point"),
        ("x;y\n1,250;1\n2,750;2\n3.5;3\n", {}, "line 2.*--decimal"),
        ("x;y\n1.250;1\n2.750;2\n4.125;3,5\n", {}, "line 2.*--decimal"),
        ("x,y\n20240130,1\n20240131,2\n20240132,3\n", {}, "line 4.*not a date"),
        ("1,2\n3,4\nx,y\n5,6\n", {}, "line 1.*row of the table"),
    ],
)
def test_one_cell_overrules_neither_the_user_nor_the_others(write, content, options, message):
    with pytest.raises(InputError, match=message):
        read_table(write(content), "y", **options)


def test_a_large_file_is_read_as_a_small_one(write):
    top = "id,x,note,y\n" + '1.50,0.25,"two\nlines",-3.5\n' * 50_000
    table = read_table(write(top + "\n,,,\n2.50,1.250,,4"), "y")
    assert (table.x[-2:, 0].tolist(), table.ids.tolist()[-2:]) == ([0.25, 1.25], ["1.50", "2.50"])
    assert table.layout.inputs[0].decimal == "point"
    assert read_table(write(top + f'2,"1,250.5",{"a" * 2**21},4'), "y").x[-1, 0] == 1250.5
    gappy = read_table(write(top + "2,NA,,4\n\nNA,1,,4"), "y", drop_missing=True)
    assert (len(gappy.y), gappy.ids.iloc[-1]) == (50_001, "NA")
    for row in "2,n/a,,4", "2,,,4", "2,$1,,4", "2,inf,,4", "2,1,4":
        with pytest.raises(InputError, match="line 100002"):
            read_table(write(top + row), "y")
    assert read_table(write(top.replace(",", ";").replace(".", ",") + "2;1,250;;4"), "y").x[-1, 0] == 1.25
    with pytest.raises(InputError, match=r"line 2.*decimal comma"):
        read_table(write(top), "y", decimal="comma")
