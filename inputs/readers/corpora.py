"""A corpus from a file, and new documents read in the same way."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers.sheets import FilePath, Sheet, clean, read_sheet
from kensan.inputs.readers.tags import as_label, as_list, read_tags
from kensan.inputs.readers.tokenizer import (
    Split,
    Tokenizer,
    choose_tokenizer,
    english_stop_words,
    keep_types,
    tokenize,
    without,
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TagColumn:
    name: str
    separator: str | None = None


@dataclass(frozen=True)
class CorpusLayout:
    """How a corpus was read and tokenised. A saved model keeps this, so that new documents are read alike.

    A ``tokenizer`` of "own" means that the words came as lists or from the user's function, neither of which
    a file can keep.
    """

    text: tuple[str, ...] = ("text",)
    tags: tuple[TagColumn, ...] = (TagColumn("tags"),)
    tokenizer: Tokenizer | Literal["own"] = "own"
    stop_words: tuple[str, ...] = field(default=(), repr=False)

    def read(self, path: FilePath, *, tokenizer: Split | None = None) -> "FileCorpus":
        """Every row of another file, which may lack the tags or the text. Pass your own tokeniser again."""
        sheet = read_sheet(path, [*self.text, *(column.name for column in self.tags)])
        present = [column for column in self.tags if sheet.find(column.name) is not None]
        tags, _ = _read_tags(sheet, present, prefix=len(self.tags) > 1)
        if len(tags) and all(sheet.find(name) is None for name in self.text):
            _log.warning("%s has no column %r, so only its tags are used.", sheet.path, self.text[0])
            words = Tokens.empty(len(sheet.cells))
        else:
            words = _Text(sheet, self.text).words(tokenizer or self.tokenizer, self.stop_words)
        return FileCorpus(words, tags, self, _read_ids(sheet))


@dataclass(frozen=True, eq=False, repr=False)
class FileCorpus(Corpus):
    """A corpus with the layout of its file, and its ``id`` column if it had one."""

    layout: CorpusLayout
    ids: tuple[str, ...] | None = None

    def select(self, documents: ArrayLike) -> "FileCorpus":
        """The documents with these numbers, which keep the layout and their ids."""
        chosen = super().select(documents)
        ids = self.ids and tuple(self.ids[number] for number in np.asarray(documents))
        return FileCorpus(chosen.words, chosen.tags, self.layout, ids)


def read_corpus(
    path: FilePath,
    *,
    text: str | Sequence[str] = "text",
    tags: str | Sequence[str] | None = None,
    tag_separator: str | None = None,
    tokenizer: Tokenizer | Split | None = None,
    stop_words: Collection[str] | None = None,
    min_documents: int | None = None,
    max_share: float = 1.0,
) -> FileCorpus:
    """Read one document a row from CSV, TSV, JSON Lines or Parquet, gzipped or not.

    :param text: one or more columns of text, or of lists of tokens. Names match in any letter case.
    :param tags: the columns of tags; by default ``tags`` or ``tag`` if there is one, and ``()`` for none.
    :param tag_separator: by default the first of ``|``, ``;`` and ``,`` that occurs among the tags.
    :param tokenizer: "words", "japanese", "spaces", or a function from a text to its words. By default one
        of the first two, whichever suits the text.
    :param stop_words: words to leave out. By default English function words, but none from your own tokens
        (lists, "spaces" or a function).
    :param min_documents: leave out words found in fewer documents. By default one for every 200 documents,
        at most 5; your own tokens are all kept.
    :param max_share: leave out words found in more than this share of the documents.
    """
    if isinstance(stop_words, str):
        raise InputError(f"stop_words must be a list of words, not the string {stop_words!r}.")
    if not 0 < max_share <= 1:
        raise InputError(f"max_share must be above 0 and at most 1, not {max_share}.")
    text = _names(text)
    if not text:
        raise InputError("Name at least one column of text.")
    sheet = read_sheet(path, text)
    texts = _Text(sheet, text)
    chosen = tokenizer or (choose_tokenizer(texts.joined) if texts.strings() else "own")
    is_built_in = chosen in ("words", "japanese")
    if stop_words is None:
        stop_words = english_stop_words() if is_built_in else ()
    if min_documents is None:
        min_documents = min(5, len(sheet.cells) // 200) if is_built_in else 1

    words = texts.words(chosen, stop_words)
    if not len(words):
        raise InputError(
            f"{sheet.path} has no words in {', '.join(map(repr, text))}. Stop words, numbers and lone "
            "letters do not count, unless you say --tokenizer spaces."
        )
    if tags is None:
        tags = sheet.find("tags", "tag") or ()
    wanted = [TagColumn(name, tag_separator) for name in _names(tags)]
    tag_tokens, tag_columns = _read_tags(sheet, wanted, prefix=len(wanted) > 1)
    layout = CorpusLayout(text, tag_columns, "own" if callable(chosen) else chosen, tuple(sorted(stop_words)))
    return FileCorpus(_cut_off(words, min_documents, max_share), tag_tokens, layout, _read_ids(sheet))


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


class _Text:
    """Columns of text. Each cell is a string, or a list of tokens if that is what it holds."""

    def __init__(self, sheet: Sheet, names: Sequence[str]) -> None:
        self.sheet = sheet
        self.columns = [
            pd.Series([self._interpret(cell) for cell in cells.tolist()], cells.index, object, cells.name)
            for cells in (sheet.column(name, "--text") for name in names)
        ]

    @staticmethod
    def _interpret(cell: Any) -> str | list[str]:
        tokens = as_list(cell)
        return (as_label(cell) or []) if tokens is None else tokens

    def strings(self) -> list[pd.Series]:
        """The cells that are not lists, for each column that has some."""
        found = (column[[isinstance(cell, str) for cell in column]] for column in self.columns)
        return [cells for cells in found if len(cells)]

    @cached_property
    def joined(self) -> list[str]:
        rows = zip(*self.columns, strict=True)
        return ["\n".join(cell if isinstance(cell, str) else " ".join(cell) for cell in row) for row in rows]

    def words(self, tokenizer: Tokenizer | Split | Literal["own"], stop_words: Collection[str]) -> Tokens:
        if tokenizer != "own":
            tokens = tokenize(self.joined, tokenizer, stop_words)
        elif strings := self.strings():
            raise self.sheet.complaint(
                strings[0],
                "is text, but the model was fitted on your own tokens. Give each document as a list of "
                "tokens, or pass the same tokeniser again in Python.",
            )
        else:
            tokens = without(map(chain.from_iterable, zip(*self.columns, strict=True)), stop_words)
        if len(empty := self.sheet.cells.index[tokens.lengths == 0]) and len(tokens):
            _log.warning(
                "%s: %d document(s) have no words, the first at %s %d. They keep their rows.",
                *(self.sheet.path, len(empty), self.sheet.unit, empty[0]),
            )
        return tokens


def _read_tags(
    sheet: Sheet, columns: list[TagColumn], *, prefix: bool
) -> tuple[Tokens, tuple[TagColumn, ...]]:
    """With ``prefix``, a tag is known by its column too, as in "party: Whig"."""
    documents: list[list[str]] = [[] for _ in range(len(sheet.cells))]
    as_read = []
    for column in columns:
        lists, separator = read_tags(sheet.column(column.name, "--tags"), column.separator)
        as_read.append(TagColumn(column.name, separator))
        label = f"{clean(column.name)}: " if prefix else ""
        for document, tags in zip(documents, lists, strict=True):
            document += [label + tag for tag in tags]
    return Tokens.from_tokens(documents), tuple(as_read)


def _read_ids(sheet: Sheet) -> tuple[str, ...] | None:
    name = sheet.find("id")
    return None if name is None else tuple(map(as_label, sheet.cells[name].tolist()))


def _cut_off(words: Tokens, min_documents: int, max_share: float) -> Tokens:
    """Without the types that are in too few or too many documents."""
    if min_documents <= 1 and max_share == 1:
        return words
    frequency = np.diff(words.presence().indptr)
    wanted = (frequency >= min_documents) & (frequency / len(words.lengths) <= max_share)
    if not wanted.any():
        raise InputError(
            f"No word is in at least {min_documents} documents and at most {max_share:.0%} of them. "
            "Lower --min-documents or raise --max-share."
        )
    return keep_types(words, wanted)
