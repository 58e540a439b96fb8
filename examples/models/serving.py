"""Turns a start and a sweep into a program for ``kensan check model``. The samplers here share it."""

import json
import sys

import numpy as np


def answer(request, start, sweep):
    """`start(data, rng)` and `sweep(state, data, rng)` each return a state: a dict of arrays."""
    if request["task"] not in ("model.sample", "model.advance"):
        return {"unsupported": "this program only samples"}
    rng = np.random.default_rng(request["seed"])
    data = {name: np.array(values) for name, values in request["data"].items()}

    def advance(state, sweeps):
        for _ in range(sweeps):
            state = sweep(state, data, rng)
        return state

    if request["task"] == "model.advance":
        return advance({name: np.array(x) for name, x in request["state"].items()}, request["sweeps"])
    state, draws = advance(start(data, rng), request["burn_in"]), []
    for _ in range(request["draws"]):
        state = advance(state, request["thin"])
        draws.append(state)
    return {name: np.array([draw[name] for draw in draws]) for name in state}


def serve(start, sweep):
    for line in sys.stdin:
        reply = answer(json.loads(line), start, sweep)
        print(json.dumps({name: np.asarray(x).tolist() for name, x in reply.items()}))
