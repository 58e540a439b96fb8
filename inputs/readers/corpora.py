"""A corpus from a file, and new documents read in the same way."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kensan.inputs.corpus import Corpus, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers import formats
from kensan.inputs.readers import tokenizer as tokenizing
from kensan.inputs.readers.counts import read_counts
from kensan.inputs.readers.files import FilePath
from kensan.inputs.readers.formats import Format, Source
from kensan.inputs.readers.header import Wanted
from kensan.inputs.readers.layouts import CorpusLayout, TagColumn, Tokenizer
from kensan.inputs.readers.sheets import NO_SEPARATOR, ROW_LABELS, Sheet, as_label, name_key
from kensan.inputs.readers.tags import as_list, read_tags, refuse_nested
from kensan.inputs.readers.tokenizer import Split, keep_types, tokenize, without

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
    source = Source.of(path, encoding, sheet)
    file, counts = _open(source, text, (), format, vocabulary, needs_header=text != ("text",))
    cells = _Cells(file, () if counts is not None else text)
    chosen = cells.choose(tokenizer)
    is_built_in = chosen in ("words", "japanese")
    if stop_words is None:
        stop_words = tokenizing.default_stop_words(str(chosen)) if is_built_in else ()
    if min_documents is None:
        min_documents = min(5, len(file.cells) // 200) if is_built_in else 1
    names = _names(file.find("tags", "tag") or () if tags is None else tags)
    tag_tokens, tag_columns = read_tags(file, [TagColumn(name, tag_separator) for name in names], names)
    stop_words = tuple(sorted(map(as_label, stop_words)))
    layout = CorpusLayout(text, tag_columns, "own" if callable(chosen) else chosen, stop_words)
    words = cells.words(counts, layout, chosen)
    if not len(words):
        raise InputError(
            f"{path} has no words in {', '.join(map(repr, text))}. Stop words, numbers and lone letters do "
            "not count, unless you say --tokenizer spaces."
        )
    texts = pd.Series(cells.texts, dtype="str") if counts is None else None
    return FileCorpus(_cut_off(words, min_documents, max_share), tag_tokens, layout, _ids(file), words, texts)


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
    sheet, counts = _open(source, layout.text, names, format, vocabulary, needs_header=False)
    words = None
    # Any other column could be the text under a new name.
    has_others = set(map(name_key, sheet.cells.columns)) - {*ROW_LABELS, *map(name_key, names)}
    if sheet.find(*names) and not sheet.find(*layout.text) and (tags is not None or not has_others):
        _log.warning("%s has no column %r, so only its tags are used.", sheet.path, layout.text[0])
    else:
        words = _Cells(sheet, layout.text if counts is None else ()).words(
            counts, layout, tokenizer or layout.tokenizer
        )
    use_tags = tags is not None or words is None or (not len(words) and sheet.find(*names))
    tag_tokens, _ = read_tags(sheet, layout.tags if use_tags else (), names)
    words = Tokens.empty(len(sheet.cells)) if words is None else words
    return FileCorpus(words, tag_tokens, layout, _ids(sheet))


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def _ids(sheet: Sheet) -> tuple[str, ...] | None:
    return None if (ids := sheet.ids()) is None else tuple(ids.tolist())


def _open(
    source: Source,
    text: Sequence[str],
    tags: Sequence[str],
    form: Format | None,
    vocabulary: FilePath | None,
    *,
    needs_header: bool,
) -> tuple[Sheet, Tokens | None]:
    """A row for each document, and their words if the file has counted them."""
    formats.require_choice("format", form, Format)
    wanted, content = Wanted([*text, *tags], "--text"), b""
    if form not in (None, "table") or (not needs_header and formats.may_be_plain_text(source.path)):
        content = source.content()
        form = form or formats.format_of(source.path, content, wanted)
    if form in ("uci", "ldac"):
        counts = read_counts(source, content.decode(), form, vocabulary)
        return Sheet(source.path, pd.DataFrame(index=1 + np.arange(len(counts.lengths))), "document"), counts
    if vocabulary:
        raise InputError(f"--vocabulary is for UCI or LDA-C counts, and {source.path} holds neither.")
    if form == "lines" or source.path.is_dir():
        sheet = (
            formats.read_lines(source.path, content, text[0])
            if form == "lines"
            else formats.read_folder(source, text[0])
        )
        return replace(sheet, cells=sheet.cells.assign(**dict.fromkeys(text[1:]))), None
    sheet = formats.read_sheet(source, wanted, content)
    return replace(sheet, cells=sheet.cells.dropna()) if sheet.separator == NO_SEPARATOR else sheet, None


class _Cells:
    """The columns of words: each cell a string, or a list of tokens if that is what it holds."""

    def __init__(self, sheet: Sheet, names: Sequence[str]) -> None:
        found = (refuse_nested(sheet, sheet.column(name, "--text")) for name in names)
        self.sheet, self.columns = sheet, [cells.astype(object).map(_text_or_tokens) for cells in found]
        strings = (cells[[isinstance(cell, str) for cell in cells]] for cells in self.columns)
        self.strings = [cells for cells in strings if len(cells)]
        rows = zip(*self.columns, strict=True)
        self.texts = ["\n".join(c if isinstance(c, str) else " ".join(c) for c in row) for row in rows]

    def choose(self, tokenizer: Tokenizer | Split | None) -> Tokenizer | Split | Literal["own"]:
        if not self.columns or not (tokenizer or self.strings):
            return "own"
        n_lists = sum(isinstance(cell, list) and len(cell) > 1 for cell in self.columns[0])
        if tokenizer is None and len(self.columns) == 1 and n_lists > len(self.strings[0]):
            raise self.sheet.complaint(self.strings[0], "is text among lists of tokens. Make it a list too.")
        return tokenizer or tokenizing.choose_tokenizer(self.texts)

    def words(
        self, counts: Tokens | None, layout: CorpusLayout, tokenizer: Tokenizer | Split | Literal["own"]
    ) -> Tokens:
        sheet = self.sheet
        if counts is not None:
            tokens = without(counts, layout.stop_words)
        elif tokenizer != "own":
            tokens = tokenize(self.texts, tokenizer, layout.stop_words, layout.word_rules)
        elif self.strings:
            raise sheet.complaint(
                self.strings[0],
                "is text, but the model was fitted on your own tokens. Give each document as a list of "
                "tokens, or pass the same tokeniser again in Python.",
            )
        else:
            lists = map(chain.from_iterable, zip(*self.columns, strict=True))
            tokens = without(Tokens.from_tokens(lists), layout.stop_words)
        if len(empty := sheet.cells.index[tokens.lengths == 0]) and len(tokens):
            _log.warning(
                "%s: %d document(s) have no words, the first at %s %d. They keep their rows.",
                *(sheet.path, len(empty), sheet.unit, empty[0]),
            )
        return tokens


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
