"""The eight schools (Rubin, 1981), in the centred form, whose posterior is a funnel."""

import pymc as pm

with pm.Model() as model:
    sigma = pm.Data("sigma", [15.0, 10, 16, 11, 9, 11, 10, 18])
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfCauchy("tau", 5)
    theta = pm.Normal("theta", mu, tau, shape=8)
    pm.Normal("y", theta, sigma, observed=[28.0, 8, -3, 7, -1, 1, 18, 12])
