"""From text to words."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Literal

import regex

from kensan.inputs.errors import InputError

type Tokenizer = Literal["words", "japanese", "spaces"]
type Split = Callable[[str], Sequence[str]]

_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\u3099\u309a"
_UNSPACED = regex.compile(rf"[{_JAPANESE}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]{{6,}}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_JAPANESE_RUN = regex.compile(rf"([{_JAPANESE}]+)")
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")
_MEANINGFUL = regex.compile(r"\p{L}.|.\p{L}|[\p{Han}\p{Hangul}]")
_INVISIBLE = regex.compile(r"[\xad\u200c\u200d]|\x1b\[[0-9;]*m")  # soft hyphen, joiners, colour codes
_CONTENT_WORDS = ("名詞", "動詞", "形容詞", "形状詞")  # nouns, verbs, adjectives, adjectival nouns
_LIGHT_WORDS = ("非自立可能", "数詞", "助動詞語幹")  # light verbs such as する, numerals, よう


def english_stop_words() -> list[str]:
    return files("kensan.inputs.readers").joinpath("stop_words.txt").read_text("utf-8").split()


def choose_tokenizer(texts: Sequence[str]) -> Tokenizer:
    """The default tokeniser, unless over 2% of the text is long runs of a script written without spaces."""
    runs = "".join(chain.from_iterable(_UNSPACED.findall(text) for text in texts if not text.isascii()))
    if len(runs) <= 0.02 * sum(map(len, texts)):
        return "words"
    if len(_KANA.findall(runs)) >= 0.1 * len(runs):
        return "japanese"
    raise InputError(
        f"The text has no spaces between its words ({runs[:20]!r}), and does not look like Japanese. Split it "
        "with a segmenter for its language and say --tokenizer spaces; if it is Japanese after all, install "
        "Kensan's extra `japanese` and say --tokenizer japanese."
    )


def splitter(tokenizer: Tokenizer | Split, stop_words: Collection[str]) -> Split:
    """A function from a text to its words, without the stop words."""
    if callable(tokenizer) or tokenizer == "spaces":
        split, as_given = tokenizer if callable(tokenizer) else str.split, frozenset(stop_words)
        return lambda text: [word for word in split(text) if word not in as_given]
    if tokenizer not in ("words", "japanese"):
        raise InputError(f"tokenizer must be 'words', 'japanese', 'spaces' or a function, not {tokenizer!r}.")
    analyse = _words if tokenizer == "words" else _japanese_analyser()
    unwanted = frozenset(map(_fold, stop_words))

    # Few of the pieces between spaces are new, so each is analysed only once.
    @cache
    def words_of(piece: str) -> tuple[str, ...]:
        return tuple(word for word in analyse(piece) if word not in unwanted)

    return lambda text: list(chain.from_iterable(map(words_of, text.split())))


def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _words(text: str) -> list[str]:
    """Runs of letters, marks and digits, in lower case; numbers and lone letters are left out."""
    words = map(_fold, _WORD.findall(text if text.isalnum() else _INVISIBLE.sub("", text)))
    return [word for word in words if _MEANINGFUL.search(word)]


def _japanese_analyser() -> Callable[[str], list[str]]:
    """MeCab with UniDic: content words in their dictionary form. Other scripts are split as usual."""
    try:
        import fugashi
        import unidic_lite
    except ImportError:
        raise InputError(
            "Japanese text needs a morphological analyser: install Kensan's extra `japanese` (in its folder, "
            "pip install '.[japanese]'). If the words are already split by spaces, say --tokenizer spaces."
        ) from None
    tagger = fugashi.Tagger(f'-r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}"')

    def analyse(text: str) -> list[str]:
        words = []
        for position, run in enumerate(_JAPANESE_RUN.split(text)):
            if position % 2 == 0:
                words += _words(run)
            else:
                words += [
                    node.feature.orthBase or node.surface
                    for node in tagger(_fold(run))
                    if node.feature.pos1 in _CONTENT_WORDS and node.feature.pos2 not in _LIGHT_WORDS
                ]
        return words

    return analyse
