"""From text to words."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from importlib.resources import files
from itertools import batched, chain, compress
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
import regex
from numpy.typing import NDArray

from kensan.inputs.corpus import Documents, Tokens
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
#: Lower case for ASCII letters and spaces for ASCII punctuation, which leaves far fewer distinct pieces.
_ASCII_FOLDING = bytes(
    ord(c.lower() if c.isalnum() else " ") if c.isascii() else ord(c) for c in map(chr, range(256))
)
_TEXTS_AT_ONCE = 1000
_CONTENT_WORDS = ("名詞", "動詞", "形容詞", "形状詞")  # nouns, verbs, adjectives, adjectival nouns
_LIGHT_WORDS = ("非自立可能", "数詞", "助動詞語幹")  # light verbs such as する, numerals, よう


def english_stop_words() -> list[str]:
    return files("kensan.inputs.readers").joinpath("stop_words.txt").read_text("utf-8").split()


def choose_tokenizer(texts: Sequence[str]) -> Tokenizer:
    """The default tokeniser, unless over 2% of the text is long runs of a script written without spaces."""
    runs = "".join(chain.from_iterable(_UNSPACED.findall(text) for text in texts if not text.isascii()))
    total = sum(map(len, texts))
    if len(runs) <= max(0.02 * total, min(10, 0.3 * total)):  # a name or two is no reason to switch
        return "words"
    if len(_KANA.findall(runs)) >= 0.1 * len(runs):
        return "japanese"
    raise InputError(
        f"The text has no spaces between its words ({runs[:20]!r}), and does not look like Japanese. "
        "Split it with a segmenter for its language and say --tokenizer spaces; if it is Japanese after all, "
        "install Kensan's extra `japanese` and say --tokenizer japanese."
    )


def tokenize(texts: Sequence[str], tokenizer: Tokenizer | Split, stop_words: Collection[str] = ()) -> Tokens:
    """The words of each text, without the stop words."""
    if callable(tokenizer):
        return without(map(tokenizer, texts), stop_words)
    if tokenizer not in get_args(Tokenizer.__value__):
        raise InputError(f"tokenizer must be 'words', 'japanese', 'spaces' or a function, not {tokenizer!r}.")
    analyse: Split
    if tokenizer == "spaces":
        analyse, encoded = str.split, (text.encode() for text in texts)
    else:
        analyse = _japanese_analyser() if tokenizer == "japanese" else _words
        stop_words = [_fold(word) for word in stop_words]
        encoded = (_visible(text).encode().translate(_ASCII_FOLDING) for text in texts)

    # Few of the pieces between spaces are distinct, so each is analysed once and its words are copied.
    batches = (pa.array(batch, pa.large_string()) for batch in batched(encoded, _TEXTS_AT_ONCE))
    pieces = pa.chunked_array(map(arrow.ascii_split_whitespace, batches), pa.list_(pa.large_string()))
    starts = np.cumsum(np.append(0, arrow.list_value_length(pieces)), dtype=np.int64)
    numbered = arrow.list_flatten(pieces).dictionary_encode().combine_chunks()
    del pieces
    distinct = without(map(analyse, numbered.dictionary.to_pylist()), stop_words)
    words = pa.LargeListArray.from_arrays(distinct.offsets, distinct.ids).take(numbered.indices)
    return Tokens(words.flatten().to_numpy(), words.offsets.to_numpy()[starts], distinct.vocabulary)


def without(documents: Documents, stop_words: Collection[str]) -> Tokens:
    tokens, unwanted = Tokens.from_tokens(documents), frozenset(stop_words)
    return keep_types(tokens, np.array([word not in unwanted for word in tokens.vocabulary], bool))


def keep_types(tokens: Tokens, wanted: NDArray[np.bool_]) -> Tokens:
    """Only the wanted types, numbered afresh."""
    kept = tokens.keep(wanted[tokens.ids])
    new_ids = np.cumsum(wanted, dtype=np.int32) - 1
    return Tokens(new_ids[kept.ids], kept.offsets, tuple(compress(tokens.vocabulary, wanted)))


def _visible(text: str) -> str:
    return text if text.isascii() and "\x1b" not in text else _INVISIBLE.sub("", text)


def _fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _words(text: str) -> list[str]:
    """Runs of letters, marks and digits, in lower case; numbers and lone letters are left out."""
    words = map(_fold, _WORD.findall(text))
    return [word for word in words if (len(word) > 1 and word.isalpha()) or _MEANINGFUL.search(word)]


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
