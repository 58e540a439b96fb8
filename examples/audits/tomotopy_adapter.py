"""tomotopy's LDAModel. The one argument is the number of workers."""

import json
import sys

import numpy as np
import tomotopy


def answer(request, workers):
    if request["task"] != "jtm.sample" or request["n_tag_types"]:
        return {"unsupported": "only the LDA sampler is audited"}
    if isinstance(request["beta"], list):
        return {"unsupported": "tomotopy takes one eta"}
    if len({word for document in request["words"] for word in document}) < request["n_word_types"]:
        return {"unsupported": "tomotopy's vocabulary holds only the words that occur"}
    model = tomotopy.LDAModel(
        k=request["n_topics"], alpha=request["alpha"], eta=request["beta"], seed=request["seed"]
    )
    model.optim_interval = 0  # By default it learns alpha.
    for document in filter(None, request["words"]):
        model.add_doc([str(word) for word in document])
    model.train(request["burn_in"], workers=workers)
    documents, draws = list(model.docs), []
    for _ in range(request["draws"]):
        model.train(request["thin"], workers=workers)
        draws.append(np.concatenate([document.topics for document in documents]).tolist())
    return {"word_topics": draws}


for line in sys.stdin:
    print(json.dumps(answer(json.loads(line), workers=int(sys.argv[1]))), flush=True)
