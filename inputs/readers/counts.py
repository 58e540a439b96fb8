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
    if lines.empty:
        raise InputError(f"{source.path} has no rows of data.")

    def refuse(numbers: np.ndarray | pd.Index, problem: str) -> None:
        if len(numbers):
            raise InputError(f"{source.path}, line {numbers[0]}: {abridged(lines[numbers[0]])} {problem}")

    def numbers_in(part: pd.Series, pattern: str, what: str) -> np.ndarray:
        refuse(part.index[~part.str.fullmatch(pattern)], f"is not {what}.")
        cells = arrow.list_flatten(arrow.ascii_split_whitespace(pa.array(part.str.replace(":", " "))))
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False).astype(np.int64)

    if form == "uci":
        head, body = lines.iloc[:3], lines.iloc[3:]
        sizes = numbers_in(head, _WHOLE, "the number of documents, of words or of entries")
        entries = numbers_in(body, rf"{_WHOLE}\s+{_WHOLE}\s+{_COUNT}", "a document, a word and a count")
        if len(sizes) < 3 or sizes[2] != len(body):
            refuse(head.index[-1:], f"is not the number of entries that follow, {len(body):,}.")
        documents, types, counts = (entries.reshape(-1, 3) - [1, 1, 0]).T
        n_documents, n_types, places = int(sizes[0]), int(sizes[1]), body.index
    else:
        flat = numbers_in(lines, rf"{_WHOLE}(?:\s+{_WHOLE}:{_COUNT})*", "a number of word:count pairs")
        lengths = lines.str.count(":").to_numpy()
        starts = np.cumsum(2 * lengths + 1) - (2 * lengths + 1)
        refuse(lines.index[flat[starts] != lengths], "does not begin with the number of its pairs.")
        types, counts = np.delete(flat, starts).reshape(-1, 2).T
        documents = np.repeat(np.arange(len(lengths)), lengths)
        n_documents, n_types, places = len(lengths), int(types.max(initial=0)) + 1, lines.index[documents]

    listed = Path(vocabulary) if vocabulary else _vocabulary_beside(source.path)
    listing = read_text(listed, source.encoding).rstrip().split("\n") if listed else []
    words = [line.split("\t")[0].strip() for line in listing]
    if words and form == "uci" and len(words) != n_types:
        raise InputError(f"{source.path} has {n_types:,} words, but {listed} lists {len(words):,}.")
    n_types = len(words) if words else n_types
    outside = (documents < 0) | (documents >= n_documents) | (types < 0) | (types >= n_types)
    refuse(places[outside], f"lies outside the {n_documents:,} documents and {n_types:,} words.")
    require_room(source.path, min(int(counts.sum()), MAX_TOKENS) + n_documents + 8 * n_types)
    matrix = sparse.coo_array((counts, (documents, types)), (n_documents, n_types))
    return Tokens.from_matrix(matrix, words or range(n_types))


def _vocabulary_beside(path: Path) -> Path | None:
    name = re.sub(r"(?i)\.gz$", "", path.name)
    stem = Path(name).stem
    names = name.replace("docword", "vocab"), f"{name}.vocab", f"{stem}.vocab", f"{stem}.tokens", "vocab.txt"
    found = (path.with_name(each + end) for each in names if each != name for end in ("", ".gz"))
    return next(filter(Path.is_file, found), None)
