"""Corpora that are counted already: UCI bag-of-words and LDA-C."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as arrow
from scipy import sparse

from kensan.inputs.corpus import MAX_TOKENS, Tokens
from kensan.inputs.errors import InputError
from kensan.inputs.readers.files import FilePath, read_text, require_room
from kensan.inputs.readers.formats import Source
from kensan.inputs.readers.sheets import abridged

_WHOLE = r"[0-9]{1,9}"
_COUNT = rf"{_WHOLE}(?:\.0*)?"


def read_counts(source: Source, text: str, form: str, vocabulary: FilePath | None) -> Tokens:
    """Without a vocabulary, the types are numbers that count from 0, as in a matrix."""
    lines = pd.Series(text.split("\n"), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1)[(lines != "").to_numpy()]
    file = _Lines(source.path, lines)
    listed = Path(vocabulary) if vocabulary else _vocabulary_beside(source.path)
    words = listed and [
        line.split("\t")[0].strip() for line in read_text(listed, source.encoding).rstrip().split("\n")
    ]
    (documents, types, counts, line_numbers), (n_documents, n_types) = (
        file.uci() if form == "uci" else file.ldac()
    )
    if words and form == "uci" and len(words) != n_types:
        raise InputError(f"{source.path} has {n_types:,} words, but {listed} lists {len(words):,}.")
    n_types = len(words) if words else n_types
    outside = (documents < 0) | (documents >= n_documents) | (types < 0) | (types >= n_types)
    file.refuse(line_numbers[outside], f"lies outside the {n_documents:,} documents and {n_types:,} words.")
    require_room(source.path, min(int(counts.sum()), MAX_TOKENS) + n_documents + 8 * n_types)
    matrix = sparse.coo_array((counts, (documents, types)), (n_documents, n_types))
    return Tokens.from_matrix(matrix, words or range(n_types))


def _vocabulary_beside(path: Path) -> Path | None:
    name = re.sub(r"(?i)\.gz$", "", path.name)
    stem = Path(name).stem
    names = name.replace("docword", "vocab"), f"{name}.vocab", f"{stem}.vocab", f"{stem}.tokens", "vocab.txt"
    found = (path.with_name(each + end) for each in names if each != name for end in ("", ".gz"))
    return next(filter(Path.is_file, found), None)


type _Entries = tuple[tuple[np.ndarray, ...], tuple[int, int]]


class _Lines:
    """Each format gives every entry's document, type, count and line, and the shape of the matrix."""

    def __init__(self, path: Path, lines: pd.Series) -> None:
        self.path, self.lines = path, lines
        if lines.empty:
            raise InputError(f"{path} has no rows of data.")

    def refuse(self, numbers: np.ndarray | pd.Index, problem: str) -> None:
        if len(numbers):
            raise InputError(f"{self.path}, line {numbers[0]}: {abridged(self.lines[numbers[0]])} {problem}")

    def numbers(self, lines: pd.Series, pattern: str, form: str) -> np.ndarray:
        self.refuse(lines.index[~lines.str.fullmatch(pattern)], f"is not {form}.")
        cells = arrow.list_flatten(arrow.ascii_split_whitespace(pa.array(lines.str.replace(":", " "))))
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False).astype(np.int64)

    def uci(self) -> _Entries:
        head, body = self.lines.iloc[:3], self.lines.iloc[3:]
        sizes = self.numbers(head, _WHOLE, "the number of documents, of words or of entries")
        entries = self.numbers(body, rf"{_WHOLE}\s+{_WHOLE}\s+{_COUNT}", "a document, a word and a count")
        if len(sizes) < 3 or sizes[2] != len(body):
            self.refuse(head.index[-1:], f"is not the number of entries that follow, {len(body):,}.")
        documents, types, counts = entries.reshape(-1, 3).T
        return (documents - 1, types - 1, counts, body.index.to_numpy()), (int(sizes[0]), int(sizes[1]))

    def ldac(self) -> _Entries:
        flat = self.numbers(self.lines, rf"{_WHOLE}(?:\s+{_WHOLE}:{_COUNT})*", "a number of word:count pairs")
        lengths = self.lines.str.count(":").to_numpy()
        starts = np.cumsum(2 * lengths + 1) - (2 * lengths + 1)
        self.refuse(self.lines.index[flat[starts] != lengths], "does not begin with the number of its pairs.")
        types, counts = np.delete(flat, starts).reshape(-1, 2).T
        documents = np.repeat(np.arange(len(lengths)), lengths)
        shape = len(lengths), int(types.max(initial=0)) + 1
        return (documents, types, counts, self.lines.index.to_numpy()[documents]), shape
