"""What a word is: which parts of a text hold words, where they end, and how they are spelled."""

import html
import unicodedata
from collections.abc import Callable, Collection
from html.entities import html5

import regex

from kensan.inputs.errors import InputError

JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ーｰﾞﾟ\u3099\u309a"
_JAPANESE_RUN = regex.compile(rf"([{JAPANESE}]+)")
_CONTENT_WORDS = ("名詞", "動詞", "形容詞", "形状詞")  # nouns, verbs, adjectives, adjectival nouns
_LIGHT_WORDS = ("非自立可能", "数詞", "助動詞語幹")  # light verbs such as する, numerals, よう
_LONGEST_PHRASE = 5

_ENTITY = regex.compile(r"&(?:amp;)*(#?\w{1,32};|(?:amp|nbsp|quot|[lg]t)\b)")
_MARKUP = regex.compile(
    r"</[A-Za-z]\w*>|<(?:[abipu]|br|BR|hr|em|h[1-6]|li|[ou]l|t[dhr]|div|span|img|strong|table|font|su[bp]|code"
    r"|pre|html|body|blockquote)(?:\s[^<>=]{0,40}=[^<>]{0,2000})?\s*/?>"
)
_ADDRESS = regex.compile(
    r"(?:(?<![a-z0-9+.-])[.+-]*+[a-z][a-z0-9+.-]*+://|(?:https?|ftp)://|\bwww\.|\bmailto:"
    r"|(?<![a-z0-9.-])(?:[a-z0-9-]++\.)+(?:com|org|net|edu|gov|info|io|co|ly|eu|uk|de|fr|jp|ru|cn)/)"
    rf"[^\s<>\"“”«»—{JAPANESE}\u3000-\u303f\uff00-\uffef]*"
    r"|(?<![a-z0-9_.+-])[a-z0-9_.+-]++@[a-z0-9-]++(?:\.[a-z0-9-]++)+",
    regex.IGNORECASE | regex.V0,
)
_COLOUR = r"\x1b\[[0-9;]*m"
#: Hints to the typesetter, and the Armenian marks of a question or stress, which stand inside words.
_INVISIBLE = regex.compile(
    r"[\xad\u034f\u061c\u0640\u055b\u055c\u055e\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufe00-\ufe0f"
    rf"\U000e0100-\U000e01ef]|(?<=[\p{{Latin}}\p{{Greek}}\p{{Cyrillic}}])[\u200c\u200d]|{_COLOUR}"
)
_APOSTROPHE = regex.compile(r"[’‘ʼ´＇`]")
_GERSHAYIM = regex.compile(r'(?<=\p{Hebrew})"(?=\p{Hebrew})')
#: Joiners belong to the spelling of Persian and Indic words, the dot to Catalan, and the geresh to Hebrew.
_WORD = (
    r"[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}]++|(?<=[\p{L}\p{M}])['״](?=\p{L})|(?<=[lL])·(?=[lL])"
    r"|[\u200c\u200d\u180e]++(?=[\p{L}\p{M}])|(?<=\p{M})\u200d|׳)*+"
)
_COMPOUND = regex.compile(rf"{_WORD}(?:[-‐‑־]{_WORD})*")
_HYPHEN = regex.compile("[-‐‑־]")
#: The French or Italian article that leans on the next word, and the English possessive.
_CLITICS = regex.compile(
    r"^(?:[cdjlmnst]|(?:jus|lors|puis)?qu|un|(?:a|da|de|ne|su)ll)'(?=[aeiouhyà-öœù-ü])|'s$"
)
_MEANINGFUL = regex.compile(r"\p{L}.|.\p{L}|[\p{Han}\p{Hangul}]")


