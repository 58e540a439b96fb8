"""One fit in a process of its own. Prints its seconds, and its peak memory in MiB above the imports.

    python footprint.py kensan|tomotopy CORPUS.npz K SWEEPS COPIES

Both libraries are handed the same stream of token lists, so building the corpus counts.
"""

import gc
import sys
from itertools import chain, pairwise
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import numpy as np
from measuring import once
from samplers import ALPHA, BETA, GAMMA, import_tomotopy, timed

from kensan import Corpus
from kensan.fast import JointTopicModel


def fit_kensan(documents, n_topics: int, sweeps: int) -> tuple[float, float]:
    building, corpus = timed(Corpus.from_tokens, documents)
    model = JointTopicModel(n_topics, ALPHA, BETA, GAMMA)
    return building, timed(model.fit, corpus, sweeps, progress=False)[0]


def fit_tomotopy(documents, n_topics: int, sweeps: int) -> tuple[float, float]:
    model = import_tomotopy().LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=1)
    model.optim_interval = 0
    building, _ = timed(sum, map(model.add_doc, filter(None, documents)))
    return building, timed(model.train, sweeps, workers=1)[0]


def main(library: str, path: str, n_topics: int, sweeps: int, copies: int) -> None:
    fit = {"kensan": fit_kensan, "tomotopy": fit_tomotopy}[library]
    with np.load(path) as arrays:
        ids, offsets = arrays["ids"], arrays["offsets"].tolist()
    names = np.array(list(map(str, range(ids.max() + 1))), object)
    documents = (
        names[ids[start:end]].tolist() for start, end in chain(*(pairwise(offsets) for _ in range(copies)))
    )
    fit([["a", "b"], ["b"]], n_topics, 1)  # loads the compiled code, which belongs with the imports
    gc.collect()
    measured = once(lambda: fit(documents, n_topics, sweeps))
    print(*measured.result, measured.extra_bytes / 2**20)


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
