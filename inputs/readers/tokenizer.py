"""From text to words."""

from collections.abc import Callable, Collection, Sequence
from itertools import batched, chain, compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
import regex
import stopwords
import stopwordsiso
from numpy.typing import NDArray

from kensan.inputs.corpus import Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers.layouts import WORD_RULES, Tokenizer
from kensan.inputs.readers.words import JAPANESE, FirstWords, Words, japanese_splitter

type Split = Callable[[str], Sequence[str]]

_UNSPACED = regex.compile(rf"[{JAPANESE}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}\p{{Tibetan}}]{{6,}}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_TEXTS_AT_ONCE = 1000
#: Snowball's list leaves these out because they are also nouns, or are common only in some kinds of text.
_MORE_ENGLISH = (
    "can may might must shall will also just us one said say says however thus via upon within without ain't"
)


def default_stop_words(tokenizer: str) -> list[str]:
    """Snowball's English list, since that of stopwords-iso holds words such as "computer" and "world"."""
    english = [*filter(None, stopwords.get_stopwords("english")), *_MORE_ENGLISH.split()]
    return [*english, *stopwordsiso.stopwords("ja")] if tokenizer == "japanese" else english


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


def tokenize(
    texts: Sequence[str],
    tokenizer: Tokenizer | Split,
    stop_words: Collection[str] = (),
    word_rules: int = WORD_RULES,
) -> Tokens:
    """The words of each text, without the stop words."""
    if callable(tokenizer):
        return without(Tokens.from_tokens(map(tokenizer, texts)), stop_words)
    analyse: Split
    if tokenizer == "spaces":
        analyse, encoded = str.split, (text.encode() for text in texts)
    else:
        rules, stop_words = (FirstWords if word_rules == 1 else Words)(stop_words), ()
        analyse = japanese_splitter(rules) if tokenizer == "japanese" else rules.split
        # Lower case for ASCII letters and spaces for ASCII punctuation leave far fewer distinct pieces.
        folded = (c.lower() if c.isalnum() or c in rules.inner_marks else " " for c in map(chr, range(128)))
        folding = "".join(folded).encode() + bytes(range(128, 256))
        encoded = (rules.visible(text).encode().translate(folding) for text in texts)

    # Few of the pieces between spaces are distinct, so each is analysed once and its words are copied.
    batches = (pa.array(batch, pa.large_string()) for batch in batched(encoded, _TEXTS_AT_ONCE))
    pieces = pa.chunked_array(map(arrow.ascii_split_whitespace, batches), pa.list_(pa.large_string()))
    starts = np.cumsum(np.append(0, arrow.list_value_length(pieces)), dtype=np.int64)
    numbered = arrow.list_flatten(pieces).dictionary_encode().combine_chunks()
    del pieces
    distinct = without(Tokens.from_tokens(map(analyse, numbered.dictionary.to_pylist())), stop_words)
    words = pa.LargeListArray.from_arrays(distinct.offsets, distinct.ids).take(numbered.indices)
    return Tokens(words.flatten().to_numpy(), words.offsets.to_numpy()[starts], distinct.vocabulary)


def without(tokens: Tokens, stop_words: Collection[str]) -> Tokens:
    unwanted = frozenset(stop_words)
    return keep_types(tokens, np.array([str(word) not in unwanted for word in tokens.vocabulary], bool))


def keep_types(tokens: Tokens, wanted: NDArray[np.bool_]) -> Tokens:
    """Only the wanted types, numbered afresh."""
    kept = tokens.keep(wanted[tokens.ids])
    new_ids = np.cumsum(wanted, dtype=np.int32) - 1
    return Tokens(new_ids[kept.ids], kept.offsets, tuple(compress(tokens.vocabulary, wanted)))
