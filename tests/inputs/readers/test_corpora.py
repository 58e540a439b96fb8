import json
import sys
import unicodedata

import pandas as pd
import pytest

from kensan.inputs.errors import InputError
from kensan.inputs.readers.corpora import read_corpus, read_documents
from kensan.inputs.readers.formats import Source
from kensan.inputs.readers.tokenizer import tokenize

WORDS, TAGS = [["cocoa", "prices", "rose"], [], ["wheat", "fell"]], [["cocoa", "world trade"], ["oil"], []]
JAPANESE = "text\n猫が魚を食べました。\n東京でAIの研究をしている。\n"


def new_documents(layout, path, **options):
    return read_documents(Source(path), layout, **options)


def spelled(tokens):
    return [[tokens.vocabulary[i] for i in document] for document in tokens.to_lists()]


@pytest.mark.parametrize(
    "tags",
    [
        '"cocoa, world trade"',
        "cocoa;world trade",
        "cocoa | world trade|",
        '"[""cocoa"", ""world trade""]"',
        "\"['cocoa', 'world trade']\"",
        "['cocoa' 'world trade']",
    ],
)
def test_spellings_of_tags_read_alike(write, tags):
    corpus = read_corpus(write(f'Text ,TAGS\n"Cocoa prices,\n""rose""",{tags}\n,oil\nThe wheat fell,\n'))
    assert (spelled(corpus.words), spelled(corpus.tags)) == (WORDS, TAGS)


def test_every_format_reads_alike(write, tmp_path):
    records = [
        {"id": 7, "text": "Cocoa prices rose", "tags": TAGS[0]},
        {"id": 8, "text": None, "tags": TAGS[1]},
        {"id": 9, "text": "Wheat fell"},
    ]
    pd.DataFrame(records).to_parquet(tmp_path / "c.parquet")
    unquoted = 'id\ttext\ttags\n7\t"Cocoa prices rose\tcocoa,world trade\n8\t\toil\n9\t"Wheat" fell\t\n'
    lines = "\n".join(map(json.dumps, records))
    for path in tmp_path / "c.parquet", write(unquoted, "c.tsv"), write(lines, "c.jsonl"):
        corpus = read_corpus(path)
        assert (spelled(corpus.words), spelled(corpus.tags), corpus.ids) == (WORDS, TAGS, ("7", "8", "9"))


def test_a_selection_remembers_its_file(write):
    corpus = read_corpus(write("id,body\na,cocoa\nb,wheat\n"), text="body")
    assert (corpus.select([1]).ids, corpus.select([1]).layout) == (("b",), corpus.layout)


def test_odd_tags_stay_as_they_are(write):
    odd = ["<script>", "=1+1", "[red]", "$x$", "NA", "007"]
    assert read_corpus(write("text,tags\n" + "".join(f"word,{t}\n" for t in odd))).tags.vocabulary == tuple(
        odd
    )


def test_several_columns_of_text_and_of_tags(write):
    path = write("title,body,party,year\nCocoa,prices rose,Whig,1850\n")
    corpus = read_corpus(path, text=["title", "body"], tags=["party", "year"])
    assert (spelled(corpus.words), spelled(corpus.tags)) == ([WORDS[0]], [["party: Whig", "year: 1850"]])
    tags = new_documents(corpus.layout, write("Year,party\n1850,\n")).tags
    assert spelled(tags) == [["year: 1850"]]
    with pytest.raises(InputError, match="no column 'party'"):
        new_documents(corpus.layout, write("Year\n1850\n"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The café’s 2 OWNERS—well-known in 3D, 1987", ["café", "owners", "well", "known", "3d"]),
        (
            unicodedata.normalize("NFD", "Zürich") + "\xa0ＡＢＣ ﬁsh Intel™",
            ["zürich", "abc", "fish", "intel"],
        ),
        ("हिन्दी भाषा Привет 한국어 말", ["हिन्दी", "भाषा", "привет", "한국어", "말"]),
        ("co\xadop \x1b[31mred\x1b[0m nul\0byte", ["coop", "red", "nul", "byte"]),
    ],
)
def test_the_default_tokeniser(text, words):
    assert spelled(tokenize([text, ""], "words", ["The", "in"])) == [words, []]


def test_frequency_cut_offs_count_documents(write):
    path = write("text\nrare rare rare common\nsome common\nsome common\ncommon\n")
    assert spelled(read_corpus(path, stop_words=[], min_documents=2, max_share=0.5).words) == [
        [],
        ["some"],
        ["some"],
        [],
    ]
    with pytest.raises(InputError, match="--min-documents"):
        read_corpus(path, min_documents=5)


def test_own_tokens_are_kept_and_never_mixed_with_ours(write):
    corpus = read_corpus(write('{"text": ["New York", "the", 5]}', "c.jsonl"))
    assert spelled(corpus.words) == [["New York", "the", "5"]]
    assert spelled(read_corpus(write("text\nThe 5 x\n"), tokenizer="spaces").words) == [["The", "5", "x"]]

    layout = read_corpus(write("text\nab\n"), tokenizer=list).layout
    assert spelled(new_documents(layout, write("text\nba\n"), tokenizer=list).words) == [["b", "a"]]
    with pytest.raises(InputError, match=r"line 2.*your own tokens"):
        new_documents(layout, write("text\nba\n"))


def test_new_documents_are_tokenised_as_the_fit_was(write):
    layout = read_corpus(
        write("body,tags\nx,a b\n"), text="body", tokenizer="spaces", tag_separator=" "
    ).layout
    new = new_documents(layout, write('BODY,tags\nThe End.,"c,d e"\n'), tags=())
    assert (spelled(new.words), spelled(new.tags)) == ([["The", "End."]], [["c,d", "e"]])


def test_japanese_is_analysed(write):
    corpus = read_corpus(write(JAPANESE))
    assert spelled(corpus.words) == [["猫", "魚", "食べる"], ["東京", "ai", "研究"]]
    assert spelled(new_documents(corpus.layout, write("text\n猫と魚\n")).words) == [["猫", "魚"]]


def test_japanese_without_the_extra_names_it(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    with pytest.raises(InputError, match=r"\[japanese\]"):
        read_corpus(write(JAPANESE))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "text\n我们今天去北京大学参观了图书馆\n", "no spaces between its words"),
        ("c.csv", "id,body\n1,hello\n", r"no column 'text'. It has: 'id', 'body'.*--text"),
        ("c.csv", "one document\nanother document\n", "no column 'text'"),
        ("c.csv", "text,tags\nfine,a\nOil, he said,\n", "line 3.*quotation marks"),
        ("c.csv", "text\n1 2 3\nthe\n", "no words"),
        ("c.jsonl", '{"text": "fine"}\n{"text": "cut', "line 2.*not valid JSON"),
        ("c.jsonl", '{"text": "fine"}\n"text"', "line 2.*not a JSON object"),
        ("c.jsonl.gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xab", "Cannot read"),
        ("c.parquet", "text\nhello\n", "Cannot read"),
    ],
)
def test_doubtful_files_get_a_message_that_names_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(content, name))


def test_real_corpus(real_data):
    corpus = read_corpus(real_data / "corpora/open_data_registry.jsonl.gz")
    assert (corpus.n_documents, corpus.tags.n_types) == (1186, 455)
