"""What every ``jtm.*`` request states: a corpus, the number of topics and the priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import PRIOR_NAMES, Priors
from kensan.reference.jtm.collapsed import Counts, counts
from kensan.validation.protocol.messages import PROTOCOL_VERSION, Request


@dataclass(frozen=True, eq=False)
class Problem:
    corpus: Corpus
    n_topics: int
    priors: Priors

    @classmethod
    def from_request(cls, request: Request) -> Self:
        corpus = Corpus.from_ids(
            request["words"],
            request["tags"],
            n_word_types=request["n_word_types"],
            n_tag_types=request["n_tag_types"],
        )
        priors = (np.array(request[name], np.float64)[()] for name in PRIOR_NAMES)
        return cls(corpus, request["n_topics"], Priors(*priors))

    @property
    def parts(self) -> tuple[Corpus, int, Priors]:
        """The first arguments of the reference's functions."""
        return self.corpus, self.n_topics, self.priors

    def request(self, task: str, **fields: Any) -> Request:
        return {"protocol": PROTOCOL_VERSION, "task": task, **self._fields, **fields}

    def sample_request(self, rng: np.random.Generator, burn_in: int, draws: int, thin: int) -> Request:
        seed = int(rng.integers(1, 2**31))
        return self.request("jtm.sample", seed=seed, burn_in=burn_in, draws=draws, thin=thin)

    def counts(self, topics: NDArray[np.integer]) -> Counts:
        """The tables for assignments that list the words, then the tags."""
        return counts(self.corpus, self.n_topics, *np.split(topics, [len(self.corpus.words)], axis=-1))

    @cached_property
    def documents(self) -> NDArray[np.int64]:
        """The document of each word, then of each tag."""
        return np.concatenate([self.corpus.words.documents, self.corpus.tags.documents])

    @cached_property
    def types(self) -> NDArray[np.int64]:
        """The type of each word, then of each tag, numbered after the word types."""
        words, tags = self.corpus.words, self.corpus.tags
        return np.concatenate([words.ids, tags.ids + words.n_types], dtype=np.int64)

    @cached_property
    def is_tag(self) -> NDArray[np.bool_]:
        return self.types >= self.corpus.words.n_types

    @property
    def n_cells(self) -> int:
        """Of the three tables together."""
        return self.n_topics * (self.corpus.n_documents + len(self.type_priors))

    @cached_property
    def type_priors(self) -> NDArray[np.float64]:
        """Beta for each word type, then gamma for each tag type."""
        sides = (self.corpus.words, self.priors.beta), (self.corpus.tags, self.priors.gamma)
        return np.concatenate([np.full(tokens.n_types, prior, np.float64) for tokens, prior in sides])

    @cached_property
    def total_priors(self) -> NDArray[np.float64]:
        """V beta and S gamma."""
        return np.array([part.sum() for part in np.split(self.type_priors, [self.corpus.words.n_types])])

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return {
            "n_topics": self.n_topics,
            "n_word_types": self.corpus.words.n_types,
            "n_tag_types": self.corpus.tags.n_types,
            **{name: np.asarray(getattr(self.priors, name)).tolist() for name in PRIOR_NAMES},
            "words": self.corpus.words.to_lists(),
            "tags": self.corpus.tags.to_lists(),
        }
