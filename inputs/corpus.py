"""A corpus: documents of words and tags, stored as flat arrays of ids."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kensan.inputs.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

type Token = str | int
type Documents = Iterable[Iterable[Token]]

#: Words and tags together, so that every count fits a signed 32-bit integer.
MAX_TOKENS = 2**31 - 1


def as_indices(name: str, values: ArrayLike, size: int) -> NDArray[np.integer]:
    """`values` as a flat array of whole numbers from 0 to ``size - 1``."""
    try:
        indices = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a flat list of whole numbers.") from None
    if indices.shape == (0,):
        return indices.astype(np.int32)
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise InputError(f"{name} must be a flat list of whole numbers, not {indices.dtype} {indices.shape}.")
    for extreme in (indices.min(), indices.max()):
        if not 0 <= extreme < size:
            raise InputError(f"{name} must be at least 0 and less than {size}, but one is {extreme}.")
    return indices


def _check_size(n_tokens: float) -> None:
    if n_tokens > MAX_TOKENS:
        raise InputError(f"The corpus has {n_tokens:,.0f} tokens; the limit is {MAX_TOKENS:,}.")


class _Vocabulary(tuple[Token, ...]):
    """Types that have been checked, so that a single new document costs nothing in proportion to them."""

    @classmethod
    def of(cls, vocabulary: Iterable[Any]) -> Self:
        if isinstance(vocabulary, cls):
            return vocabulary
        types = tuple(vocabulary)
        if not set(map(type, types)) <= {str, int}:
            for token in types:
                if isinstance(token, bool) or not isinstance(token, str | Integral):
                    raise InputError(f"A token must be a string or a whole number, not {token!r}.")
            types = tuple(str(token) if isinstance(token, str) else int(token) for token in types)
        if len(set(types)) < len(types):
            raise InputError("The vocabulary lists a type twice.")
        return cls(types)

    @cached_property
    def ids(self) -> dict[Token, int]:
        return dict(zip(self, count()))

    def __getstate__(self) -> None:
        """The ids are not worth sending to a worker."""


class _Positions(_Vocabulary):
    """The numbers of a matrix's unnamed columns, which mean nothing beside another vocabulary."""


def _column_types(counts: Any, vocabulary: Iterable[Token] | None, n_columns: int) -> tuple[Token, ...]:
    """The type that each column of a matrix counts."""
    if vocabulary is None:
        labels = tuple(getattr(counts, "columns", range(n_columns)))
        return _Positions(range(n_columns)) if labels == tuple(range(n_columns)) else labels
    if isinstance(vocabulary, set | frozenset):
        raise InputError("A set has no order: give the vocabulary as a list, in the order of the columns.")
    if not isinstance(vocabulary, Mapping):
        return tuple(vocabulary)
    # CountVectorizer's vocabulary_ maps types to columns, and gensim's Dictionary columns to types.
    for by_column in {column: token for token, column in vocabulary.items()}, vocabulary:
        if set(by_column) == set(range(len(vocabulary))):
            return tuple(by_column[column] for column in range(len(vocabulary)))
    raise InputError("A vocabulary that is a dict must pair each type with its column's number, from 0.")


def _counts(counts: Any) -> Any:
    """A matrix as float CSR. Repeated entries are added up only then, since small integers would overflow."""
    from scipy import sparse

    if np.ma.is_masked(counts):
        raise ValueError("some are masked")
    counts = counts if sparse.issparse(counts) else np.asarray(counts)
    if counts.dtype.kind not in "biufO" or counts.ndim != 2:
        raise ValueError(f"it is {counts.dtype} of shape {counts.shape}")
    if not sparse.issparse(counts):
        return sparse.csr_array(counts.astype(float, copy=False))
    if counts.format == "csr":
        return sparse.csr_array((counts.data.astype(float), counts.indices, counts.indptr), counts.shape)
    entries = counts.tocoo()
    return sparse.csr_array((entries.data.astype(float), entries.coords), counts.shape)


def _read_only(values: NDArray[Any], dtype: type) -> NDArray[Any]:
    # Compiled code trusts these arrays, so they must stay as they were when checked.
    frozen: NDArray[Any] = np.ascontiguousarray(values, dtype)
    if frozen is values and frozen.flags.writeable:
        frozen = frozen.copy()
    frozen.flags.writeable = False
    return frozen


