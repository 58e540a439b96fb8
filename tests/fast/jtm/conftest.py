import numpy as np
import pytest

from kensan import Corpus
from kensan.fast import JointTopicModel


@pytest.fixture(scope="session")
def planted():
    """Three topics with ten words and one tag each; every 20th document is empty."""
    rng = np.random.default_rng(0)
    words, tags = [], []
    for number in range(120):
        theta, size = rng.dirichlet([0.1] * 3), 0 if number % 20 == 0 else rng.integers(5, 60)
        words.append([f"{'abc'[k]}{rng.integers(10)}" for k in rng.choice(3, size, p=theta)])
        tags.append(["ABC"[k] for k in rng.choice(3, min(size, 2), p=theta)])
    return Corpus.from_tokens(words, tags)


@pytest.fixture(scope="session")
def fitted(planted):
    return JointTopicModel(3, 0.1, 0.05, 0.05).fit(planted, 200, chains=3)
