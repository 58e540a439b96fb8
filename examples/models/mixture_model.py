"""A mixture of three Gaussians with one variance."""

import numpy as np
import pymc as pm

rng = np.random.default_rng(1)
y = rng.normal(rng.choice([-3.0, 0.0, 2.5], 30), 0.9)

with pm.Model() as model:
    weights = pm.Dirichlet("weights", np.full(3, 2.0))
    means = pm.Normal("means", 0, 3, shape=3)
    variance = pm.InverseGamma("variance", 3, 2)
    z = pm.Categorical("z", weights, shape=len(y))
    pm.Normal("y", means[z], pm.math.sqrt(variance), observed=y)
