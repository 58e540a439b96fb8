"""One fit in a process of its own. Prints its seconds, and its peak memory in MiB above the imports.

    python footprint.py kensan|tomotopy CORPUS.npz K SWEEPS COPIES

Both libraries are handed the same stream of token lists, so building the corpus counts.
"""

import gc
import re
import sys
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from samplers import ALPHA, BETA, GAMMA, import_tomotopy, timed

from kensan import Corpus
from kensan.fast import JointTopicModel


def resident(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def fit_kensan(documents, n_topics: int, sweeps: int) -> tuple[float, float]:
    building, corpus = timed(Corpus.from_tokens, documents)
    return building, timed(JointTopicModel(n_topics, ALPHA, BETA, GAMMA).fit, corpus, sweeps, progress=False)[
        0
    ]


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
    Path("/proc/self/clear_refs").write_text("5")  # forget the earlier peak
    before = resident("VmRSS")
    print(*fit(documents, n_topics, sweeps), resident("VmHWM") - before)


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