class Words:
    """Runs of letters, marks and digits in lower case, but for numbers, lone letters and stop words."""

    #: The ASCII punctuation that can stand inside a word or a stop word.
    inner_marks = "'-"

    def __init__(self, stop_words: Collection[str]) -> None:
        self.stop_words = self.normalised(stop_words)

    def normalised(self, stop_words: Collection[str]) -> set[str]:
        return {
            compound.casefold() for word in stop_words for compound in self._compounds(self.visible(word))
        }

    def visible(self, text: str) -> str:
        """The text without its markup and addresses. Each test is far quicker than the search it guards."""
        if "&" in text:
            text = _ENTITY.sub(
                lambda m: html.unescape(f"&{m[1]}") if m[1] in html5 or "#" in m[1] else m[0], text
            )
        if ">" in text and "<" in text:
            text = _MARKUP.sub(" ", text)
        if not text.isascii() or "\x1b" in text or "`" in text:
            text = _GERSHAYIM.sub("״", _APOSTROPHE.sub("'", _INVISIBLE.sub("", text)))
        if "/" in text or "@" in text or "www." in text or "WWW." in text:
            text = " ".join(p if p.isalpha() else _ADDRESS.sub(" ", p) for p in text.split())
        return text

    def split(self, piece: str) -> list[str]:
        if piece.isascii() and piece.isalpha():
            words = [piece.lower()]
        else:
            compounds = (each for each in self._compounds(piece) if each.casefold() not in self.stop_words)
            words = [_CLITICS.sub("", word) for compound in compounds for word in _HYPHEN.split(compound)]
        return [word for word in words if word.casefold() not in self.stop_words and _MEANINGFUL.search(word)]

    def _compounds(self, text: str) -> list[str]:
        # Lower case makes two characters of the Turkish İ.
        found = (fold(compound).replace("i\u0307", "i") for compound in _COMPOUND.findall(text))
        return [_CLITICS.sub("", _HYPHEN.sub("-", compound)) for compound in found]


class FirstWords(Words):
    """Version 1 of the rules, for the models that were fitted under it."""

    inner_marks = ""
    _invisible = regex.compile(rf"[\xad\u200c\u200d]|{_COLOUR}")
    _word = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")

    def normalised(self, stop_words: Collection[str]) -> set[str]:
        return set(map(fold, stop_words))

    def visible(self, text: str) -> str:
        return text if text.isascii() and "\x1b" not in text else self._invisible.sub("", text)

    def split(self, piece: str) -> list[str]:
        words = map(fold, self._word.findall(piece))
        return [word for word in words if word not in self.stop_words and _MEANINGFUL.search(word)]


def fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def japanese_splitter(rules: Words) -> Callable[[str], list[str]]:
    """MeCab with UniDic: content words in their dictionary form. Other scripts are split by the rules."""
    try:
        import fugashi
        import unidic_lite
    except ImportError:
        raise InputError(
            "Japanese text needs a morphological analyser: install Kensan's extra `japanese` (in its folder, "
            "pip install '.[japanese]'). If the words are already split by spaces, say --tokenizer spaces."
        ) from None
    tagger = fugashi.Tagger(f'-r "{unidic_lite.DICDIR}/mecabrc" -d "{unidic_lite.DICDIR}"')
    # MeCab may cut a stop word up or change its ending, so under the later rules it is sought as written too.
    longest = 0 if isinstance(rules, FirstWords) else _LONGEST_PHRASE

    def content_words(run: str) -> list[str]:
        nodes = [(node.surface, node.feature) for node in tagger(fold(run))]
        surfaces, stopped = [surface for surface, _ in nodes], set[int]()
        for start in range(len(nodes)):
            for end in range(start + 1, min(start + longest, len(nodes)) + 1):
                if "".join(surfaces[start:end]) in rules.stop_words:
                    stopped.update(range(start, end))
        return [
            feature.orthBase or surface
            for place, (surface, feature) in enumerate(nodes)
            if feature.pos1 in _CONTENT_WORDS and feature.pos2 not in _LIGHT_WORDS and place not in stopped
        ]

    def split(piece: str) -> list[str]:
        runs = enumerate(_JAPANESE_RUN.split(piece))
        words = (word for place, run in runs for word in (content_words if place % 2 else rules.split)(run))
        return [word for word in words if word not in rules.stop_words]

    return split
