"""Simulated inputs of two sizes, and the objects made from them. Each is made when it is first used."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

import kensan


class Size(NamedTuple):
    documents: int
    word_types: int
    tag_types: int
    topics: int
    rows: int
    inputs: int
    new_rows: int


SIZES = {
    "small": Size(300, 2000, 20, 10, 100, 3, 100),
    "large": Size(50_000, 100_000, 500, 50, 3000, 6, 100_000),
}
_MEAN_LENGTH = 80


def documents(size: Size, kind: str, mean_length: float) -> list[list[str]]:
    """Two topics to a document. A topic is Zipf's law over the vocabulary, in an order of its own."""
    n_types = size.word_types if kind == "word" else size.tag_types
    mixtures = np.random.default_rng(0).integers(size.topics, size=(size.documents, 2))
    rng = np.random.default_rng(n_types)
    lengths = rng.geometric(1 / mean_length, size.documents)
    owners = np.repeat(np.arange(size.documents), lengths)
    topics, zipf = mixtures[owners, rng.integers(2, size=len(owners))], 1 / np.arange(3, 3 + n_types)
    orders = rng.permuted(np.tile(np.arange(n_types), (size.topics, 1)), axis=1)
    ids = orders[topics, rng.choice(n_types, len(owners), p=zipf / zipf.sum())]
    names = np.array([f"{kind}{number}" for number in range(n_types)], object)
    return [names[part].tolist() for part in np.split(ids, lengths.cumsum()[:-1])]


def regression(rows: int, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs in unlike units, and a smooth function of them with an interaction and noise."""
    rng = np.random.default_rng(rows)
    unit = rng.normal(size=(rows, inputs))
    y = np.tanh(unit) @ np.linspace(2, 0.1, inputs) + np.sin(unit[:, 0] * unit[:, 1])
    return unit * np.geomspace(0.1, 1000, inputs), 50 + 10 * (y + rng.normal(0, 0.2, rows))


class Scenario:
    """Its attributes are the names that the timed calls use. Its files are in the working folder."""

    def __init__(self, size: str):
        self.size = SIZES[size]
        self.k = self.size.topics

    def __getitem__(self, name: str):
        for owner in (self, kensan, kensan.fast):
            if name in dir(owner):
                return getattr(owner, name)
        raise KeyError(name)

    def __contains__(self, name: str) -> bool:
        return name in (*dir(self), *dir(kensan), *dir(kensan.fast))

    def write_files(self, folder: Path) -> None:
        import pandas as pd

        folder.mkdir()
        texts = {"text": map(" ".join, self.words), "tags": map(";".join, self.tags)}
        pd.DataFrame(texts).to_csv(folder / "corpus.csv", index=False)
        for name, rows in (("table.csv", self.size.rows), ("rows.csv", self.size.new_rows)):
            x, y = regression(rows, self.size.inputs)
            pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(folder / name, index=False)
        corpus, table = (
            kensan.read_corpus(folder / "corpus.csv"),
            kensan.read_table(folder / "table.csv", "y"),
        )
        kensan.save(self.model.fit(corpus, 40), folder / "topics.nc")
        kensan.save(self.gp.condition(table.frame, table.y), folder / "gp.nc", layout=table.layout)

    words = cached_property(lambda self: documents(self.size, "word", _MEAN_LENGTH))
    tags = cached_property(lambda self: documents(self.size, "tag", 2))
    corpus = cached_property(lambda self: kensan.Corpus.from_tokens(self.words, self.tags))
    one_document = cached_property(lambda self: kensan.Corpus.from_tokens([max(self.words[:5], key=len)]))
    model = cached_property(lambda self: kensan.fast.JointTopicModel(self.k))
    fit = cached_property(lambda self: self.model.fit(self.corpus, 40, chains=2, progress=False))

    @cached_property
    def counts(self):
        from scipy import sparse

        words = self.corpus.words
        return sparse.coo_array((np.ones(len(words)), (words.documents, words.ids))).tocsr()

    @cached_property
    def frame(self):
        import pandas as pd

        return pd.DataFrame({"words": self.words, "tags": self.tags})

    x = cached_property(lambda self: regression(self.size.rows, self.size.inputs)[0])
    y = cached_property(lambda self: regression(self.size.rows, self.size.inputs)[1])
    x_new = cached_property(lambda self: regression(self.size.new_rows, self.size.inputs)[0])
    posterior = cached_property(lambda self: self.gp.condition(self.x, self.y))

    @cached_property
    def gp(self):
        kernel = kensan.kernels.RBF(400.0, 2 * self.x.std(axis=0))
        return kensan.fast.GaussianProcess(kernel, 4.0, kensan.means.Constant(50.0))

    @cached_property
    def priors(self):
        wide = kensan.hyperpriors.LogNormal(3, 4)
        return dict.fromkeys(self.gp.parameters, wide) | {"mean.intercept": kensan.hyperpriors.Normal(50, 20)}
