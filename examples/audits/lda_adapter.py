"""The ``lda`` package. With --fresh-uniforms, its compiled sweep is given one new uniform for each token."""

import json
import logging
import sys

import lda
import numpy as np
from scipy import sparse

logging.disable()


def answer(request):
    if request["task"] not in ("jtm.sample", "jtm.log_joint") or request["n_tag_types"]:
        return {"unsupported": "only LDA's sampler and log joint are audited"}
    if isinstance(request["alpha"], list) or isinstance(request["beta"], list):
        return {"unsupported": "lda takes symmetric priors"}
    words = np.array([word for document in request["words"] for word in document], int)
    documents = np.repeat(range(len(request["words"])), list(map(len, request["words"])))
    shape = len(request["words"]), request["n_word_types"]
    matrix = sparse.csr_matrix((np.ones_like(words), (documents, words)), shape)
    model = lda.LDA(
        request["n_topics"], alpha=request["alpha"], eta=request["beta"], random_state=request.get("seed")
    )
    model._initialize(matrix)
    if request["task"] == "jtm.log_joint":
        topics = request["word_topics"]
        for counts, cells in (
            (model.nzw_, (topics, words)),
            (model.ndz_, (documents, topics)),
            (model.nz_, topics),
        ):
            counts[:] = 0
            np.add.at(counts, cells, 1)
        return {"value": model.loglikelihood()}

    rng, pool = np.random.default_rng(request["seed"]), model._rands

    def sweep(times):
        """The loop of ``fit``, which shuffles the pool before each sweep. Only the part read is drawn."""
        for _ in range(times):
            if "--fresh-uniforms" in sys.argv:
                model._sample_topics(rng.random(len(words)))
            else:
                model._sample_topics(rng.choice(pool, min(len(words), len(pool)), replace=False))

    # lda sorts each document's tokens by word.
    positions = np.argsort(np.lexsort((words, documents)))
    sweep(request["burn_in"])
    draws = []
    for _ in range(request["draws"]):
        sweep(request["thin"])
        draws.append(model.ZS[positions].tolist())
    return {"word_topics": draws}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
