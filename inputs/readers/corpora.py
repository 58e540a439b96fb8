"""A corpus from a file, and new documents read in the same way."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers import formats
from kensan.inputs.readers.files import FilePath
from kensan.inputs.readers.formats import Format, Source
from kensan.inputs.readers.header import Wanted
from kensan.inputs.readers.layouts import CorpusLayout, TagColumn, Tokenizer
from kensan.inputs.readers.sheets import NO_SEPARATOR, ROW_LABELS, Sheet, as_label, name_key
from kensan.inputs.readers.tags import as_list, read_tags, refuse_nested, report_lookalikes
from kensan.inputs.readers.tokenizer import (
    Split,
    choose_tokenizer,
    default_stop_words,
    keep_types,
    tokenize,
    without,
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class FileCorpus(Corpus):
    """A corpus with the layout of its file, and its ``id`` column if it had one."""

    layout: CorpusLayout
    ids: tuple[str, ...] | None = None
    #: The words before rare and common ones were left out, and the texts that they came from. These
    #: documents may be new to some fit, whose vocabulary and rules then count in place of this file's.
    uncut: Tokens | None = None
    texts: pd.Series | None = None

    def select(self, documents: ArrayLike) -> "FileCorpus":
        """The documents with these numbers, which keep the layout and their ids."""
        chosen, numbers = super().select(documents), np.asarray(documents, int)
        ids = self.ids and tuple(self.ids[number] for number in numbers)
        uncut = None if self.uncut is None else self.uncut.select(numbers)
        texts = None if self.texts is None else self.texts.iloc[numbers]
        return FileCorpus(chosen.words, chosen.tags, self.layout, ids, uncut, texts)

    def words_for(self, fitted: Corpus) -> Tokens:
        if self.words.vocabulary is fitted.words.vocabulary:
            return self.words
        rules: CorpusLayout = getattr(fitted, "layout", self.layout)
        is_same = replace(rules, text=self.layout.text, tags=self.layout.tags) == self.layout
        if self.texts is None or rules.tokenizer == "own" or is_same:
            return self.words if self.uncut is None else self.uncut
        return tokenize(self.texts.tolist(), rules.tokenizer, rules.stop_words, rules.word_rules)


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
    encoding: str | None = None,
    sheet: str | None = None,
    format: Format | None = None,
    vocabulary: FilePath | None = None,
) -> FileCorpus:
    """Read documents from a table, a folder of .txt files, a file of lines, or a file of counts.

    :param text: one or more columns of text, or of lists of tokens. Names match in any letter case.
    :param tags: the columns of tags; by default ``tags`` or ``tag`` if there is one, and ``()`` for none.
    :param tag_separator: by default the first of ``|``, ``;`` and ``,`` that occurs among the tags.
    :param tokenizer: "words", "japanese", "spaces", or a function from a text to its words. By default one
        of the first two, whichever suits the text.
    :param stop_words: words to leave out. By default English and Japanese function words, but none from
        your own tokens (lists, counts, "spaces" or a function).
    :param min_documents: leave out words found in fewer documents. By default one for every 200 documents,
        at most 5; your own tokens are all kept.
    :param max_share: leave out words found in more than this share of the documents.
    :param encoding: that of text files; by default UTF-8.
    :param sheet: that of a workbook; by default the only one with the text.
    :param format: "table", "lines", "uci" or "ldac"; by default the file shows it.
    :param vocabulary: for counts, the file with one word a line; by default the one beside them.
    """
    if isinstance(stop_words, str):
        raise InputError(f"stop_words must be a list of words, not the string {stop_words!r}.")
    if not 0 < max_share <= 1:
        raise InputError(f"max_share must be above 0 and at most 1, not {max_share}.")
    if not callable(tokenizer):
        formats.require_choice("tokenizer", tokenizer, Tokenizer)
    if not (text := _names(text)):
        raise InputError("Name at least one column of text.")
    file = _File(
        Source.of(path, encoding, sheet), text, (), format, vocabulary, needs_header=text != ("text",)
    )
    chosen = file.choose(tokenizer)
    is_built_in = chosen in ("words", "japanese")
    if stop_words is None:
        stop_words = default_stop_words(chosen) if chosen in ("words", "japanese") else ()
    if min_documents is None:
        min_documents = min(5, len(file.sheet.cells) // 200) if is_built_in else 1
    if tags is None:
        tags = file.sheet.find("tags", "tag") or ()
    tag_tokens, tag_columns = file.tags(
        [TagColumn(name, tag_separator) for name in _names(tags)], _names(tags)
    )
    layout = CorpusLayout(
        text, tag_columns, "own" if callable(chosen) else chosen, tuple(sorted(map(as_label, stop_words)))
    )
    report_lookalikes(file.sheet, tag_tokens.vocabulary)
    words = file.words(layout, chosen)
    if not len(words):
        raise InputError(
            f"{path} has no words in {', '.join(map(repr, text))}. Stop words, numbers and lone letters do "
            "not count, unless you say --tokenizer spaces."
        )
    texts = None if file.texts is None else pd.Series(file.texts, dtype="str")
    return FileCorpus(_cut_off(words, min_documents, max_share), tag_tokens, layout, file.ids(), words, texts)


def read_documents(
    source: Source,
    layout: CorpusLayout,
    tags: Sequence[str] | None = None,
    *,
    tokenizer: Split | None = None,
    format: Format | None = None,
    vocabulary: FilePath | None = None,
) -> FileCorpus:
    """Every document of another file, read as a fit's were. Pass your own tokeniser again.

    Tags are read if there is nothing else, or if ``tags`` names their columns: ``()`` for the fit's names.
    """
    names = tags or [column.name for column in layout.tags]
    if len(names) != len(layout.tags):
        raise InputError(f"Give --tags once for each of {[column.name for column in layout.tags]}, in order.")
    file = _File(source, layout.text, names, format, vocabulary, needs_header=False)
    sheet, words = file.sheet, None
    # Any other column could be the text under a new name.
    has_others = set(map(name_key, sheet.cells.columns)) - {*ROW_LABELS, *map(name_key, names)}
    if sheet.find(*names) and not sheet.find(*layout.text) and (tags is not None or not has_others):
        _log.warning("%s has no column %r, so only its tags are used.", sheet.path, layout.text[0])
    else:
        words = file.words(layout, tokenizer or layout.tokenizer)
    use_tags = tags is not None or words is None or (not len(words) and sheet.find(*names))
    tag_tokens, _ = file.tags(layout.tags if use_tags else (), names)
    return FileCorpus(
        Tokens.empty(len(sheet.cells)) if words is None else words, tag_tokens, layout, file.ids()
    )


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


class _File:
    """A file of documents. The words of each are ``texts``, lists of tokens, or ``counts``."""

    def __init__(
        self,
        source: Source,
        text: Sequence[str],
        tags: Sequence[str],
        form: Format | None,
        vocabulary: FilePath | None,
        *,
        needs_header: bool,
    ) -> None:
        formats.require_choice("format", form, Format)
        wanted, content, self.counts = Wanted([*text, *tags], "--text"), None, None
        if form not in (None, "table") or (not needs_header and formats.may_be_plain_text(source.path)):
            content = source.content()
            form = form or formats.format_of(source.path, content, wanted)
        if content is not None and form in ("uci", "ldac"):
            from kensan.inputs.readers.counts import read_counts

            self.counts = read_counts(source, content.decode(), form, vocabulary)
            self.sheet = Sheet(
                source.path, pd.DataFrame(index=1 + np.arange(len(self.counts.lengths))), "document"
            )
        elif vocabulary:
            raise InputError(f"--vocabulary is for UCI or LDA-C counts, and {source.path} holds neither.")
        elif source.path.is_dir():
            self.sheet = formats.read_folder(source, text[0])
        elif content is not None and form == "lines":
            self.sheet = formats.read_lines(source.path, content.decode(), text[0])
        else:
            self.sheet = formats.read_sheet(source, wanted, content)
            if self.sheet.separator == NO_SEPARATOR:
                self.sheet = replace(self.sheet, cells=self.sheet.cells.dropna())
        self._names = text[:1] if form == "lines" or source.path.is_dir() else text

    @cached_property
    def _columns(self) -> list[pd.Series]:
        """Each cell as a string, or as a list of tokens if that is what it holds."""
        columns = [self.sheet.column(name, "--text") for name in self._names if self.counts is None]
        for cells in columns:
            refuse_nested(self.sheet, cells)
        return [cells.astype(object).map(_text_or_tokens) for cells in columns]

    @cached_property
    def _strings(self) -> list[pd.Series]:
        found = (cells[[isinstance(cell, str) for cell in cells]] for cells in self._columns)
        return [cells for cells in found if len(cells)]

    @cached_property
    def texts(self) -> list[str] | None:
        rows = zip(*self._columns, strict=True)
        texts = ["\n".join(cell if isinstance(cell, str) else " ".join(cell) for cell in row) for row in rows]
        return texts if self._columns else None

    def choose(self, tokenizer: Tokenizer | Split | None) -> Tokenizer | Split | Literal["own"]:
        if self.texts is None or not (tokenizer or self._strings):
            return "own"
        n_lists = sum(isinstance(cell, list) and len(cell) > 1 for cell in self._columns[0])
        if tokenizer is None and len(self._columns) == 1 and n_lists > len(self._strings[0]):
            raise self.sheet.complaint(self._strings[0], "is text among lists of tokens. Make it a list too.")
        return tokenizer or choose_tokenizer(self.texts)

    def words(self, layout: CorpusLayout, tokenizer: Tokenizer | Split | Literal["own"]) -> Tokens:
        sheet = self.sheet
        if self.counts is not None:
            unwanted = set(layout.stop_words)
            tokens = keep_types(
                self.counts, np.array([str(w) not in unwanted for w in self.counts.vocabulary], bool)
            )
        elif tokenizer != "own":
            tokens = tokenize(self.texts or [], tokenizer, layout.stop_words, layout.word_rules)
        elif self._strings:
            raise sheet.complaint(
                self._strings[0],
                "is text, but the model was fitted on your own tokens. Give each document as a list of "
                "tokens, or pass the same tokeniser again in Python.",
            )
        else:
            tokens = without(map(chain.from_iterable, zip(*self._columns, strict=True)), layout.stop_words)
        if len(empty := sheet.cells.index[tokens.lengths == 0]) and len(tokens):
            _log.warning(
                "%s: %d document(s) have no words, the first at %s %d. They keep their rows.",
                *(sheet.path, len(empty), sheet.unit, empty[0]),
            )
        return tokens

    def tags(
        self, columns: Sequence[TagColumn], names: Sequence[str]
    ) -> tuple[Tokens, tuple[TagColumn, ...]]:
        """With several columns, a tag is known by its column too, as in "party: Whig"."""
        documents: list[list[str]] = [[] for _ in range(len(self.sheet.cells))]
        as_read = []
        for column, name in zip(columns, names, strict=False):
            lists, separator = read_tags(self.sheet, self.sheet.column(name, "--tags"), column.separator)
            as_read.append(TagColumn(column.name, separator))
            label = f"{as_label(column.name)}: " if len(columns) > 1 else ""
            for document, tags in zip(documents, lists, strict=True):
                document += [label + tag for tag in tags]
        return Tokens.from_tokens(documents), tuple(as_read)

    def ids(self) -> tuple[str, ...] | None:
        ids = self.sheet.ids()
        return None if ids is None else tuple(ids.tolist())


def _text_or_tokens(cell: object) -> str | list[str]:
    tokens = as_list(cell)
    return (as_label(cell) or []) if tokens is None else tokens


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
