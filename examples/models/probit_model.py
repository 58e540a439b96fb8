"""Probit regression. The latent normals of the sampler are no part of the model."""

import numpy as np
import pymc as pm

rng = np.random.default_rng(2)
inputs = np.column_stack([np.ones(40), rng.normal(size=(40, 2))])
y = (inputs @ [0.3, 1.0, -0.5] + rng.normal(size=40) > 0).astype(int)

with pm.Model() as model:
    x = pm.Data("x", inputs.round(2))
    beta = pm.Normal("beta", 0, 0.8, shape=3)
    pm.Bernoulli("y", pm.math.invprobit(x @ beta), observed=y)
