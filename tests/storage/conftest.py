import numpy as np
import pandas as pd
import pytest

from kensan import Corpus, kernels
from kensan.fast import GaussianProcess, JointTopicModel


@pytest.fixture(scope="session")
def corpus():
    words = [["New York", "猫", "a", "a"], [], ["a", "<script>", "New York", ""]]
    return Corpus.from_tokens(words, [[1990, "1990"], ["nul\0"], []])


@pytest.fixture(scope="session")
def fits(corpus):
    x = pd.DataFrame({"a": np.arange(12.0), "b": np.arange(12.0) % 5})
    y = np.sin(x["a"] / 2) + x["b"]
    gp = GaussianProcess(kernels.RBF(2.0, [3.0, 4.0]) + kernels.Linear(columns=["b"]), 0.1, mean="linear")
    return {
        "topics": JointTopicModel(3, alpha="vector", beta=0.5).fit(
            corpus, 30, chains=2, keep_assignments=True
        ),
        "exact": gp.condition(x, y),
        "inducing": gp.condition(x, y, inducing=4),
    }
