"""A corpus: documents of words and tags, stored as flat arrays of ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Tokens:
    """The words, or the tags, of every document: document d holds ``ids[offsets[d]:offsets[d + 1]]``."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: tuple[str | int, ...]

    @classmethod
    def from_ids(cls, documents: Sequence[Sequence[int]], n_types: int) -> Self:
        ids = np.fromiter(chain.from_iterable(documents), np.int32)
        offsets = np.cumsum([0, *map(len, documents)], dtype=np.int64)
        return cls(ids, offsets, tuple(range(n_types)))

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
        return [self.ids[start:end].tolist() for start, end in pairwise(self.offsets)]

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents, each with words and tags. Either may be empty."""

    words: Tokens
    tags: Tokens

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

    @property
    def n_documents(self) -> int:
        return len(self.words.offsets) - 1
