import numpy as np
import pytest

from kensan.inputs.corpus import Corpus
from kensan.inputs.errors import InputError
from kensan.reference.jtm.new_documents import completion_log_likelihood, expected_theta

PHI, PSI = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.5, 0.5], [1.0, 0.0]])


def documents(words, tags=None):
    return Corpus.from_ids(words, tags, n_word_types=2, n_tag_types=2)


def test_theta_by_hand():
    """Word 0 is topic 0's with probability 3/4; tag 0 with 1/3; an empty document keeps its prior."""
    theta = expected_theta(documents([[0], [], []], [[], [0], []]), 1.0, PHI, PSI)
    assert theta[:, 0] == pytest.approx([(1 + 3 / 4) / 3, (1 + 1 / 3) / 3, 1 / 2])


def test_completion_by_hand():
    scores = completion_log_likelihood(documents([[0, 1], []]).words, np.full((2, 2), 0.5), PHI)
    assert scores == pytest.approx([np.log(0.6 * 0.4), 0])


def test_a_long_document_is_refused():
    with pytest.raises(InputError, match="40 tokens"):
        expected_theta(documents([[0] * 40]), 1.0, PHI, PSI)
