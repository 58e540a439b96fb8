"""A hidden Markov model with two states and Poisson counts."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

FIRST = np.array([0.8, 0.2])
y = [1, 0, 2, 1, 7, 5, 8, 6, 4, 1, 2, 0, 1, 6, 9, 5, 2, 1, 0, 3]


def log_density(z, transitions, times):
    return pt.log(pt.as_tensor(FIRST)[z[0]]) + pt.log(transitions[z[:-1], z[1:]]).sum()


def simulate(transitions, times, rng, size):
    z = [int(rng.random() < FIRST[1])]
    for uniform in rng.random(len(times) - 1):
        z.append(int(uniform < transitions[z[-1], 1]))
    return np.array(z)


with pm.Model() as model:
    transitions = pm.Dirichlet("transitions", np.array([[4.0, 1.0], [1.0, 4.0]]))
    rates = pm.Gamma("rates", [2.0, 8.0], [1.5, 1.2])
    z = pm.CustomDist(
        "z",
        transitions,
        np.arange(len(y)),
        logp=log_density,
        random=simulate,
        signature="(k,k),(t)->(t)",
        support_point=lambda *_: pt.zeros(len(y), "int64"),
        dtype="int64",
    )
    pm.Poisson("y", rates[z], observed=y)
