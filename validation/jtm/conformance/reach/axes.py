"""The axes along which a topic model's code can break, and the shapes that lie on none.

Each axis pushes one quantity past the thresholds at which programs switch method or overflow a type. Its
other sizes and priors follow, so that a fault stays visible and a chain from any start still settles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kensan.validation.jtm.conformance.reach.designs import Design, Trial


@dataclass(frozen=True)
class Axis:
    #: With {} for a value, and {half} for a count in one of two topics.
    label: str
    #: From the ordinary to the extreme.
    values: tuple[float, ...]
    design: Callable[..., Design]
    #: Where any trial lies on this axis.
    measure: Callable[[Trial], float]
    #: A value that is so ordinary that nothing breaks there.
    origin: float

    def case(self, value: float) -> "Case":
        return Case(
            self.label.format(f"{value:,g}", half=f"{value / 2:,.0f}"), self.design(value), self, value
        )


class Case(NamedTuple):
    name: str
    design: Design
    axis: Axis | None = None
    value: float = 0

    @property
    def n_tokens(self) -> int:
        return self.design.n_filled * sum(self.design.lengths)

    def enlarged(self) -> "Case | None":
        """The same with up to twelve times the documents and types, if that is much larger and still fits."""
        design = self.design
        times = min(12, 120_000 // self.n_tokens, 10**7 // (self.n_tokens * design.n_topics))
        if times < 3 or (design.n_types and times * sum(design.n_types) * design.n_topics > 10**6):
            return None
        n_types = design.n_types and (times * design.n_types[0], times * design.n_types[1])
        larger = replace(design, n_filled=times * design.n_filled, n_types=n_types)
        return Case(f"{self.name}, enlarged", larger)


def _topics(n_topics: int) -> Design:
    prior = float(np.clip(round(2 / n_topics, 3), 0.05, 0.7))
    length = int(min(40, n_topics * prior + 2))
    n_words = np.clip(600_000 // n_topics, 600, 2400)
    priors = prior, round(1.2 * prior, 4), round(0.9 * prior, 4)
    return Design(
        n_topics, int(n_words // length), (length, length // 2), priors=priors, repeats=length * 0.6
    )


def _types(n_types: int) -> Design:
    """Beta shrinks as the vocabulary grows, or no type would be used twice."""
    beta = float(f"{min(0.5, 200 / n_types):.2g}")
    return Design(4, priors=(20.0, beta, round(0.7 * beta, 6)), n_types=(n_types, n_types))


def _documents(n_documents: int) -> Design:
    return Design(3, n_filled=min(n_documents, 601), n_documents=n_documents, priors=(0.6, 0.7, 0.5))


def _tokens(n_words: int) -> Design:
    """With two topics, a total sits right at half the tokens: 256 and 65,536 are met exactly."""
    return Design(2, n_words // 2, (2, 2), ragged=False, priors=(0.6, 0.7, 0.8))


def _length(length: int) -> Design:
    """An alpha of half a count holds the counts together, but would not if they wrapped around."""
    priors = length / 4, 0.7, 0.8
    return Design(2, max(1, 15_000 // length), (length, length // 10), ragged=False, priors=priors)


def _frequency(count: int) -> Design:
    """As for long documents. A lone type's factor is 1 whatever beta is, so there it can be small."""
    n_types = max(1, 9000 // count)
    prior = count / (4 if n_types > 1 else 40)
    priors = 0.9, prior, 1.25 * prior
    return Design(2, n_types * count // 4, (4, 4), False, priors, n_types=(n_types, n_types))


def _alpha(alpha: float) -> Design:
    n_topics = int(np.clip(0.05 / alpha, 4, 50))
    return Design(n_topics, 1200, (2, 1), priors=(alpha, 50.0, 60.0), n_types=(11, 7))


def _beta(beta: float) -> Design:
    n_topics = int(np.clip(0.04 / beta, 4, 40))
    n_types = round(500 / (n_topics * beta))
    return Design(n_topics, 300, (4, 3), priors=(20.0, beta, 1.5 * beta), n_types=(n_types, n_types // 2))


def _longest(trial: Trial) -> float:
    return int(trial.problem.corpus.words.lengths.max())


def _commonest(trial: Trial) -> float:
    return int(np.bincount(trial.problem.types).max())


AXES = (
    Axis(
        "{} topics",
        (2, 8, 21, 32, 43, 83, 128, 163, 256, 323, 1024, 2203),
        _topics,
        lambda t: t.problem.n_topics,
        2,
    ),
    Axis("{} types", (300, 5000, 70_000), _types, lambda t: t.problem.corpus.words.n_types, 16),
    Axis("{} documents", (300, 5000, 70_000), _documents, lambda t: t.problem.corpus.n_documents, 16),
    Axis(
        "{} words in all (N_k near {half})",
        (512, 12_002, 131_072),
        _tokens,
        lambda t: len(t.problem.corpus.words),
        64,
    ),
    Axis("documents of {} words (N_dk over {half})", (70, 640, 5000, 132_000), _length, _longest, 10),
    Axis("a type used {} times (N_kv near {half})", (680, 144_000), _frequency, _commonest, 16),
    Axis("alpha = {}", (0.05, 0.01, 0.001), _alpha, lambda t: np.min(t.problem.priors.alpha), 0.5),
    Axis("beta = {}", (0.05, 0.01, 0.001), _beta, lambda t: np.min(t.problem.priors.beta), 0.5),
)

ORDINARY = Case("an ordinary corpus", Design())

SHAPES = (
    Case("one topic", Design(1, 20)),
    Case("one token", Design(3, 1, (1, 0), ragged=False, n_types=(1, 1))),
    Case("one document", Design(3, 1, (2000, 1000), priors=(500.0, 0.6, 0.5))),
    Case("one word type and one tag type", Design(n_types=(1, 1))),
    Case("documents of one word", Design(n_filled=2400, lengths=(1, 1), ragged=False)),
    Case("empty documents, and some with tags alone", Design(n_documents=900, wordless=0.3)),
    Case("tag types but no tags", Design(lengths=(4, 0), n_types=(900, 5))),
    Case("more tags than words", Design(n_filled=300, lengths=(2, 12), priors=(1.5, 0.5, 0.35))),
    Case("more topics than tokens", Design(50, 3, (2, 1))),
    Case("large priors", Design(8, 1009, priors=(20.0, 30.0, 100.0))),
    Case("documents with hundreds of topics", Design(300, 5, (500, 100), priors=(0.6, 5.0, 6.0), repeats=60)),
    Case("types with hundreds of topics", Design(300, priors=(5.0, 0.6, 0.5), n_types=(5, 3))),
    Case(
        "alpha = 0.001 among 40,000 types (tiny weights)",
        Design(6, 8000, (3, 1), priors=(0.001, 5.0, 4.0), n_types=(40_000, 9000)),
    ),
    Case("24 topics in 30,000 tokens", Design(24, 2500, (9, 3), priors=(0.2, 0.15, 0.25), repeats=6)),
    Case("110 topics in 15,000 tokens", Design(110, 1000, (12, 3), priors=(0.06, 0.05, 0.07), repeats=7)),
    Case("100 topics with priors of 0.02", Design(100, priors=(0.02, 0.025, 0.018))),
    Case("700 topics with priors of 0.003", Design(700, 200, priors=(0.003, 0.004, 0.0025))),
)

#: Corpora as users have them. Only a chain that starts from the posterior can be judged on these.
LIFELIKE = tuple(
    Case(
        f"a lifelike corpus with {k} topics and priors {priors}",
        Design(k, n, lengths, True, priors, types, settles=False),
    )
    for k, n, lengths, priors, types in (
        (5, 500, (8, 2), (0.001, 0.001, 0.002), (5000, 300)),
        (10, 6, (1500, 20), (5.0, 0.1, 0.05), (800, 30)),
        (20, 150, (50, 3), (0.1, 0.01, 0.02), (2000, 100)),
        (100, 60, (80, 4), (0.05, 0.01, 0.01), (2000, 150)),
        (500, 25, (80, 6), (0.1, 0.01, 0.005), (500, 200)),
        # Small and large priors, crossed with long and short documents and with few and many topics.
        (3, 4, (6000, 1500), (0.001, 0.001, 0.001), (3000, 500)),
        (6, 20, (1000, 100), (50.0, 0.002, 5.0), (4000, 12)),
        (12, 2500, (6, 3), (0.01, 2.0, 0.002), (600, 2000)),
        (70, 12, (500, 300), (0.01, 0.5, 10.0), (300, 40)),
        (150, 2000, (2, 1), (3.0, 0.005, 0.1), (40, 9)),
    )
)

VECTORS = (
    Case("a vector alpha over 7 topics", Design(7, 6000, (2, 1), priors=(0.4, 2.0, 2.5), n_vectors=1)),
    Case("a vector alpha", Design(12, priors=(0.2, 0.25, 0.2), n_vectors=1)),
    Case("a vector alpha over 163 topics", replace(_topics(163), n_vectors=1)),
    Case("vectors for all priors", Design(n_vectors=3)),
    Case(
        "small vector priors",
        Design(70, 150, (30, 8), True, (0.01, 0.02, 0.03), (900, 300), n_vectors=3, settles=False),
    ),
)


def all_cases(enlarged: bool) -> list[Case]:
    """With `enlarged`, the small cases come again with many more documents, to show fainter faults."""
    cases = [
        ORDINARY,
        *(axis.case(value) for axis in AXES for value in axis.values),
        *SHAPES,
        *LIFELIKE,
        *VECTORS,
    ]
    return cases + [larger for case in cases if enlarged and (larger := case.enlarged())]
