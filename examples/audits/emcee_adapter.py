"""emcee's stretch move on examples/models/probit_model.py. One walker of each ensemble is the chain."""

import json
import sys

import emcee
import numpy as np
from scipy.special import log_ndtr

WALKERS = 8


def sample(request):
    x, sign = np.array(request["data"]["x"]), 2 * np.array(request["data"]["y"]) - 1

    def log_density(beta):
        return log_ndtr(sign * (beta @ x.T)).sum(axis=1) - (beta**2).sum(axis=1) / (2 * 0.8**2)

    random = np.random.RandomState(request["seed"])
    start = emcee.State(random.normal(0, 0.5, (WALKERS, x.shape[1])), random_state=random.get_state())
    sampler = emcee.EnsembleSampler(WALKERS, x.shape[1], log_density, vectorize=True)
    sampler.run_mcmc(start, request["burn_in"] + request["draws"] * request["thin"])
    return {"beta": sampler.get_chain(discard=request["burn_in"], thin=request["thin"])[:, 0].tolist()}


for line in sys.stdin:
    request = json.loads(line)
    known = request["task"] == "model.sample"
    print(json.dumps(sample(request) if known else {"unsupported": "an ensemble has no single state"}))
