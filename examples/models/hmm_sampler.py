"""Forward filtering and backward sampling, for hmm_model.py."""

import numpy as np
from serving import serve


def start(data, rng):
    return {"transitions": np.full((2, 2), 0.5), "rates": np.array([1.0, 6.0])}


def sweep(state, data, rng):
    y, transitions, rates = data["y"], state["transitions"], state["rates"]
    logs = y[:, None] * np.log(rates) - rates
    filtered, predicted = np.exp(logs - logs.max(axis=1, keepdims=True)), np.array([0.8, 0.2])
    for row in filtered:
        row *= predicted
        row /= row.sum()
        predicted = row @ transitions
    z, ahead = np.empty(len(y), int), np.ones(2)
    for t in reversed(range(len(y))):
        first, second = filtered[t] * ahead
        z[t] = rng.random() * (first + second) < second
        ahead = transitions[:, z[t]]
    counts = np.bincount(2 * z[:-1] + z[1:], minlength=4).reshape(2, 2)
    transitions = np.array([rng.dirichlet(row) for row in counts + np.array([[4, 1], [1, 4]])])
    totals, visits = np.bincount(z, y, minlength=2), np.bincount(z, minlength=2)
    rates = rng.gamma(np.array([2, 8]) + totals) / (np.array([1.5, 1.2]) + visits)
    return {"transitions": transitions, "rates": rates, "z": z}


if __name__ == "__main__":
    serve(start, sweep)
