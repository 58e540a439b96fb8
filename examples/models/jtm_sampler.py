"""A collapsed Gibbs sampler for jtm_model.py. Its replies leave out theta, phi and psi."""

import numpy as np
from serving import serve

TOPICS, ALPHA = 3, 0.7
#: For words and tags: the topics' name, the tokens' name, each token's document, the types, and their prior.
SIDES = [("z", "w", [0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2], 5, 0.3), ("y", "x", [0, 1, 1, 2], 3, 0.5)]


def start(data, rng):
    return {name: rng.integers(TOPICS, size=len(documents)) for name, _, documents, _, _ in SIDES}


def sweep(state, data, rng):
    state = {name: state[name].copy() for name in ("z", "y")}
    doc_topic = np.zeros((3, TOPICS))
    for name, _, documents, _, _ in SIDES:
        np.add.at(doc_topic, (documents, state[name]), 1)
    for name, tokens, documents, types, prior in SIDES:
        topics, type_topic = state[name], np.zeros((types, TOPICS))
        np.add.at(type_topic, (data[tokens], topics), 1)
        totals = type_topic.sum(axis=0)
        for i, (d, v) in enumerate(zip(documents, data[tokens], strict=True)):
            rows = doc_topic[d], type_topic[v], totals
            for row in rows:
                row[topics[i]] -= 1
            weights = ((rows[0] + ALPHA) * (rows[1] + prior) / (totals + types * prior)).cumsum()
            topics[i] = weights.searchsorted(rng.random() * weights[-1])
            for row in rows:
                row[topics[i]] += 1
    return state


if __name__ == "__main__":
    serve(start, sweep)
