"""The settings of a fit, and the limits on what can be asked for."""

from dataclasses import dataclass

import numpy as np

from kensan.fast.jtm.priors.fixed_point import MAX_PRIOR, MIN_PRIOR
from kensan.inputs.corpus import Corpus, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.parameters import whole_number
from kensan.inputs.priors import PRIOR_NAMES, Concentration, Priors

#: The most entries in theta, phi or psi, and in the kept assignments of a fit.
MAX_ENTRIES = 2**31
MAX_DRAWS = 10**8
MAX_SEED = 2**63 - 1
#: The least and the most of each whole number that can be asked for.
_RANGES = {"n_topics": (1, 30_000), "seed": (0, MAX_SEED), "burn_in": (0, 10**9)}
_RANGES |= dict.fromkeys(["sweeps", "thin"], (1, 10**9))
_RANGES |= dict.fromkeys(["chains", "threads", "blocks"], (1, 256))
#: Where the sparse kernel overtakes the dense one, on news and abstracts.
MAX_DENSE_TOPICS = 128


def in_range(name: str, value: object) -> int:
    return whole_number(name, value, *_RANGES[name])


def choose_kernel(kernel: str, n_topics: int) -> str:
    if kernel not in ("auto", "dense", "sparse"):
        raise InputError(f"kernel must be 'auto', 'dense' or 'sparse', not {kernel!r}.")
    if kernel == "auto":
        return "dense" if n_topics <= MAX_DENSE_TOPICS else "sparse"
    return kernel


def check_prior_range(name: str, prior: Concentration) -> None:
    for value in (prior,) if isinstance(prior, float) else (prior.min(initial=1), prior.max(initial=1)):
        if not MIN_PRIOR <= value <= MAX_PRIOR:
            raise InputError(f"{name} must lie between {MIN_PRIOR:g} and {MAX_PRIOR:g}, not {value:g}.")


def check_problem(corpus: Corpus, n_topics: int, priors: Priors) -> None:
    as_corpus(corpus)
    in_range("n_topics", n_topics)
    priors.check_sizes(n_topics, corpus.words.n_types, corpus.tags.n_types)
    for name in PRIOR_NAMES:
        check_prior_range(name, getattr(priors, name))
    sizes = corpus.n_documents, corpus.words.n_types, corpus.tags.n_types
    for what, size in zip(("documents", "word types", "tag types"), sizes, strict=True):
        if size * int(n_topics) > MAX_ENTRIES:
            raise InputError(f"{n_topics:,} topics x {size:,} {what} is past the limit of {MAX_ENTRIES:,}.")


def stream_key(seed: int, chain: int = 0) -> np.uint64:
    return np.random.SeedSequence(seed, spawn_key=(chain, 1)).generate_state(1, np.uint64)[0]


@dataclass(frozen=True)
class Settings:
    """The arguments of :meth:`~kensan.fast.jtm.model.JointTopicModel.fit`, with the defaults filled in."""

    sweeps: int
    burn_in: int
    thin: int
    chains: int
    threads: int
    blocks: int
    seed: int
    kernel: str
    keep_assignments: bool

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name in _RANGES:
                object.__setattr__(self, name, in_range(name, value))
        object.__setattr__(self, "keep_assignments", bool(self.keep_assignments))
        if self.burn_in > self.sweeps:
            raise InputError(f"sweeps includes burn_in, so {self.sweeps} cannot be less than {self.burn_in}.")
        if self.kernel not in ("dense", "sparse"):
            raise InputError(f"kernel must be 'dense' or 'sparse', not {self.kernel!r}.")

    def kept(self, sweeps: range) -> range:
        """Which of these sweeps, numbered from 0, are recorded."""
        first = self.burn_in + self.thin - 1
        return range(max(first, sweeps.start + (first - sweeps.start) % self.thin), sweeps.stop, self.thin)

    def check_storage(self, corpus: Corpus) -> None:
        n_draws = self.chains * len(self.kept(range(self.sweeps)))
        if n_draws > MAX_DRAWS:
            raise InputError(f"{n_draws:,} kept draws is past the limit of {MAX_DRAWS:,}: raise thin.")
        n_kept = n_draws * (len(corpus.words) + len(corpus.tags))
        if self.keep_assignments and n_kept > MAX_ENTRIES:
            raise InputError(f"{n_kept:,} kept assignments is past the limit of {MAX_ENTRIES:,}: raise thin.")
