import numpy as np
import pytest

from kensan.inputs.corpus import Corpus
from kensan.inputs.priors import Priors
from kensan.reference.jtm.models import explicit_model, marginal_model
from kensan.reference.jtm.simulation import log_density, simulate_prior

FLAT = Priors(1.0, 1.0, 1.0)  # on two components, a density of 1
POINT = {
    "theta": np.array([[0.25, 0.75]]),
    "phi": np.array([[0.9, 0.1], [0.3, 0.7]]),
    "psi": np.array([[0.4, 0.6], [0.8, 0.2]]),
    "z": np.array([0]),
    "y": np.array([1]),
}


@pytest.mark.parametrize(
    ("model", "word", "tag"),
    [
        (explicit_model, 0.25 * 0.1, 0.75 * 0.8),
        (marginal_model, 0.25 * 0.1 + 0.75 * 0.7, 0.25 * 0.4 + 0.75 * 0.8),
    ],
)
def test_densities_by_hand_with_and_without_tags(model, word, tag):
    tagged = Corpus.from_ids([[1]], [[0]], n_word_types=2, n_tag_types=2)
    assert log_density(model(tagged, 2, FLAT))(POINT) == pytest.approx(np.log(word * tag))
    assert log_density(model(Corpus.from_ids([[1]], n_word_types=2), 2, FLAT))(POINT) == pytest.approx(
        np.log(word)
    )


def test_simulated_corpora_have_the_given_lengths_and_follow_the_seed():
    corpus = Corpus.from_ids([[0, 0], [1]], [[], [0]], n_word_types=9, n_tag_types=4)
    first, second = (simulate_prior(corpus, 3, FLAT, draws=20, seed=5)["prior_predictive"] for _ in range(2))
    assert (first["w"].shape, first["x"].shape) == ((1, 20, 3), (1, 20, 1))
    assert first["w"].max() > 1
    assert first["w"].equals(second["w"])
