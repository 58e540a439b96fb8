import unicodedata

import pytest

from kensan.inputs.readers.tokenizer import default_stop_words, tokenize


def words(text, stop_words=(), tokenizer="words", **options):
    tokens = tokenize([text], tokenizer, stop_words, **options)
    return [tokens.vocabulary[i] for i in tokens.ids]


@pytest.mark.parametrize(
    "word",
    [
        "aujourd'hui",
        "o'brien",
        "col·lecció",
        "می\u200cخواهم",
        "ශ්\u200dරී",
        "צה״ל",
        "ג׳ירפה",
        "п'ять",
        "straße",
        "λόγος",
    ],
)
def test_a_word_keeps_its_marks(word):
    assert words(f"'{word}', ({word})") == [word, word]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prices won't fall, and they won’t or won`t rise: we won", "prices fall rise won"),
        ("See https://example.org/grain.html?view=full tomorrow", "see tomorrow"),
        ("[Wheat](HTTP://a.org/x) www.example.com s3://bucket/key example.org/oats ann@example.org", "wheat"),
        (
            "Barley &amp; oats &quot;steady&quot; caf&eacute; &#233;t&#xE9; &amp;nbsp;",
            "barley oats steady café été",
        ),
        ('<p class="lead">Wheat<br/>rose</p> at <ACME> wheat/oats', "wheat rose acme wheat oats"),
        ("&lt;p&gt;Wheat&lt;br /&gt; &nbsp bit.ly/abc example.co.uk/x Node.js/React", "wheat node js react"),
        ("L’eau d'Évian, the farmer's", "eau évian farmer"),
        ('İstanbul pri\u2060ces كتـــاب צה"ל', "istanbul prices كتاب צה״ל"),
    ],
)
def test_only_words_make_tokens(text, expected):
    assert words(text, default_stop_words("words")) == expected.split()


@pytest.mark.parametrize(
    "stop", ["aujourd'hui", "AUJOURD’HUI", "peut-être", "ﬁn", "c'est", "می\u200cشود", "İçin"]
)
def test_stop_words_are_normalised_as_the_text_is(stop):
    assert words(f"{stop} blé peut", [unicodedata.normalize("NFD", stop)]) == ["blé", "peut"]


def test_stop_words_match_in_any_letter_case():
    assert words("Straße ΟΔΟΣ Maß", ["STRASSE", "οδοσ"]) == ["maß"]


def test_japanese_stop_words():
    text = "人工知能のことを https://example.jp/aで調べたため、知能が分かる"
    stop_words = [*default_stop_words("japanese"), "人工知能"]
    assert words(text, stop_words, "japanese") == ["調べる", "知能", "分かる"]


def test_the_first_rules_stay_as_they_were():
    text = "We won't see https://example.org &amp; می\u200cشود"
    assert words(text, ["We"], word_rules=1) == ["won", "see", "https", "example", "org", "amp", "میشود"]