def _require_comparable(known: tuple[Token, ...], new: tuple[Token, ...]) -> None:
    if isinstance(new, _Positions):
        raise InputError(
            f"The new matrix has {len(new)} unnamed columns, but the fit has {len(known)} types, starting "
            f"with {known[0]!r}. Give both the same columns, or name the columns with their vocabulary."
        )
    if set(map(type, new)).isdisjoint(map(type, known)):
        raise InputError(
            f"The new documents have types such as {new[0]!r}, but the fit has types such as {known[0]!r}. "
            "Give both as words, or both as numbers."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Tokens:
    """The words, or the tags, of every document: document d holds ``ids[offsets[d]:offsets[d + 1]]``."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: tuple[str | int, ...]
    #: How many tokens were skipped because the vocabulary lacks them.
    unseen: int = 0

    def __post_init__(self) -> None:
        vocabulary = _Vocabulary.of(self.vocabulary)
        ids = as_indices("Token ids", self.ids, len(vocabulary))
        _check_size(len(ids))
        offsets = as_indices("Document offsets", self.offsets, len(ids) + 1)
        if not len(offsets) or offsets[0] or offsets[-1] != len(ids) or (offsets[1:] < offsets[:-1]).any():
            raise InputError(f"Document offsets must rise from 0 to the number of tokens, {len(ids)}.")
        object.__setattr__(self, "vocabulary", vocabulary)
        object.__setattr__(self, "ids", _read_only(ids, np.int32))
        object.__setattr__(self, "offsets", _read_only(offsets, np.int64))

    @classmethod
    def from_ids(cls, documents: Sequence[Sequence[int]], n_types: int) -> Self:
        ids = np.array(list(chain.from_iterable(documents)))
        offsets = np.cumsum([0, *map(len, documents)], dtype=np.int64)
        return cls(ids, offsets, tuple(range(n_types)))

    @classmethod
    def from_tokens(cls, documents: Documents, kind: str = "tokens") -> Self:
        """Number the types in order of first appearance. `documents` is read once, and may be a generator."""
        if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
            raise InputError(f"Expected a list of documents, not {type(documents).__name__}.")
        index: dict[Token, int] = defaultdict(count().__next__)
        ids, offsets = array("i"), array("q", [0])
        for number, document in enumerate(documents):
            if isinstance(document, str | bytes | Mapping) or not isinstance(document, Iterable):
                raise InputError(
                    f"Document {number} is {document!r:.40}, not a list of {kind}. "
                    "Split text into tokens first, and give an empty document as []."
                )
            if isinstance(document, set | frozenset):
                document = sorted(document, key=str)  # a set's order differs from one process to the next
            try:
                ids.fromlist(list(map(index.__getitem__, document)))
            except TypeError as error:
                raise InputError(f"Document {number} must hold strings or whole numbers: {error}.") from None
            offsets.append(len(ids))
        flat = np.frombuffer(memoryview(ids).toreadonly(), np.int32)
        return cls(flat, np.array(offsets), tuple(index))

    @classmethod
    def from_matrix(cls, counts: Any, vocabulary: Iterable[Token] | None = None) -> Self:
        """From a documents x types matrix of counts, sparse or dense."""
        try:
            matrix = _counts(counts)
        except (TypeError, ValueError) as error:
            raise InputError(f"Expected a documents x types matrix of counts: {error}.") from None
        bad = matrix.data[(matrix.data < 0) | (matrix.data != np.round(matrix.data))]
        if bad.size:
            raise InputError(f"Counts must be whole numbers, 0 or more, not {bad[0]}. TF-IDF is not a count.")
        _check_size(matrix.data.sum())
        n_types = matrix.shape[1]
        types = _column_types(counts, vocabulary, n_types)
        if len(types) != n_types:
            raise InputError(f"The matrix has {n_types} columns, but the vocabulary {len(types)} types.")
        repeats = matrix.data.astype(np.int64)
        offsets = np.concatenate([[0], np.cumsum(repeats)])[matrix.indptr]
        return cls(np.repeat(matrix.indices, repeats), offsets, types)

    @classmethod
    def empty(cls, n_documents: int, vocabulary: tuple[Token, ...] = ()) -> Self:
        return cls(np.zeros(0, np.int32), np.zeros(n_documents + 1, np.int64), vocabulary)

    @property
    def n_types(self) -> int:
        return len(self.vocabulary)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @property
    def documents(self) -> NDArray[np.int64]:
        """The document of each token."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def to_lists(self) -> list[list[int]]:
        ids = self.ids.tolist()
        return [ids[start:end] for start, end in pairwise(self.offsets.tolist())]

    def presence(self) -> Any:
        """Which documents hold which types, as a sparse matrix that is stored by type."""
        from scipy import sparse

        shape = len(self.lengths), self.n_types
        present = sparse.csr_array((np.ones(len(self), bool), self.ids, self.offsets), shape).tocsc()
        present.sum_duplicates()
        return present

    def keep(self, mask: NDArray[np.bool_]) -> "Tokens":
        """The tokens where `mask` is true, in the same documents."""
        offsets = np.searchsorted(np.flatnonzero(mask), self.offsets)
        return Tokens(self.ids[mask], offsets, self.vocabulary, self.unseen)

    def select(self, documents: NDArray[np.integer]) -> "Tokens":
        lengths = self.lengths[documents]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.arange(offsets[-1]) + np.repeat(self.offsets[documents] - offsets[:-1], lengths)
        return Tokens(self.ids[positions], offsets, self.vocabulary)

    def align(self, other: "Tokens") -> "Tokens":
        """`other` in this vocabulary. Tokens of other types are skipped, and counted in `unseen`."""
        if other.vocabulary is self.vocabulary or other.vocabulary == self.vocabulary:
            return other
        if self.n_types and other.n_types:
            _require_comparable(self.vocabulary, other.vocabulary)
        index = _Vocabulary.of(self.vocabulary).ids
        new_ids = np.array([index.get(token, -1) for token in other.vocabulary], np.int32)
        known = other.keep((new_ids >= 0)[other.ids])
        unseen = other.unseen + len(other) - len(known)
        return Tokens(new_ids[known.ids], known.offsets, self.vocabulary, unseen)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        skipped = f", {self.unseen:,} unseen" if self.unseen else ""
        return f"<{len(self):,} tokens of {self.n_types:,} types{skipped}>"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents, each with words and tags. Either may be empty."""

    words: Tokens
    tags: Tokens

    def __post_init__(self) -> None:
        if not isinstance(self.words, Tokens) or not isinstance(self.tags, Tokens):
            raise InputError("To build a corpus from lists of tokens, call Corpus.from_tokens(words, tags).")
        if len(self.tags.offsets) != len(self.words.offsets):
            raise InputError(
                f"There are words for {self.n_documents} documents but tags for {len(self.tags.offsets) - 1}."
            )
        _check_size(len(self.words) + len(self.tags))

    @classmethod
    def from_ids(
        cls,
        words: Sequence[Sequence[int]],
        tags: Sequence[Sequence[int]] | None = None,
        *,
        n_word_types: int,
        n_tag_types: int = 0,
    ) -> Self:
        """Keep the given ids, and the types that no document uses."""
        tags = [[]] * len(words) if tags is None else tags
        return cls(Tokens.from_ids(words, n_word_types), Tokens.from_ids(tags, n_tag_types))

    @classmethod
    def from_tokens(cls, words: Documents | None = None, tags: Documents | None = None) -> Self:
        """From a list of strings or whole numbers for each document. Words or tags may be left out."""
        return cls._from_sides(
            None if words is None else Tokens.from_tokens(words),
            None if tags is None else Tokens.from_tokens(tags, "tags"),
        )

    @classmethod
    def from_matrices(
        cls,
        words: Any,
        tags: Any = None,
        *,
        word_vocabulary: Iterable[Token] | None = None,
        tag_vocabulary: Iterable[Token] | None = None,
    ) -> Self:
        """From documents x types matrices of counts, such as ``CountVectorizer``'s output."""
        return cls._from_sides(
            None if words is None else Tokens.from_matrix(words, word_vocabulary),
            None if tags is None else Tokens.from_matrix(tags, tag_vocabulary),
        )

    @classmethod
    def from_dataframe(
        cls, frame: "pd.DataFrame", words: str | None = "words", tags: str | None = None
    ) -> Self:
        """From one row for each document, with lists of tokens in the named columns. Missing means empty."""

        def cells(column: str | None) -> Documents | None:
            if column is None:
                return None
            if column not in frame.columns:
                raise InputError(f"There is no column {column!r}; the columns are {list(frame.columns)}.")
            gaps = frame[column].isna()
            return ([] if gap else cell for cell, gap in zip(frame[column], gaps, strict=True))

        return cls.from_tokens(cells(words), cells(tags))

    @classmethod
    def _from_sides(cls, words: Tokens | None, tags: Tokens | None) -> Self:
        if words is not None:
            return cls(words, Tokens.empty(len(words.lengths)) if tags is None else tags)
        if tags is None:
            raise InputError("A corpus needs words, tags or both.")
        return cls(Tokens.empty(len(tags.lengths)), tags)

    @property
    def n_documents(self) -> int:
        return len(self.words.offsets) - 1

    def select(self, documents: ArrayLike) -> "Corpus":
        """The documents with these numbers, in this order, with the same vocabularies."""
        numbers = as_indices("Document numbers", documents, self.n_documents)
        return Corpus(self.words.select(numbers), self.tags.select(numbers))

    def align(self, other: "Corpus") -> "Corpus":
        """`other` in this corpus's vocabularies; each side's ``unseen`` counts what was skipped."""
        other = as_corpus(other)
        return Corpus(self.words.align(other.words_for(self)), self.tags.align(other.tags))

    def words_for(self, fitted: "Corpus") -> Tokens:
        """The words to hold against a fit's vocabulary. Documents from a file are split as the fit's were."""
        return self.words

    def encode(self, words: Documents | None = None, tags: Documents | None = None) -> "Corpus":
        """New documents in this corpus's vocabularies, as by :meth:`align`."""
        return self.align(Corpus.from_tokens(words, tags))

    def __repr__(self) -> str:
        return f"Corpus({self.n_documents:,} documents, words={self.words}, tags={self.tags})"


def as_corpus(value: object) -> Corpus:
    if not isinstance(value, Corpus):
        raise InputError(f"Expected a Corpus, not {type(value).__name__}: see Corpus.from_tokens.")
    return value
