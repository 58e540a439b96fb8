"""Choosing the number of topics."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from kensan.fast.jtm.model import JointTopicModel
from kensan.fast.jtm.settings import in_range
from kensan.inputs.corpus import Corpus, as_corpus
from kensan.inputs.errors import InputError
from kensan.inputs.priors import PRIOR_NAMES

if TYPE_CHECKING:
    import pandas as pd

#: One document in so many is set aside.
_HELD_OUT_EVERY = 5


def compare_n_topics(
    corpus: Corpus, n_topics: Iterable[int], *, seed: int = 0, **options: Any
) -> "pd.DataFrame":
    """Fit each number of topics to four fifths of the documents, and score it on the rest by completion.

    Every row scores the same tokens. Log likelihoods are per token, so higher is better. `options` are the
    priors of :class:`~kensan.fast.jtm.model.JointTopicModel` and the arguments of its ``fit``.
    Ctrl-C returns the rows that were finished.
    """
    import pandas as pd

    if as_corpus(corpus).n_documents < _HELD_OUT_EVERY:
        raise InputError(f"Comparing needs at least {_HELD_OUT_EVERY} documents, not {corpus.n_documents}.")
    if not isinstance(n_topics, Iterable):
        raise InputError(f"n_topics must be a list of the numbers of topics to compare, not {n_topics!r}.")
    priors = {name: options.pop(name, None) for name in PRIOR_NAMES}
    models = [JointTopicModel(number, **priors) for number in n_topics]
    order = np.random.default_rng(in_range("seed", seed)).permutation(corpus.n_documents)
    test, train = (corpus.select(np.sort(part)) for part in np.split(order, [len(order) // _HELD_OUT_EVERY]))
    rows: dict[int, dict[str, float]] = {}
    for model in models:
        fit = model.fit(train, seed=seed, **options)
        if not fit.finished:
            break
        row = rows[model.n_topics] = {}
        scores = fit.held_out(test, seed=seed)
        for side, score in (("word", scores.words), ("tag", scores.tags)):
            if score.n_tokens:
                row[f"{side}_log_likelihood"] = score.per_token
                row[f"{side}_standard_error"] = score.standard_error
                row[f"{side}_perplexity"] = score.perplexity
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("n_topics")
