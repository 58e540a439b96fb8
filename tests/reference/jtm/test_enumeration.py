import numpy as np
import pytest

from kensan import Corpus, InputError, Priors
from kensan.reference.jtm.collapsed import estimates, log_joint, update_priors
from kensan.reference.jtm.enumeration import enumerate_partitions, enumerate_posterior

CORPUS = Corpus.from_ids([[0, 0, 1], [], [2, 0]], [[0], [1], []], n_word_types=4, n_tag_types=2)
PRIORS = Priors(0.4, 0.7, 1.3)


def together(exact):
    topics = np.hstack([exact.word_topics, exact.tag_topics])
    return np.tensordot(exact.probabilities, topics[:, :, None] == topics[:, None, :], 1)


def test_the_joint_is_the_product_of_each_token_given_those_before():
    corpus = Corpus.from_ids([[0, 0]], [[1]], n_word_types=3, n_tag_types=2)
    first, second, tag = (1 / 2) * (1 / 3), (1.4 / 1.8) * (1.7 / 3.1), (0.4 / 2.8) * (1 / 2)
    assert log_joint(corpus, 2, PRIORS, [0, 0], [1]) == pytest.approx(np.log(first * second * tag))
    theta, phi, psi = estimates(corpus, 2, PRIORS, [0, 0], [1])
    assert (theta[0, 0], phi[0, 0], psi[1, 1]) == pytest.approx((2.4 / 3.8, 2.7 / 4.1, 2.3 / 3.6))


@pytest.mark.parametrize("n_topics", [1, 2, 5])
def test_partitions_give_the_same_posterior_as_all_assignments(n_topics):
    every, partitions = (f(CORPUS, n_topics, PRIORS) for f in (enumerate_posterior, enumerate_partitions))
    assert partitions.log_evidence == pytest.approx(every.log_evidence, abs=1e-12)
    np.testing.assert_allclose(together(partitions), together(every), atol=1e-12)


def test_an_empty_table_leaves_its_prior_and_an_empty_topic_stops_at_the_bound():
    corpus = Corpus.from_ids([[0, 1]], n_word_types=2, n_tag_types=3)
    updated = update_priors(corpus, 2, Priors(np.array([0.5, 0.5]), 0.7, 1.3), [0, 0], [])
    assert (updated.alpha[1], updated.gamma) == (1e-10, 1.3)


@pytest.mark.parametrize("enumerate_states", [enumerate_posterior, enumerate_partitions])
def test_too_many_states_are_refused(enumerate_states):
    with pytest.raises(InputError, match="2,097,152"):
        enumerate_states(Corpus.from_ids([[0] * 40], n_word_types=1), 30, PRIORS)
