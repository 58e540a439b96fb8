from functools import partial

import numpy as np
import pytest

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm.enumeration import enumerate_posterior
from kensan.reference.jtm.gibbs import block_sweep, conditional, sweep
from kensan.validation.core.draws import Exact, Sampled
from kensan.validation.core.posteriors import compare_posteriors
from kensan.validation.core.results import Verdict


def test_the_conditional_by_hand():
    p = conditional(np.array([2, 0]), np.array([1, 0]), np.array([3, 1]), 0.5, 0.25, 1.0)
    weights = np.array([2.5 * 1.25 / 4, 0.5 * 0.25 / 2])
    assert p == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("step", [sweep, partial(block_sweep, blocks=3)], ids=["plain", "blocks"])
def test_sweeps_sample_the_enumerated_posterior(step):
    # Two tag types in three blocks leave one block empty.
    corpus = Corpus.from_ids([[0, 0], [3]], [[1], [1]], n_word_types=4, n_tag_types=2)
    priors = Priors(np.array([0.6, 1.2]), 0.4, np.array([1.5, 0.5]))
    rng, state, draws = np.random.default_rng(0), ([0, 0, 0], [0, 0]), []
    for _ in range(6000):
        state = step(corpus, 2, priors, *state, rng)
        draws.append(np.concatenate(state))
    exact = enumerate_posterior(corpus, 2, priors)

    def together(topics):
        first, second = np.triu_indices(5, 1)
        return topics[:, first] == topics[:, second]

    expected = exact.probabilities @ together(np.hstack([exact.word_topics, exact.tag_topics]))
    result = compare_posteriors(
        Sampled("Gibbs", {"together": [together(np.array(draws))]}),
        Exact("exact", {"together": expected}),
        1e-4,
    )
    assert result.verdict is Verdict.PASS, result.summary
